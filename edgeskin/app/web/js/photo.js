// From a photo to the pixels that edge_runtime/photo.py gives the model: upright, sRGB and square.
//
// A picture is `{ pixels, aspect }`: RGB bytes, `image_size_px` a side, and the width over the
// height of what they show.
import { strFromU8 } from "../lib/fflate.js";
import { decodeReduced, readHeader } from "./jpeg.js";
import * as png from "./png.js";
import { resize } from "./resize.js";
import { Problem } from "./text.js";

const MAX_ENLARGEMENT = 4;
const MAX_PIXELS = 16384 * 12288;
const HEAD_BYTES = 2 ** 20;
// Formats that edgeskin reads and most browsers do not, by how their files begin.
const RARE_FORMATS = { TIFF: /^(II[*+]\0|MM\0[*+])/, HEIC: /^.{4}ftyp(hei[cx]|hevc|m[is]f1)/s };

/** The picture that a model with `card` is to be given for an image file. */
export async function loadPicture(file, card) {
  const { name } = file;
  const head = await read(file.slice(0, HEAD_BYTES), name);
  if (!head.length) throw new Problem("empty", { name });
  const start = strFromU8(head.subarray(0, 12), true);
  if (start.startsWith("\xff\xd8\xff")) {
    const picture = await loadJpeg(await read(file, name), card, name);
    if (picture) return picture;
  }
  // The browser applies the orientation and the colour profile. It would also apply a PNG's gamma,
  // which edgeskin ignores.
  const asStored = start.startsWith(png.SIGNATURE) && !png.hasProfile(head);
  const options = { colorSpaceConversion: asStored ? "none" : "default" };
  const bitmap = await createImageBitmap(file, options).catch(() => {
    const format = Object.keys(RARE_FORMATS).find((key) => RARE_FORMATS[key].test(start));
    throw new Problem(format ? "undecodable" : "not_an_image", { name, format });
  });
  try {
    return pictureOf(bitmap, card, name);
  } finally {
    bitmap.close();
  }
}

/** The picture for a bitmap or a canvas. */
export function pictureOf(image, card, name) {
  checkSize(image, card, name);
  return framed(drawnSource(image), [image.width, image.height], card);
}

async function read(blob, name) {
  const buffer = await blob.arrayBuffer().catch(() => {
    throw new Problem("unreadable", { name });
  });
  return new Uint8Array(buffer);
}

/** Returns nothing for a kind of JPEG that is left to the browser, such as CMYK. */
async function loadJpeg(bytes, card, name) {
  const header = readHeader(bytes);
  if (!header) throw new Problem("not_an_image", { name });
  const { components, profile, orientation } = header;
  if (components !== 3 && (components !== 1 || profile.length)) return undefined;
  checkSize(header, card, name);
  const size = card.image_size_px;
  const source = await decodeReduced(bytes, header, size);
  if (!source) return undefined;
  const { pixels, aspect } = framed(source, source.extent, card);
  const srgb = profile.length ? await toSrgb(pixels, size, profile) : pixels;
  return upright({ pixels: srgb, aspect }, size, orientation);
}

function checkSize({ width, height }, card, name) {
  const least = Math.ceil(card.image_size_px / MAX_ENLARGEMENT);
  if (Math.min(width, height) < least) throw new Problem("too_small", { name, least });
  if (width * height > MAX_PIXELS) throw new Problem("too_large", { name });
}

/** The whole frame squashed to a square, or the centre square, as the card's `framing` says. */
function framed(source, [width, height], card) {
  const side = Math.min(width, height);
  const [wide, high] = card.framing === "whole" ? [width, height] : [side, side];
  const across = [(width - wide) / 2, (width + wide) / 2];
  const down = [(height - high) / 2, (height + high) / 2];
  return { pixels: resize(source, across, down, card.image_size_px), aspect: wide / high };
}

/** A source for resize.js. It draws only the rows asked for: Safari limits a canvas's area. */
function drawnSource(image) {
  const { width, height } = image;
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const rows = (top, count) => {
    Object.assign(context.canvas, { width, height: count });
    context.fillStyle = "white"; // Behind any transparency.
    context.fillRect(0, 0, width, count);
    context.drawImage(image, 0, top, width, count, 0, 0, width, count);
    return context.getImageData(0, 0, width, count).data;
  };
  return { width, height, rows };
}

async function toSrgb(pixels, size, profile) {
  const bitmap = await createImageBitmap(png.withProfile(pixels, size, profile)).catch(() => null);
  if (!bitmap) return pixels; // A broken profile. Viewers show such a file as sRGB too.
  const rgba = drawnSource(bitmap).rows(0, size);
  bitmap.close();
  return pixels.map((_, index) => rgba[index + Math.floor(index / 3)]);
}

/** Undoes an EXIF orientation, 1 to 8, if any: each is some of a transpose and two mirrorings. */
function upright({ pixels, aspect }, size, orientation) {
  const transposed = [5, 6, 7, 8].includes(orientation);
  const mirrorX = [2, 3, 7, 8].includes(orientation);
  const mirrorY = [3, 4, 6, 7].includes(orientation);
  const out = new Uint8Array(pixels.length);
  for (let row = 0; row < size; row++) {
    for (let column = 0; column < size; column++) {
      const [x, y] = transposed ? [row, column] : [column, row];
      const from = 3 * ((mirrorY ? size - 1 - y : y) * size + (mirrorX ? size - 1 - x : x));
      out.set(pixels.subarray(from, from + 3), 3 * (row * size + column));
    }
  }
  return { pixels: out, aspect: transposed ? 1 / aspect : aspect };
}
