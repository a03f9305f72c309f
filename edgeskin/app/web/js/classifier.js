// Runs a model file with LiteRT.js, by the contract in docs/model-file.md.
import { loadAndCompile, loadLiteRt, Tensor } from "../lib/litert.js";
import { readCard } from "./card.js";
import { once } from "./download.js";
import { decide, whyOutOfScope } from "./prediction.js";
import { Problem } from "./text.js";

const WARM_UP_RUNS = 2;
const MIN_RUNS = 10;
const TIMING_MS = 3000;
// A WebAssembly module that does nothing but declare a function that takes a SIMD vector.
const SIMD_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0);

/** Call it before `Classifier.load`. */
export const startRuntime = once(async () => {
  await (async () => WebAssembly.compile(SIMD_PROBE))().catch(() => {
    throw new Problem("old_browser");
  });
  await loadLiteRt("lib/").catch(() => {
    throw new Problem("download");
  });
});

/** Lets the browser paint and take input: an inference holds the page until it ends. */
export const pause = () => new Promise((resume) => setTimeout(resume));

export class Classifier {
  static async load(blob, name) {
    const bytes = new Uint8Array(await blob.arrayBuffer());
    const card = readCard(bytes, name);
    const model = await loadAndCompile(bytes, { accelerator: "wasm" }).catch(() => {
      throw new Problem("unloadable_model", { name });
    });
    return new Classifier(model, card);
  }

  constructor(model, card) {
    Object.assign(this, { model, card });
  }

  /** From RGB bytes, `image_size_px` a side, to a prediction as prediction.js describes it. */
  async predict(pixels) {
    const { card } = this;
    const { probabilities, scope, heat_map: heatMap } = await this.#run(pixels);
    if (scope[0] >= card.scope_threshold) return { ...decide(probabilities, card), heatMap };
    return { inScope: false, refer: true, reason: whyOutOfScope(pixels, card.image_size_px) };
  }

  /** Times inferences for about three seconds. Returns nothing if `isCancelled()` turns true. */
  async measureLatency(isCancelled) {
    const pixels = new Uint8Array(this.card.image_size_px ** 2 * 3).map((_, index) => index % 101);
    const times = [];
    const end = performance.now() + TIMING_MS;
    while (times.length < WARM_UP_RUNS + MIN_RUNS || performance.now() < end) {
      await pause();
      if (isCancelled()) return undefined;
      const start = performance.now();
      await this.#run(pixels);
      times.push(performance.now() - start);
    }
    const sorted = times.slice(WARM_UP_RUNS).sort((a, b) => a - b);
    const quantile = (fraction) => sorted[Math.floor(fraction * sorted.length)];
    return { runs: sorted.length, p50Ms: quantile(0.5), p90Ms: quantile(0.9) };
  }

  delete() {
    this.model.delete();
  }

  /** Each output's values, by its name in the card. */
  async #run(pixels) {
    const size = this.card.image_size_px;
    const input = new Tensor(pixels, [1, size, size, 3]);
    let outputs = [];
    try {
      outputs = await this.model.run([input]);
      const values = await Promise.all(outputs.map(async (output) => [...(await output.data())]));
      return Object.fromEntries(this.card.outputs.map((name, index) => [name, values[index]]));
    } finally {
      for (const tensor of [input, ...outputs]) tensor.delete();
    }
  }
}
