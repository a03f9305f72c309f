// The model card: card.json, in the zip archive that ends a model file.
import { strFromU8, unzipSync } from "../lib/fflate.js";
import { crc32 } from "./crc32.js";
import { Problem } from "./text.js";

const FORMAT_VERSION = 2;
const FORMAT_1 = { framing: "centre", outputs: ["probabilities", "scope"] };
const CARD_FILE = "card.json";

/** The card of a model file's bytes, once both it and the weights have passed their checksums. */
export function readCard(bytes, name) {
  const content = unzipped(bytes);
  if (!content) throw new Problem("no_card", { name });
  // One changed digit of a threshold, or one changed weight, would load and answer wrongly.
  if (crc32(content) !== recordedCrc32(bytes)) throw new Problem("damaged_model", { name });
  const card = JSON.parse(strFromU8(content));
  if (card.format_version > FORMAT_VERSION) throw new Problem("newer_model", { name });
  if (card.precision === "all-integer") throw new Problem("all_integer", { name });
  if (crc32(bytes.subarray(0, card.model_bytes)) !== card.model_crc32) {
    throw new Problem("damaged_model", { name });
  }
  return card.format_version === 1 ? { ...card, ...FORMAT_1 } : card;
}

function unzipped(bytes) {
  try {
    return unzipSync(bytes, { filter: (file) => file.name === CARD_FILE })[CARD_FILE];
  } catch {
    return undefined;
  }
}

/** fflate checks no checksum. The archive's closing directory has it 30 bytes before the name. */
function recordedCrc32(bytes) {
  const tail = bytes.slice(-4096);
  return new DataView(tail.buffer).getUint32(
    strFromU8(tail, true).lastIndexOf(CARD_FILE) - 30,
    true,
  );
}
