// The photos of the lesion that is being assessed, and their one answer.
import { clearAnswer, showAnswer } from "./answer-view.js";
import { pause } from "./classifier.js";
import * as models from "./models.js";
import { combine } from "./prediction.js";
import { run } from "./tasks.js";
import { Problem, text } from "./text.js";
import { showStatus } from "./view.js";

const MAX_PHOTOS = 8;
let photos = []; // each is `{ name, picture, prediction }`
let latestRequest;

export const hasLesion = () => photos.length > 0;

export function forgetLesion() {
  photos = [];
  clearAnswer();
}

/**
 * Assesses new photos, as a new lesion or as more of the last one. A new photo is `{ name, load }`,
 * where `load(card)` gives its pictures: one for a file, and a burst of them for the live camera.
 */
export function assess(newPhotos, { isSameLesion }) {
  clearAnswer(); // Now, not when the task starts: the old answer is not of these photos.
  const request = (latestRequest = Symbol());
  return run("looking", async () => {
    if (!isSameLesion) photos = [];
    if (!hasLesion()) await models.useArrivedModel();
    const classifier = await models.classifier();
    try {
      if (photos.length + newPhotos.length > MAX_PHOTOS) {
        throw new Problem("too_many", { most: MAX_PHOTOS });
      }
      const assessed = [];
      for (const photo of newPhotos) assessed.push(await assessPhoto(photo, classifier));
      photos.push(...assessed);
    } finally {
      // If an added photo was bad, the answer from this lesion's earlier photos still holds.
      if (hasLesion() && request === latestRequest) {
        const { card } = classifier;
        const answer = combine(
          photos.map(({ prediction }) => prediction),
          card,
        );
        showAnswer(answer, photos, card, { canAdd: photos.length < MAX_PHOTOS });
      }
    }
  });
}

async function assessPhoto({ name, load }, classifier) {
  const pictures = await load(classifier.card);
  const predictions = [];
  for (const [index, { pixels }] of pictures.entries()) {
    if (index) showStatus(text("status.looking_at", { number: index + 1, count: pictures.length }));
    await pause();
    predictions.push(await classifier.predict(pixels));
  }
  const prediction = combine(predictions, classifier.card);
  const shown = predictions.map(({ inScope }) => inScope).lastIndexOf(prediction.inScope);
  const { heatMap } = predictions[shown];
  return { name, picture: pictures[shown], prediction: { ...prediction, heatMap } };
}
