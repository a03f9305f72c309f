// Decodes a JPEG with libjpeg-turbo, the library in Pillow. edgeskin decodes at a half, a quarter
// or an eighth of full size, which browsers do not offer, and which changes the pixels a little.
import { strFromU8 } from "../lib/fflate.js";
import { download, once } from "./download.js";
import { sourceOf } from "./resize.js";

const [SCAN, END, APP1, APP2] = [0xda, 0xd9, 0xe1, 0xe2];
const FRAME_MARKERS = [0xc0, 0xc1, 0xc2]; // baseline, extended and progressive
const [EXIF, XMP, PROFILE] = ["Exif\0\0", "http://ns.adobe.com/xap/1.0/\0", "ICC_PROFILE\0"];
const ORIENTATION_TAG = 0x0112;
const TJPF_RGBA = 7;

export const loadDecoder = once(async () => {
  const { blob } = await download("lib/jpeg-turbo.wasm");
  return WebAssembly.compile(await blob.arrayBuffer());
});

/**
 * `{ width, height, components, orientation, profile }`. The size is the stored one, before any
 * turn. `profile` is the ICC profile's bytes, or none. Nothing, for a file that is cut short.
 */
export function readHeader(bytes) {
  const header = { profile: [] };
  for (let at = 2; at + 4 < bytes.length;) {
    const marker = bytes[at + 1];
    if (bytes[at] !== 0xff || marker === 0xff || marker === 0) {
      at++; // Padding between segments.
      continue;
    }
    if (marker === SCAN) return hasEnd(bytes, at) ? header : undefined;
    const end = at + 2 + ((bytes[at + 2] << 8) | bytes[at + 3]);
    const body = bytes.subarray(at + 4, end);
    const starts = (label) => strFromU8(body.subarray(0, label.length), true) === label;
    if (FRAME_MARKERS.includes(marker)) {
      header.height = (body[1] << 8) | body[2];
      header.width = (body[3] << 8) | body[4];
      header.components = body[5];
    } else if (marker === APP1 && starts(EXIF)) {
      header.orientation = orientationIn(body.slice(EXIF.length)) ?? header.orientation;
    } else if (marker === APP1 && starts(XMP)) {
      const digit = /tiff:Orientation(?:="|>)(\d)/.exec(strFromU8(body, true))?.[1];
      header.orientation ??= digit && Number(digit); // EXIF's counts first, as in Pillow.
    } else if (marker === APP2 && starts(PROFILE)) {
      header.profile = [...header.profile, ...body.subarray(PROFILE.length + 2)];
    }
    at = end;
  }
  return undefined;
}

/** libjpeg-turbo and some browsers silently fill the missing part of a picture with grey. */
function hasEnd(bytes, scanStart) {
  for (let at = bytes.length - 2; at > scanStart; at--) {
    if (bytes[at] === 0xff && bytes[at + 1] === END) return true;
  }
  return false;
}

/** The orientation tag of EXIF data, which is laid out as a TIFF file. */
function orientationIn(exif) {
  const view = new DataView(exif.buffer);
  const littleEndian = strFromU8(exif.subarray(0, 2), true) === "II";
  try {
    const directory = view.getUint32(4, littleEndian);
    for (let entry = 0; entry < view.getUint16(directory, littleEndian); entry++) {
      const at = directory + 2 + 12 * entry;
      if (view.getUint16(at, littleEndian) === ORIENTATION_TAG) {
        return view.getUint16(at + 8, littleEndian);
      }
    }
  } catch {
    // Broken EXIF data: the picture is taken as it is stored.
  }
  return undefined;
}

/**
 * The picture at the smallest scale that leaves `size` pixels each way, as Pillow's `draft` has
 * it: a source for resize.js, with its `extent` in fractions of a pixel. Nothing, if it fails.
 */
export async function decodeReduced(bytes, header, size) {
  const shrink = [8, 4, 2].find((by) => Math.min(header.width, header.height) >= by * size) ?? 1;
  const extent = [header.width / shrink, header.height / shrink];
  const [width, height] = extent.map(Math.ceil);
  const library = await instantiate();
  const length = 4 * width * height;
  try {
    const [input, output] = [library.malloc(bytes.length), library.malloc(length)];
    if (!input || !output) return undefined;
    new Uint8Array(library.memory.buffer).set(bytes, input);
    const handle = library.tjInitDecompress();
    library.tjDecompress2(handle, input, bytes.length, output, width, 0, height, TJPF_RGBA, 0);
    // Its status does not tell an error from a harmless warning. The last pixel's alpha does.
    const rgba = new Uint8Array(library.memory.buffer, output, length);
    return rgba[length - 1] === 255 ? { ...sourceOf(rgba, width, height), extent } : undefined;
  } catch {
    return undefined;
  }
}

/** A new instance for each photo: its memory starts zeroed, and goes when the photo does. */
async function instantiate() {
  const module = await loadDecoder();
  const imports = { env: {}, wasi_snapshot_preview1: {} };
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    imports[group][name] = () => {
      // It calls these two as it starts. Any other call means that it has given up.
      if (name === "setjmp" || name === "environ_sizes_get") return 0;
      throw new Error(name);
    };
  }
  return (await WebAssembly.instantiate(module, imports)).exports;
}
