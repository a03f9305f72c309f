// Connects the buttons, and starts the app.
import { hasLiveCamera, openCamera } from "./camera.js";
import { loadDecoder } from "./jpeg.js";
import { assess, forgetLesion, hasLesion } from "./lesion.js";
import * as models from "./models.js";
import { checkForNewApp, checkSavedCopy } from "./offline-status.js";
import { loadPicture, pictureOf } from "./photo.js";
import { isWaitedFor, run } from "./tasks.js";
import { text } from "./text.js";
import { $, keepFooterClear, showLatency } from "./view.js";

const UPDATE_CHECK_MS = 15 * 60 * 1000;

const onClick = (id, action) => $(id).addEventListener("click", action);

/** Calls `action` with what is chosen in a hidden file input. Returns what opens that input. */
function onFiles(id, action) {
  const input = $(`${id}-file`);
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // The same file may be chosen again.
    if (files.length) action(files);
  });
  return () => input.click();
}

function photoOfFile(file) {
  return { name: file.name, load: async (card) => [await loadPicture(file, card)] };
}

function photoOfBurst(frames) {
  const name = text("photos.from_camera");
  return { name, load: (card) => frames.map((frame) => pictureOf(frame, card, name)) };
}

/** The buttons whose ids start with `prefix`, which either begin a lesion or add to it. */
function connectPhotoButtons(prefix, { isSameLesion }) {
  const submit = (photos) => assess(photos, { isSameLesion }).then(checkSavedCopy);
  const submitFiles = (files) => submit(files.map(photoOfFile));
  const submitBurst = (frames) => submit([photoOfBurst(frames)]);
  const useCameraApp = onFiles(`${prefix}take`, submitFiles);
  const useLiveCamera = () => openCamera(models.framing(), submitBurst, useCameraApp);
  onClick(`${prefix}take`, hasLiveCamera ? useLiveCamera : useCameraApp);
  onClick(`${prefix}choose`, onFiles(`${prefix}choose`, submitFiles));
}

function useOwnModel([file]) {
  run("loading", async () => {
    await models.useOwnModel(file);
    forgetLesion();
  });
}

async function useBuiltInModel() {
  await run("loading", async () => {
    await models.useBuiltInModel();
    forgetLesion();
    $("own").focus(); // The button that was pressed is now hidden.
  });
  checkForUpdates();
}

function measureLatency() {
  run("measuring", async () => {
    const latency = await (await models.classifier()).measureLatency(isWaitedFor);
    if (latency) showLatency(latency);
  });
}

async function checkForUpdates() {
  checkSavedCopy().then(checkForNewApp);
  if (await models.checkForNewModel()) {
    run("loading", () => hasLesion() || models.useArrivedModel());
  }
}

/** Loads all that a photo will need, so that the network may go once the page is open. */
async function start() {
  await run("loading", async () => {
    await models.classifier();
    await loadDecoder();
  });
  checkForUpdates(); // Only now: a first visit's download for offline use would slow the model's.
}

connectPhotoButtons("", { isSameLesion: false });
connectPhotoButtons("add-", { isSameLesion: true });
onClick("own", onFiles("own", useOwnModel));
onClick("forget", useBuiltInModel);
onClick("measure", measureLatency);
onClick("reload", () => location.reload());
onClick("show-heat", () => $("photos").classList.toggle("plain", !$("show-heat").checked));
addEventListener("online", () => (models.isLoaded() ? checkForUpdates() : start()));
document.addEventListener("visibilitychange", () => document.hidden || checkForUpdates());
setInterval(checkForUpdates, UPDATE_CHECK_MS);
history.scrollRestoration = "manual"; // A reload starts afresh, at the top.
keepFooterClear();
start();
