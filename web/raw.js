// The JSON behind the other views, exactly as the commands print it.
import { ask, isReport, model, savedAnswers } from "./api.js";
import { el, fill } from "./dom.js";
import { size } from "./format.js";
import { state } from "./state.js";
import { task } from "./task.js";
import { aside, button, card, choice, copyButton } from "./widgets.js";

/** @type {(keyof Commands)[]} */
const COMMANDS = ["info", "check", "tensors", "meta", "stats", "fit", "diff"];
const MOST_SHOWN = 60_000; // characters
const TOKEN = /"(?:[^"\\]|\\.)*":?|\[[-\d,]{0,60}\]|\{\}|[{}[\],]|[^"{}[\],]+/g;

/** Indents the text itself, so that every number keeps its digits. @param {string} json */
function pretty(json) {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(depth)}`;
  return [...json.matchAll(TOKEN)].map(([token]) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + newline();
    }
    if (token === "}" || token === "]") {
      depth = Math.max(depth - 1, 0);
      return newline() + token;
    }
    if (token === ",") return token + newline();
    if (token.endsWith('":')) return el("span", "statement", `${token} `);
    return token.startsWith('"') ? el("span", "expression", token) : token;
  });
}

/** @param {string} name @param {string} json */
function download(name, json) {
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function rawView() {
  const { other } = state();
  const offered = COMMANDS.filter((name) =>
    isReport ? savedAnswers(name).length > 0 : name !== "diff" || other,
  );
  const body = el("div", "raw");
  const draw = () => {
    const name = /** @type {keyof Commands} */ (command.chosen());
    /** @param {import("./api.js").Watcher} watcher */
    const work = async (watcher) => {
      const { text } = await ask(name, { ...model(), other: name === "diff" ? other : null }, watcher);
      const actions = [copyButton(() => text), button("Download", () => download(`${name}.json`, text))];
      return [
        el("div", "tools", el("code", "dim", `assay ${name} --json · ${size(text.length)}`), actions),
        el("pre", { tabindex: 0 }, pretty(text.slice(0, MOST_SHOWN))),
        text.length > MOST_SHOWN && aside("This is the beginning. Copy and Download give all of it."),
      ];
    };
    fill(body, task(work));
  };
  const command = choice("command", "Command", Object.fromEntries(offered.map((name) => [name, name])), draw);
  draw();
  return card("JSON", command.element, body);
}
