// Shows a lesion's answer: the verdict, the photos with their heat maps, and the probabilities.
import { OVERLAY_SIDE, overlayOf } from "./heat-map.js";
import { className, number, text } from "./text.js";
import { $ } from "./view.js";

const MAX_ASPECT = 2; // A longer picture is shown partly squashed.

const copyOf = (template) => $(template).content.firstElementChild.cloneNode(true);

export function clearAnswer() {
  $("answer").hidden = true;
  $("intro").hidden = false;
}

/** `answer` is the prediction for all of `photos` together (see lesion.js). */
export function showAnswer(answer, photos, card, { canAdd }) {
  const [kind, reason] = inWords(answer, card);
  $("answer").dataset.kind = kind;
  $("verdict").textContent = text(`answer.${kind}`);
  $("reason").textContent = reason;
  const used = photos.filter(({ prediction }) => prediction.inScope).length;
  const isCombined = answer.inScope && photos.length > 1;
  $("several").textContent = isCombined
    ? text("answer.several", { used, count: photos.length })
    : "";

  const hasHeat = answer.inScope && card.outputs.includes("heat_map");
  const figures = photos.map((photo) => figure(photo, card.image_size_px, hasHeat, photos.length));
  $("photos").replaceChildren(...figures);
  $("heat-note").hidden = $("heat-control").hidden = !hasHeat;
  $("add").hidden = !(answer.inScope && canAdd); // A retake starts without the failed photo.
  showProbabilities(answer, card);

  $("intro").hidden = true;
  $("answer").hidden = false;
  $("verdict").focus({ preventScroll: true });
  scrollTo(0, 0);
  $("verdict").scrollIntoView({ block: "nearest" });
}

/** The kind of answer, which is also its key in text.toml, and the sentences under it. */
function inWords({ inScope, refer, reason }, card) {
  if (!inScope) return ["unknown", `${text(`reason.${reason}`)} ${text("answer.unknown_next")}`];
  if (!card.malignant.length) return ["refer", text("answer.refer_always")];
  return refer ? ["refer", text("answer.refer_why")] : ["pass", text("answer.pass_why")];
}

function figure({ name, picture: { pixels, aspect }, prediction }, size, hasHeat, count) {
  const element = copyOf("photo");
  const part = (selector) => element.querySelector(selector);
  part(".file-name").textContent = name;
  part("strong").hidden = prediction.inScope || count === 1;
  // The browser stretches both canvases back to the photo's shape.
  part(".picture").style.aspectRatio = Math.min(Math.max(aspect, 1 / MAX_ASPECT), MAX_ASPECT);
  paint(part(".pixels"), size, (index) => [...pixels.subarray(3 * index, 3 * index + 3), 255]);
  if (hasHeat && prediction.inScope)
    paint(part(".heat"), OVERLAY_SIDE, overlayOf(prediction.heatMap));
  else part(".heat").remove();
  return element;
}

function paint(canvas, side, rgbaAt) {
  const image = new ImageData(side, side);
  for (let index = 0; index < side * side; index++) image.data.set(rgbaAt(index), 4 * index);
  Object.assign(canvas, { width: side, height: side }).getContext("2d").putImageData(image, 0, 0);
}

function showProbabilities({ inScope, probabilities, malignancy }, card) {
  $("probabilities").hidden = !inScope;
  if (!inScope) return $("classes").replaceChildren();
  const [score, threshold] = [malignancy, card.refer_threshold].map((x) => number(100 * x, 1));
  $("score").textContent = text("details.score", { score, threshold });
  const ranked = [...card.classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  $("classes").replaceChildren(
    ...ranked.map((index) => classRow(index, probabilities[index], card)),
  );
}

function classRow(index, probability, card) {
  const [row, label] = [copyOf("class-row"), card.classes[index]];
  row.dataset.label = label;
  row.querySelector(".name").textContent = className(label, card.display_names[index]);
  row.querySelector(".malignant").hidden = !card.malignant.includes(label);
  const textContent = number(probability, 0, "percent");
  Object.assign(row.querySelector("data"), { value: probability, textContent });
  row.querySelector(".bar").style.width = `${100 * probability}%`;
  return row;
}
