// The buttons, and which model is in use.
import { Classifier } from "./classifier.js";
import { loadPixels } from "./photo.js";
import { $, clearAnswer, showAnswer, showError, showModel } from "./view.js";

const MAX_MODEL_BYTES = 500e6;
const OWN_MODEL = "own-model";
const store = globalThis.caches?.open("edgeskin-own-model"); // Plain HTTP has no caches.
let classifier;
let queue = Promise.resolve();

/** One task at a time, so that an answer is always of the last photo and the model shown. */
function run(doing, task) {
  queue = queue.then(async () => {
    showError("");
    $("status").textContent = doing;
    await task().catch((error) => showError(error.message));
    $("status").textContent = "";
  });
}

async function useModel(blob, name, isOwn) {
  if (blob.size > MAX_MODEL_BYTES) throw new Error(`${name} is over 500 MB. Use an int8 file.`);
  const next = await Classifier.load(new Uint8Array(await blob.arrayBuffer()), name);
  classifier?.delete();
  classifier = next;
  clearAnswer();
  showModel(classifier, isOwn);
}

async function useStoredModel() {
  const own = await (await store)?.match(OWN_MODEL);
  if (own) return useModel(await own.blob(), decodeURIComponent(own.headers.get("name")), true);
  const response = await fetch("model.tflite").catch(() => null);
  if (!response?.ok) throw new Error("The model could not be fetched. Go online once, and reload.");
  return useModel(await response.blob(), "The built-in model", false);
}

function loaded() {
  if (!classifier) throw new Error("No model is loaded. Reload the page, or choose your own.");
  return classifier;
}

function onFile(id, doing, task) {
  const input = $(`${id}-file`);
  $(id).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // The same file may be chosen again.
    if (file) run(doing, () => task(file));
  });
}

for (const id of ["take", "choose"]) {
  onFile(id, "Looking at the photo…", async (file) => {
    clearAnswer(); // An error must not leave the last photo's answer standing.
    const pixels = await loadPixels(file, loaded().card.image_size_px, classifier.card.framing);
    showAnswer(await classifier.predict(pixels), pixels, classifier.card, file.name);
  });
}

onFile("own", "Loading the model…", async (file) => {
  await useModel(file, file.name, true);
  const headers = { name: encodeURIComponent(file.name) };
  await (await store)?.put(OWN_MODEL, new Response(file, { headers }));
});

$("forget").addEventListener("click", () =>
  run("Loading the model…", async () => {
    await (await store)?.delete(OWN_MODEL);
    await useStoredModel();
    $("own").focus();
  }),
);

$("measure").addEventListener("click", () =>
  run("Measuring…", async () => {
    const { runs, p50Ms, p90Ms } = await loaded().measureLatency();
    $("latency").textContent =
      `${p50Ms.toFixed(1)} ms an inference, and ${p90Ms.toFixed(1)} ms at the 90th percentile: ` +
      `${runs} runs on one thread, in this browser.`;
  }),
);

run("Loading the model…", useStoredModel);
navigator.serviceWorker?.register("offline.js");
navigator.serviceWorker?.ready.then(() => ($("offline").textContent = "Works offline"));
