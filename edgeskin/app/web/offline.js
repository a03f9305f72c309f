// The service worker: it keeps a copy of the app, and tells the page whether that copy is whole.
// site.py puts VERSION, FILES and NOT_SAVED above this comment.
const PREFIX = `edgeskin-app ${registration.scope} `;
const APP = { name: PREFIX + VERSION, files: ["./", ...FILES] };
// The page reads this cache and replaces its model (js/model-store.js). Here it is only refilled.
const MODEL = {
  name: `edgeskin-model ${registration.scope}`,
  files: ["model.json", "model.tflite"],
};
let saving;

async function isWhole({ name, files }) {
  const copies = await Promise.all(files.map((file) => caches.match(file, { cacheName: name })));
  return copies.every(Boolean);
}

/** Fetches a cache's files together or not at all, so that two versions never mix. */
async function fill({ name, files }) {
  const requests = files.map((file) => new Request(file, { cache: "no-cache" }));
  await (await caches.open(name)).addAll(requests);
}

async function save() {
  for (const cache of [APP, MODEL]) if (!(await isWhole(cache))) await fill(cache);
}

/** A browser may evict caches at any time. Tells the page the truth, before and after mending. */
async function report(page) {
  const tell = async () => {
    const saved = (await isWhole(APP)) && (await isWhole(MODEL));
    page.postMessage({ saved, version: VERSION });
    return saved;
  };
  if (await tell()) return;
  saving ??= save().finally(() => (saving = null));
  await saving.then(tell, tell);
}

async function takeOver() {
  for (const name of await caches.keys()) {
    if (name.startsWith(PREFIX) && name !== APP.name) await caches.delete(name);
  }
  await clients.claim();
}

async function answer(request) {
  const options = { cacheName: APP.name, ignoreSearch: true, ignoreVary: true };
  try {
    return (await caches.match(request, options)) ?? (await fetch(request));
  } catch {
    return request.mode === "navigate" ? notSavedPage() : Response.error();
  }
}

function notSavedPage() {
  const text = NOT_SAVED.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const head = '<meta name="viewport" content="width=device-width"><title>edgeskin</title>';
  const page = `<!doctype html>${head}<p dir="auto" style="font: 1.2rem system-ui">${text}</p>`;
  return new Response(page, { headers: { "content-type": "text/html; charset=utf-8" } });
}

addEventListener("install", (event) => event.waitUntil(save().then(() => skipWaiting())));
addEventListener("activate", (event) => event.waitUntil(takeOver()));
addEventListener("message", (event) => event.waitUntil(report(event.source)));
addEventListener("fetch", (event) => event.respondWith(answer(event.request)));
