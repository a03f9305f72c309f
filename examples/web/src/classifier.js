// From pixels to an answer, by the contract in docs/model-file.md.
import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";
import { readCard } from "./card.js";

const WARM_UP = 5;
const MIN_RUNS = 20;
const TIMING_MS = 3000;
let runtime;

export class Classifier {
  static async load(bytes, name) {
    const card = readCard(bytes, name);
    await (runtime ??= loadLiteRt("litert/"));
    return new Classifier(await loadAndCompile(bytes, { accelerator: "wasm" }), card, name);
  }

  constructor(model, card, name) {
    Object.assign(this, { model, card, name });
  }

  /** `pixels` is RGB bytes, `image_size_px` a side. */
  async predict(pixels) {
    const { card } = this;
    const outputs = await this.#run(pixels);
    const output = (name) => outputs[card.outputs.indexOf(name)];
    const [probabilities, [scope]] = [output("probabilities"), output("scope")];
    const classes = card.classes.map((label, index) => ({
      label,
      name: card.display_names[index],
      probability: probabilities[index],
      malignant: card.malignant.includes(label),
    }));
    const malignancy = classes.reduce((sum, c) => sum + (c.malignant ? c.probability : 0), 0);
    const inScope = scope >= card.scope_threshold;
    return {
      inScope,
      malignancy,
      refer: !(inScope && malignancy < card.refer_threshold),
      classes: classes.sort((a, b) => b.probability - a.probability),
    };
  }

  async measureLatency() {
    const pixels = new Uint8Array(this.card.image_size_px ** 2 * 3).map((_, index) => index % 101);
    const times = [];
    const end = performance.now() + TIMING_MS;
    while (times.length < WARM_UP + MIN_RUNS || performance.now() < end) {
      await new Promise((resume) => setTimeout(resume)); // The page stays responsive.
      const start = performance.now();
      await this.#run(pixels);
      times.push(performance.now() - start);
    }
    const sorted = times.slice(WARM_UP).sort((a, b) => a - b);
    const at = (share) => sorted[Math.floor(share * sorted.length)];
    return { runs: sorted.length, p50Ms: at(0.5), p90Ms: at(0.9) };
  }

  delete() {
    this.model.delete();
  }

  async #run(pixels) {
    const size = this.card.image_size_px;
    const input = new Tensor(pixels, [1, size, size, 3]);
    let outputs = [];
    try {
      outputs = await this.model.run([input]);
      return await Promise.all(outputs.map(async (output) => Array.from(await output.data())));
    } finally {
      for (const tensor of [input, ...outputs]) tensor.delete();
    }
  }
}
