// The little of PNG that colour profiles need.
import { strFromU8, strToU8, zlibSync } from "../lib/fflate.js";
import { crc32 } from "./crc32.js";

export const SIGNATURE = "\x89PNG\r\n\x1a\n";

/** Whether the first bytes of a PNG file hold an ICC profile. */
export function hasProfile(bytes) {
  const view = new DataView(bytes.buffer);
  for (let at = SIGNATURE.length; at + 8 <= bytes.length; at += 12 + view.getUint32(at)) {
    if (strFromU8(bytes.subarray(at + 4, at + 8), true) === "iCCP") return true;
  }
  return false;
}

/** A PNG of square RGB bytes and their ICC profile. Decoding it makes the browser apply that. */
export function withProfile(pixels, size, profile) {
  const rowLength = 3 * size;
  const rows = new Uint8Array((1 + rowLength) * size); // Each starts with a 0: it is unfiltered.
  for (let row = 0; row < size; row++) {
    rows.set(pixels.subarray(row * rowLength, (row + 1) * rowLength), row * (1 + rowLength) + 1);
  }
  const eightBitRgb = [8, 2, 0, 0, 0];
  return new Blob([
    strToU8(SIGNATURE, true),
    chunk("IHDR", [...bigEndian(size), ...bigEndian(size), ...eightBitRgb]),
    chunk("iCCP", [...strToU8("icc\0\0"), ...zlibSync(Uint8Array.from(profile))]),
    chunk("IDAT", zlibSync(rows, { level: 0 })),
    chunk("IEND", []),
  ]);
}

function chunk(type, data) {
  const checked = Uint8Array.from([...strToU8(type), ...data]);
  return new Blob([bigEndian(data.length), checked, bigEndian(crc32(checked))]);
}

function bigEndian(value) {
  return Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);
}
