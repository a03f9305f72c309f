// The rules that turn a model's outputs into an answer. They mirror edge_runtime/classifier.py
// and reasons.py, which explain them. The tests compare the two.
//
// A prediction has `inScope` and `refer`. In scope, it also has `probabilities` (in the order of
// the card's classes), `malignancy` and perhaps `heatMap`. Out of scope, it has a `reason`.
const DARK_BELOW = 50;
const FLAT_BELOW = 0.15;
const BLURRED_BELOW = 0.01;
const CELLS = 8;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;

/** The prediction for a picture that is in scope. */
export function decide(probabilities, card) {
  const malignancy = sum(card.malignant.map((label) => probabilities[card.classes.indexOf(label)]));
  // Written so that a malignancy that is not a number refers.
  return { inScope: true, refer: !(malignancy < card.refer_threshold), malignancy, probabilities };
}

/** One prediction for several pictures of one lesion. At least half must be in scope. */
export function combine(predictions, card) {
  const usable = predictions.filter(({ inScope }) => inScope);
  if (2 * usable.length < predictions.length) return predictions.filter((p) => !p.inScope).pop();
  const means = card.classes.map((_, index) => mean(usable.map((p) => p.probabilities[index])));
  return decide(means, card);
}

/** A key of text.toml's [reason] section, for RGB bytes that the model found out of scope. */
export function whyOutOfScope(pixels, size) {
  const grey = (x, y) => mean(pixels.subarray(3 * (y * size + x), 3 * (y * size + x + 1)));
  const brightness = mean(pixels);
  if (brightness < DARK_BELOW) return "too_dark";

  const cell = Math.floor(size / CELLS);
  const cellMean = (column, row) =>
    mean(overSquare(0, cell, (x, y) => grey(column * cell + x, row * cell + y)));
  const inner = overSquare(1, CELLS - 1, cellMean);
  if (Math.max(...inner) - Math.min(...inner) < FLAT_BELOW * brightness) return "no_lesion";

  const laplacian = (x, y) =>
    Math.abs(4 * grey(x, y) - grey(x - 1, y) - grey(x + 1, y) - grey(x, y - 1) - grey(x, y + 1));
  const sharpness = mean(overSquare(1, size - 1, laplacian));
  return sharpness < BLURRED_BELOW * brightness ? "blurred" : "unfamiliar";
}

/** `valueAt(x, y)` for every x and y from `start` up to, but not including, `end`. */
function overSquare(start, end, valueAt) {
  const values = [];
  for (let y = start; y < end; y++) for (let x = start; x < end; x++) values.push(valueAt(x, y));
  return values;
}
