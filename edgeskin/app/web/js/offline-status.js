// Says whether the app would open without a network. Only the service worker, offline.js, knows.
import { VERSION } from "./build.js";
import { text } from "./text.js";
import { $ } from "./view.js";

const workers = navigator.serviceWorker; // Browsers withhold it over plain HTTP.
let askedToPersist = false;

function show(state) {
  $("offline").textContent = text(`offline.${state}`);
  $("offline").className = state;
}

/** Has the saved copy checked, and mended if it can be. */
export async function checkSavedCopy() {
  if (!workers) return;
  const registration = await workers.register("offline.js").catch(() => undefined);
  if (registration?.active) registration.active.postMessage("check");
  else show("not_saved");
}

export async function checkForNewApp() {
  // It fails without a network.
  await workers
    ?.getRegistration()
    .then((registration) => registration?.update())
    .catch(() => {});
}

if (!workers) show("impossible");
if (workers?.controller) checkSavedCopy();
workers?.addEventListener("controllerchange", checkSavedCopy);
workers?.addEventListener("message", ({ data: { saved, version } }) => {
  show(saved ? "saved" : "not_saved");
  $("update").hidden = version === VERSION;
  if (saved && !askedToPersist) {
    askedToPersist = true;
    navigator.storage?.persist?.(); // Or else the browser evicts the copy when storage runs low.
  }
});
