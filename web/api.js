// Answers to the commands: from the server, or in a report from the file itself.
import { query, state } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {{activity: string, done: number, total: number}} Progress */
/** @typedef {{signal?: AbortSignal, onProgress?: (progress: Progress) => void}} Watcher */

const POLL_MS = 200;
const KEPT_ANSWERS = 24;

const saved = [...document.querySelectorAll("script[data-command]")];
export const isReport = saved.length > 0;

/** @param {string} command */
export const savedAnswers = (command) =>
  saved.filter((script) => script.getAttribute("data-command") === command);

const randomName = () => Math.random().toString(36).slice(2);

/** One look at one model. The server reads a remote model's headers once for each. */
let visit = randomName();

/** @type {Map<string, Answer<any>>} the most recently used last */
const answers = new Map();

export function startVisit() {
  visit = randomName();
  answers.clear();
}

/** A number holds 15 digits exactly, and a seed or a hash in metadata may have 20. @param {string} text */
function parse(text) {
  if (!/[:,[]-?\d{16,}[,\]}]/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source = "" } = {}) =>
    /^-?\d{16,}$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value,
  );
}

/** @param {string} command @param {State} parameters */
function fromReport(command, { tensor }) {
  const found = savedAnswers(command).find(
    (script) => command !== "dump" || JSON.parse(script.textContent).name === tensor,
  );
  if (!found) throw new Error("This is not in the report. `assay serve` shows it.");
  // Inside a <script>, each "<" had to be written as an escape.
  return found.textContent.replace(/\\(\\|u003c)/g, (escaped) => (escaped.length > 2 ? "<" : escaped));
}

/** @param {string} command @param {State} parameters @param {Watcher} watcher */
async function fromServer(command, parameters, { signal, onProgress }) {
  const job = randomName();
  const poll = async () => {
    const progress = await (await fetch(`api/progress?job=${job}`, { signal })).json();
    if (progress) onProgress?.(progress);
  };
  // The answer itself tells of any failure.
  const timer = onProgress && setInterval(() => poll().catch(() => {}), POLL_MS);
  try {
    const response = await fetch(`api/${command}?${query({ ...parameters, visit, job })}`, { signal });
    const text = await response.text();
    return response.headers.get("Content-Type") === "application/json"
      ? text
      : JSON.stringify({ error: { message: text || response.statusText } });
  } catch (cause) {
    throw signal?.aborted ? cause : new Error("The server does not answer. Is `assay serve` still running?");
  } finally {
    clearInterval(timer);
  }
}

/**
 * Throws the command's own message if it fails.
 * @template {keyof Commands} C
 * @param {C} command
 * @param {State} parameters
 * @param {Watcher} watcher
 * @returns {Promise<Answer<Commands[C]>>}
 */
export async function ask(command, parameters, watcher) {
  const key = isReport ? `${command} ${parameters.tensor}` : `${command} ${query(parameters)}`;
  let answer = answers.get(key);
  if (!answer) {
    const text = isReport ? fromReport(command, parameters) : await fromServer(command, parameters, watcher);
    answer = { text, data: command === "meta" || command === "diff" ? parse(text) : JSON.parse(text) };
    if (answer.data.error) throw new Error(answer.data.error.message);
  }
  answers.delete(key);
  answers.set(key, answer);
  for (const old of [...answers.keys()].slice(0, -KEPT_ANSWERS)) answers.delete(old);
  return answer;
}

/** The parameters that name the model on show. */
export function model() {
  const { source, revision } = state();
  return { source, revision };
}
