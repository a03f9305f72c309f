// Where model files are kept: the site's own, which is called built-in, and one that the user gave.
// A model is `{ blob, name, ... }`. Over plain HTTP there is no `caches`, and nothing is kept.
import { download } from "./download.js";

const BUILT_IN_CACHE = `edgeskin-model ${new URL("./", location)}`; // offline.js refills it
const [MODEL, ABOUT] = ["model.tflite", "model.json"];
const [OWN_CACHE, OWN_MODEL] = ["edgeskin-own-model", "own-model"];

export const canStore = "caches" in globalThis;

async function stored(cacheName, path) {
  return canStore ? caches.match(path, { cacheName }).catch(() => undefined) : undefined;
}

/** What tells one deployment of the model from the next, without downloading it. */
function stampOf(headers) {
  return ["etag", "last-modified", "content-length"].map((name) => headers.get(name)).join();
}

async function builtInModel(blob, headers, aboutText) {
  return { blob, headers, stamp: stampOf(headers), about: JSON.parse(await aboutText) };
}

/** The saved copy, or nothing. */
export async function storedBuiltIn() {
  const [model, about] = await Promise.all([MODEL, ABOUT].map((f) => stored(BUILT_IN_CACHE, f)));
  return model && about && builtInModel(await model.blob(), model.headers, about.text());
}

/** `cache` is `fetch`'s option: "no-cache" revalidates the browser's copy, "reload" ignores it. */
export async function downloadBuiltIn(cache) {
  const [model, about] = await Promise.all([MODEL, ABOUT].map((f) => download(f, { cache })));
  return builtInModel(model.blob, model.headers, about.blob.text());
}

/** The stamp of the model that the site has now. Nothing, without a network. */
export async function deployedStamp() {
  const head = await download(MODEL, { method: "HEAD", cache: "no-store" }).catch(() => undefined);
  return head && stampOf(head.headers);
}

export async function saveBuiltIn({ blob, headers, about }) {
  if (!canStore) return;
  const cache = await caches.open(BUILT_IN_CACHE);
  await cache.put(MODEL, new Response(blob, { headers }));
  await cache.put(ABOUT, new Response(JSON.stringify(about)));
}

export async function forgetBuiltIn() {
  if (canStore) await caches.delete(BUILT_IN_CACHE);
}

/** `{ name, read }`, or nothing. `read()` gives the blob, and may fail if the copy is damaged. */
export async function storedOwn() {
  const own = await stored(OWN_CACHE, OWN_MODEL);
  return own && { name: decodeURIComponent(own.headers.get("name") ?? ""), read: () => own.blob() };
}

export async function saveOwn(file) {
  const headers = { name: encodeURIComponent(file.name) };
  await (await caches.open(OWN_CACHE)).put(OWN_MODEL, new Response(file, { headers }));
}

export async function forgetOwn() {
  if (canStore) await (await caches.open(OWN_CACHE)).delete(OWN_MODEL);
}
