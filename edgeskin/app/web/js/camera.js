// The live camera: a preview with a framing guide. One press takes a burst of frames, because the
// mean of their answers is steadier than the answer for any one.
import { text } from "./text.js";
import { $ } from "./view.js";

const BURST_FRAMES = 8; // as many as `edgeskin predict --camera` averages
const FRAME_GAP_MS = 100;
const REQUEST = { video: { facingMode: "environment", width: 1280, height: 960 } };
const [dialog, video] = [$("camera"), $("preview")];
let session; // while the preview is open: `{ framing, onBurst, useCameraApp, stream }`

/** Browsers withhold it over plain HTTP. */
export const hasLiveCamera = Boolean(navigator.mediaDevices?.getUserMedia);

/**
 * Opens the preview for a model with `framing`. `onBurst` is given a canvas for each frame, and
 * `useCameraApp` is called if the user would rather take the photo with the phone's own app.
 */
export async function openCamera(framing, onBurst, useCameraApp) {
  const mine = (session = { framing, onBurst, useCameraApp });
  showState("guide", false);
  dialog.showModal();
  try {
    mine.stream = await navigator.mediaDevices.getUserMedia(REQUEST);
    if (session !== mine) return stop(mine); // It was closed during the permission prompt.
    mine.stream
      .getVideoTracks()[0]
      .addEventListener("ended", () => showState("unavailable", false));
    video.srcObject = mine.stream;
    await video.play();
    showState("guide", true);
    $("shutter").focus();
  } catch {
    if (session === mine) showState("unavailable", false);
  }
}

function showState(hint, canCapture) {
  $("camera-hint").textContent = text(`camera.${hint}`);
  $("shutter").disabled = !canCapture;
}

function stop({ stream }) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

function close() {
  if (session) stop(session);
  session = undefined;
  video.srcObject = null;
  dialog.close();
}

/** Lays the guide over the video, in hundredths of its shorter side. Unseen parts are shaded. */
function fitGuide() {
  const side = Math.min(video.videoWidth, video.videoHeight);
  if (!side || !session) return;
  const [width, height] = [video.videoWidth, video.videoHeight].map((px) => (100 * px) / side);
  $("guide").setAttribute("viewBox", `${-width / 2} ${-height / 2} ${width} ${height}`);
  const box = (wide, high) => `M${-wide / 2} ${-high / 2}h${wide}v${high}h${-wide}z`;
  const unseen = session.framing === "centre" ? box(width, height) + box(100, 100) : "";
  $("unseen").setAttribute("d", unseen);
}

async function takeBurst() {
  const mine = session;
  showState("hold", false);
  const frames = [];
  while (frames.length < BURST_FRAMES) {
    await new Promise((resume) => setTimeout(resume, FRAME_GAP_MS));
    if (session !== mine || !mine.stream.active) return;
    const frame = document.createElement("canvas");
    Object.assign(frame, { width: video.videoWidth, height: video.videoHeight });
    frame.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
    frames.push(frame);
  }
  close();
  mine.onBurst(frames);
}

video.addEventListener("resize", fitGuide);
dialog.addEventListener("close", () => dialog.open || close()); // Escape, or Android's Back.
document.addEventListener("visibilitychange", () => document.hidden && close());
$("camera-cancel").addEventListener("click", close);
$("shutter").addEventListener("click", takeBurst);
$("camera-app").addEventListener("click", () => {
  const { useCameraApp } = session;
  close();
  useCameraApp();
});
