// What the page shows around the answer. Text from a model or a file is only ever set as text.
import { number, text } from "./text.js";

const MAX_PINNED_FRACTION = 0.25; // of the screen's height, that the footer may cover

export const $ = (id) => document.getElementById(id);

function showBanner(id, message) {
  $(id).textContent = message;
  if (message) $(id).scrollIntoView({ block: "nearest" });
}

export function showError(message) {
  showBanner("error", message);
  // What had the focus is now hidden, or far off the screen.
  if (message) $("error").focus({ preventScroll: true });
}

export const showStatus = (message) => showBanner("status", message);
export const showNotice = (message) => showBanner("notice", message);

export function showModel({ classifier: { card }, name, isOwn, isBundled }) {
  for (const line of document.querySelectorAll(".model-name")) {
    line.textContent = text(isOwn ? "model.own" : "model.built_in", { name });
    line.classList.toggle("own", Boolean(isOwn));
  }
  // A card does not say which kinds of picture its model knows. Format 1 was for dermoscopy alone.
  const newer = isBundled ? "any_camera" : "as_trained";
  $("picture-kind").textContent = text(
    `intro.${card.format_version === 1 ? "dermatoscope_only" : newer}`,
  );
  $("model-data").textContent = text("model.network", { ...card, data: card.training.data });
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  $("model-limits").replaceChildren(...card.limits.map(item));
  $("forget").hidden = !isOwn;
  $("latency").textContent = "";
}

export function showLatency({ runs, p50Ms, p90Ms }) {
  const values = { runs, median: number(p50Ms, 1), slow: number(p90Ms, 1) };
  $("latency").textContent = text("model.latency", values);
  $("latency").scrollIntoView({ block: "nearest" });
}

/** Pins the footer only while it is small. A media query cannot see every way of enlarging text. */
export function keepFooterClear() {
  const footer = document.querySelector("footer");
  const fit = () => {
    const pinned = footer.offsetHeight <= MAX_PINNED_FRACTION * innerHeight;
    footer.classList.toggle("pinned", pinned);
    document.documentElement.style.setProperty(
      "--pinned-footer",
      `${pinned * footer.offsetHeight}px`,
    );
  };
  new ResizeObserver(fit).observe(footer);
  addEventListener("resize", fit);
}
