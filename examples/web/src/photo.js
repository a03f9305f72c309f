// From a photo to the pixels that edgeskin's own loader gives: upright, sRGB, square.
const MAX_ENLARGEMENT = 4;
// Pillow's fixed point. One level in a few pixels is enough to tip an int8 model's close call.
const STEPS = 2 ** 22;

/** RGB bytes, `size` a side. */
export async function loadPixels(file, size, framing) {
  // The browser applies the orientation and the colour profile.
  const photo = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image, or is damaged. Use a whole JPEG or PNG.`);
  });
  try {
    const { width, height } = photo;
    const side = Math.min(width, height);
    const least = Math.ceil(size / MAX_ENLARGEMENT);
    if (side < least) {
      throw new Error(`${file.name} is too small to judge. Use at least ${least} pixels a side.`);
    }
    // edgeskin decodes a JPEG at down to an eighth of its size, and thins out other large photos.
    const halves = (by) => side / by >= (file.type === "image/jpeg" && by < 8 ? 2 : 6) * size;
    let [source, by] = [photo, 1];
    for (; halves(by); by *= 2) source = drawn(source, 0.5).canvas;
    const { data } = drawn(source, 1).getImageData(0, 0, source.width, source.height);
    const [wide, high] = framing === "whole" ? [width, height] : [side, side];
    const across = taps((width - wide) / 2 / by, wide / by, source.width, size);
    const down = taps((height - high) / 2 / by, high / by, source.height, size);
    return resampled(resampled(data, 4, source.width, across), 3, source.height, down);
  } finally {
    photo.close();
  }
}

/** On white. At a half, every browser takes the plain mean of four pixels. */
function drawn(source, scale) {
  const [width, height] = [source.width * scale, source.height * scale];
  const canvas = new OffscreenCanvas(Math.floor(width), Math.floor(height));
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(source, 0, 0, width, height);
  return context;
}

/** For each output pixel, its inputs' weights: a triangle that widens as the picture shrinks. */
function taps(start, length, limit, size) {
  const reach = Math.max(length / size, 1);
  return Array.from({ length: size }, (_, index) => {
    const centre = start + ((index + 0.5) * length) / size;
    const first = Math.max(Math.round(centre - reach), 0);
    const count = Math.min(Math.round(centre + reach), limit) - first;
    const weights = Array.from({ length: count }, (_, offset) =>
      Math.max(1 - Math.abs(first + offset + 0.5 - centre) / reach, 0),
    );
    const total = weights.reduce((a, b) => a + b);
    return { first, weights: weights.map((weight) => Math.round((weight / total) * STEPS) / STEPS) };
  });
}

/** Resizes each row and writes it as a column, so that two calls resize both ways. */
function resampled(data, channels, width, filters) {
  const rows = data.length / channels / width;
  const out = new Uint8Array(filters.length * rows * 3);
  filters.forEach(({ first, weights }, index) => {
    for (let row = 0; row < rows; row++) {
      for (let colour = 0; colour < 3; colour++) {
        const from = (row * width + first) * channels + colour;
        let sum = 0.5;
        for (let n = 0; n < weights.length; n++) sum += weights[n] * data[from + n * channels];
        out[(index * rows + row) * 3 + colour] = sum;
      }
    }
  });
  return out;
}
