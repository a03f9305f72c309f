// Which model is in use. Whatever can change it must be called from a task (tasks.js).
import { readCard } from "./card.js";
import { Classifier, startRuntime } from "./classifier.js";
import * as store from "./model-store.js";
import { Problem, text } from "./text.js";
import { showModel, showNotice } from "./view.js";

const MAX_MODEL_BYTES = 500e6;
const UNNAMED = "model.tflite";
let current; // { classifier, name, isOwn, isBundled, stamp }
let arrived; // a new built-in model, downloaded and saved, that is not yet in use
let checking = false;

export const isLoaded = () => Boolean(current);
export const framing = () => current?.classifier.card.framing;

function use(model) {
  current?.classifier.delete();
  current = model;
  arrived = undefined;
  showModel(model);
}

/** The classifier in use. If the start failed, this tries it again. */
export async function classifier() {
  if (current) return current.classifier;
  await startRuntime();
  const own = await store.storedOwn();
  if (own) {
    try {
      use({ classifier: await Classifier.load(await own.read(), own.name), ...own, isOwn: true });
      return current.classifier;
    } catch {
      await store.forgetOwn();
      showNotice(text("notice.own_damaged", own));
    }
  }
  use(await loadBuiltIn());
  return current.classifier;
}

async function loadBuiltIn() {
  try {
    const saved = await store.storedBuiltIn();
    if (saved) return await started(saved);
  } catch (error) {
    if (error.key === "unloadable_model") throw error; // The copy is sound. Memory may be short.
    await store.forgetBuiltIn(); // It is damaged, so it must not count as saved for offline use.
  }
  const downloaded = await store.downloadBuiltIn("no-cache");
  const model = await started(downloaded);
  await store.saveBuiltIn(downloaded).catch(() => {}); // The header then says that it is not saved.
  return model;
}

async function started({ blob, about, stamp }) {
  const loaded = await Classifier.load(blob, about.name);
  // Someone may have replaced model.tflite by hand, and left model.json describing the old one.
  const isDescribed = about.model_crc32 === loaded.card.model_crc32;
  const name = isDescribed ? about.name : UNNAMED;
  return { classifier: loaded, name, isBundled: isDescribed && about.bundled, stamp };
}

/** Either `file` is in use afterwards, or this throws and nothing has changed. */
export async function useOwnModel(file) {
  const { name } = file;
  if (file.size > MAX_MODEL_BYTES) throw new Problem("large_model", { name });
  await startRuntime();
  const loaded = await Classifier.load(file, name);
  if (store.canStore) {
    await store.saveOwn(file).catch(() => {
      loaded.delete();
      throw new Problem("storage_full", { name });
    });
  }
  use({ classifier: loaded, name, isOwn: true });
  showNotice(store.canStore ? "" : text("notice.own_temporary", { name }));
}

export async function useBuiltInModel() {
  const model = await loadBuiltIn();
  await store.forgetOwn();
  use(model);
  showNotice("");
}

/** Downloads the site's model if it is not the one in use. Returns whether one has now arrived. */
export async function checkForNewModel() {
  const model = current;
  if (!model || model.isOwn || checking) return false;
  checking = true;
  const notify = (key) => current === model && showNotice(key && text(`notice.${key}`));
  try {
    const stamp = await store.deployedStamp();
    if (!stamp || stamp === (arrived ?? model).stamp) return false;
    notify("model_downloading");
    const downloaded = await store.downloadBuiltIn("reload");
    const card = readCard(new Uint8Array(await downloaded.blob.arrayBuffer()), UNNAMED);
    await store.saveBuiltIn(downloaded);
    if (current !== model) return false;
    // It may be the same model again. A card holds the thresholds and the weights' checksum.
    const isNew = JSON.stringify(card) !== JSON.stringify(model.classifier.card);
    arrived = isNew ? downloaded : undefined;
    if (!isNew) model.stamp = downloaded.stamp;
    notify(isNew ? "model_waiting" : "");
    return isNew;
  } catch {
    notify("model_stale");
    return false;
  } finally {
    checking = false;
  }
}

/** Changes to a model that has arrived, if any. Never call it in the middle of a lesion. */
export async function useArrivedModel() {
  if (!arrived) return;
  const next = arrived;
  arrived = undefined; // If it will not start, the old model must still be able to answer.
  use(await started(next));
  showNotice(text("notice.model_updated"));
}
