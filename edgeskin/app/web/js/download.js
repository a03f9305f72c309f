// Fetching the app's own files, with one message for every way in which that can fail.
import { Problem } from "./text.js";

/** The whole of a file, as `{ blob, headers }`. `options` are those of `fetch`. */
export async function download(path, options) {
  try {
    const response = await fetch(path, options);
    if (response.ok) return { blob: await response.blob(), headers: response.headers };
  } catch {
    // No network, or it dropped half-way.
  }
  throw new Problem("download");
}

/** Makes `start` run once. If it fails, the next call tries again. */
export function once(start) {
  let started;
  return () =>
    (started ??= start().catch((error) => {
      started = undefined;
      throw error;
    }));
}
