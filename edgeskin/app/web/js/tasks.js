// Runs one task at a time, so that a model is never changed or timed in the middle of an answer.
import { pause } from "./classifier.js";
import { Problem, text } from "./text.js";
import { showError, showStatus } from "./view.js";

let queue = Promise.resolve();
let unfinished = 0;

/** Whether another task is waiting for the running one. */
export const isWaitedFor = () => unfinished > 1;

/** Queues `task`, and shows the message `status` meanwhile. It resolves even if the task fails. */
export function run(status, task) {
  const begin = () => showStatus(text(`status.${status}`));
  unfinished++;
  begin();
  queue = queue.then(async () => {
    showError("");
    begin();
    await pause();
    try {
      await task();
    } catch (error) {
      const known = error instanceof Problem;
      showError((known ? error : new Problem("unexpected", { detail: error.message })).message);
    }
    if (--unfinished === 0) showStatus("");
  });
  return queue;
}
