// The model card: card.json, in the zip archive that ends a model file.
import { strFromU8, unzipSync } from "fflate";

const FORMAT_VERSION = 2;
const FORMAT_1 = { framing: "centre", outputs: ["probabilities", "scope"] };
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function crc32(bytes) {
  return ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 0xff] ^ (crc >>> 8), ~0) >>> 0;
}

export function readCard(bytes, name) {
  let card;
  try {
    const files = unzipSync(bytes, { filter: (file) => file.name === "card.json" });
    card = JSON.parse(strFromU8(files["card.json"]));
  } catch {
    throw new Error(`${name} has no model card. Choose a .tflite that edgeskin convert wrote.`);
  }
  if (card.format_version > FORMAT_VERSION) {
    throw new Error(`${name} was written by a newer edgeskin. Update this app.`);
  }
  // Changed weights can leave a file that loads and answers wrongly.
  if (crc32(bytes.subarray(0, card.model_bytes)) !== card.model_crc32) {
    throw new Error(`${name} is damaged. Copy it again.`);
  }
  return card.format_version === 1 ? { ...card, ...FORMAT_1 } : card;
}
