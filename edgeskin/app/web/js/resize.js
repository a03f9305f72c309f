// Pillow 13's `resize(BILINEAR, box, reducing_gap=3)`, to the last bit. One level of difference in
// a few pixels can tip an int8 model's close call, so a browser's own scaling will not do.
//
// A source is `{ width, height, rows(top, count) }`, where `rows` gives RGBA bytes.
const REDUCING_GAP = 3;
const WEIGHT_STEPS = 2 ** 22; // Pillow's fixed point
// Pillow averages blocks of these shapes with a rounded reciprocal, and all others by dividing.
const FAST_BLOCKS = ["1x3", "3x1", "3x3", "5x5"];

export function sourceOf(rgba, width, height) {
  const rows = (top, count) => rgba.subarray(4 * width * top, 4 * width * (top + count));
  return { width, height, rows };
}

/** RGB bytes, `size` a side, of `source` within `[left, right]` and `[top, bottom]`. */
export function resize(source, across, down, size) {
  const x = planAxis(across, source.width, size);
  const y = planAxis(down, source.height, size);
  if (x.factor * y.factor === 1) return filter(source, across, down, size);
  return filter(reduce(source, x, y), x.reducedSpan, y.reducedSpan, size);
}

/** For one axis: the whole factor to shrink by first, and the pixels that the filter will reach. */
function planAxis([from, to], limit, size) {
  const scale = (to - from) / size;
  const factor = Math.floor(scale / REDUCING_GAP) || 1;
  const start = Math.max(Math.trunc(from - scale / 2), 0);
  const end = Math.min(Math.ceil(to + scale / 2), limit);
  return { factor, start, end, reducedSpan: [(from - start) / factor, (to - start) / factor] };
}

/** The mean of each block of pixels. It reads a band at a time, so a huge photo needs no copy. */
function reduce(source, x, y) {
  const [width, height] = [x, y].map(({ start, end, factor }) => Math.ceil((end - start) / factor));
  const out = new Uint8Array(4 * width * height);
  const fastArea = FAST_BLOCKS.includes(`${x.factor}x${y.factor}`) && x.factor * y.factor;
  const reciprocal = Math.floor(2 ** 24 / fastArea) / 2 ** 24;
  for (let row = 0; row < height; row++) {
    const top = y.start + row * y.factor;
    const high = Math.min(y.factor, y.end - top);
    const band = source.rows(top, high);
    for (let column = 0; column < width; column++) {
      const left = x.start + column * x.factor;
      const wide = Math.min(x.factor, x.end - left);
      const area = wide * high;
      for (let colour = 0; colour < 3; colour++) {
        let sum = area >> 1;
        for (let dy = 0; dy < high; dy++) {
          const first = 4 * (dy * source.width + left) + colour;
          for (let dx = 0; dx < wide; dx++) sum += band[first + 4 * dx];
        }
        out[4 * (row * width + column) + colour] =
          area === fastArea ? sum * reciprocal : sum / area;
      }
    }
  }
  return sourceOf(out, width, height);
}

/** For each output pixel, its inputs' weights: a triangle that widens as the picture shrinks. */
function filters(span, limit, size) {
  const [from, to] = span.map(Math.fround); // Pillow holds the box in 32-bit floats.
  const scale = Math.fround(to - from) / size;
  const reach = Math.max(scale, 1);
  return Array.from({ length: size }, (_, index) => {
    const centre = from + (index + 0.5) * scale;
    const first = Math.max(Math.round(centre - reach), 0);
    const count = Math.min(Math.round(centre + reach), limit) - first;
    const weights = Array.from({ length: count }, (_, offset) =>
      Math.max(1 - Math.abs(first + offset + 0.5 - centre) / reach, 0),
    );
    const total = weights.reduce((a, b) => a + b);
    const rounded = (weight) => Math.round((weight / total) * WEIGHT_STEPS) / WEIGHT_STEPS;
    return { first, weights: weights.map(rounded) };
  });
}

/** RGB bytes, `size` a side. Each of the two passes rounds, so their order matters. */
function filter({ width, height, rows }, across, down, size) {
  const image = { data: rows(0, height), width, height, channels: 4 };
  const filterX = (input) => filterAxis(input, "width", filters(across, width, size));
  const filterY = (input) => filterAxis(input, "height", filters(down, height, size));
  const isTall = height - size > Math.max(2 * (width - size), 0);
  return (isTall ? filterX(filterY(image)) : filterY(filterX(image))).data;
}

/** An RGB image whose `axis`, "width" or "height", has one pixel for each of `taps`. */
function filterAxis(image, axis, taps) {
  const { data, channels } = image;
  const { width, height } = { ...image, [axis]: taps.length };
  const isAcross = axis === "width";
  const stride = channels * (isAcross ? 1 : image.width);
  const out = new Uint8Array(3 * width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const { first, weights } = taps[isAcross ? x : y];
      const start = channels * (isAcross ? y * image.width + first : first * image.width + x);
      for (let colour = 0; colour < 3; colour++) {
        let sum = 0.5;
        for (let n = 0; n < weights.length; n++)
          sum += weights[n] * data[start + n * stride + colour];
        out[3 * (y * width + x) + colour] = sum;
      }
    }
  }
  return { data: out, width, height, channels: 3 };
}
