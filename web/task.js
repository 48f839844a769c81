// Work that takes time, shown in its own place: progress, a way to cancel, then the result or the error.
import { ask, isReport, model } from "./api.js";
import { el, fill } from "./dom.js";
import { size } from "./format.js";
import { button, notice } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Watcher} Watcher */

/** @type {Map<HTMLElement, AbortController>} */
const running = new Map();

// Work is wanted only while its place is on the page.
new MutationObserver(() => {
  for (const [place, controller] of running) if (!place.isConnected) controller.abort();
}).observe(document.body, { childList: true, subtree: true });

/** @param {() => void} cancel */
function progressView(cancel) {
  const label = el("span", "", "Reading");
  const bar = el("progress", { "aria-label": "Progress" });
  /** @param {import("./api.js").Progress} progress */
  const update = ({ activity, done, total }) => {
    fill(
      label,
      activity[0].toUpperCase(),
      activity.slice(1),
      total > 0 && `: ${size(done)} of ${size(total)}`,
    );
    if (total > 0) bar.value = done / total;
  };
  return { element: el("div", "progress", label, bar, button("Cancel", cancel)), update };
}

/**
 * @param {(watcher: Watcher) => Promise<Child | Child[]>} work
 * @param {(place: HTMLElement, message: string) => void} [onFailure] to add to the error
 */
export function task(work, onFailure) {
  const place = el("div", "task");
  const start = async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const progress = progressView(() => controller.abort());
    running.set(place, controller);
    place.ariaBusy = "true";
    fill(place, progress.element);
    try {
      fill(place, await work({ signal, onProgress: progress.update }));
    } catch (error) {
      const again = !isReport && button("Try again", start);
      const { message } = /** @type {Error} */ (error);
      fill(place, signal.aborted ? notice("note", "Cancelled.", again) : notice("error", message, again));
      if (!signal.aborted) onFailure?.(place, message);
    }
    running.delete(place);
    place.ariaBusy = null;
  };
  queueMicrotask(start);
  return place;
}

/**
 * The answer of one command on the model that is on show.
 * @template {keyof Commands} C
 * @param {C} command
 * @param {import("./state.js").State} parameters
 * @param {(data: Commands[C]) => Child | Child[]} show
 */
export const answered = (command, parameters, show) =>
  task(async (watcher) => show((await ask(command, { ...model(), ...parameters }, watcher)).data));
