// Every key, with its type.
import { el, fill } from "./dom.js";
import { clipped, grouped, literal, plural } from "./format.js";
import { answered } from "./task.js";
import { aside, choice, copyButton, paged, search, table } from "./widgets.js";

/** @typedef {{key: string, type: string, value: unknown, text: string}} Entry */

const SHORT = 120; // characters that are shown in line
const LONGEST = 200_000; // characters of a text that are shown at all
const JINJA = /(\{%[\s\S]{0,2000}?%\}|\{\{[\s\S]{0,2000}?\}\}|\{#[\s\S]{0,2000}?#\})/;

/** Many templates are saved on one line. This gives each tag its own, indented. @param {string[]} pieces */
function indented(pieces) {
  let depth = 0;
  return pieces
    .filter((piece) => piece.trim())
    .map((piece) => {
      const keyword = /^\{%[-+]?\s*(\w+)/.exec(piece)?.[1] ?? "";
      const continues = keyword === "else" || keyword === "elif";
      if (keyword.startsWith("end") || continues) depth = Math.max(depth - 1, 0);
      const line = `${"  ".repeat(Math.min(depth, 20))}${piece.trim().replaceAll("\n", "↵")}\n`;
      const isBlockSet = keyword === "set" && !piece.includes("=");
      if (continues || isBlockSet || ["if", "for", "macro", "call", "filter", "generation"].includes(keyword))
        depth++;
      return line;
    });
}

/** @param {string} key @param {string} template */
function templateView(key, template) {
  const pieces = clipped(template, LONGEST).split(JINJA);
  const text = el("pre", { tabindex: 0 });
  /** @param {string} piece */
  const kindOf = (piece) =>
    ({ "{%": "statement", "{{": "expression", "{#": "dim" })[piece.trim().slice(0, 2)] ?? "";
  const draw = () =>
    fill(
      text,
      (layout.chosen() === "indented" ? indented(pieces) : pieces).map((piece) =>
        el("span", kindOf(piece), piece),
      ),
    );
  const layout = choice(`show.${key}`, "Layout", { indented: "Indented", stored: "As stored" }, draw);
  draw();
  return [
    el(
      "div",
      "tools",
      layout.element,
      copyButton(() => template),
    ),
    text,
  ];
}

/** A long array, searched and paged only once it is unfolded. @param {unknown[]} items */
function arrayView(items) {
  const ontoggle = () => {
    const all = items.map((item, index) => ({ index, text: literal(item) }));
    const body = el("div");
    const oninput = () => {
      const wanted = finder.value.toLowerCase();
      const found = all.filter(
        ({ index, text }) => `${index}` === wanted || text.toLowerCase().includes(wanted),
      );
      /** @param {typeof all[number]} item */
      const itemView = ({ index, text }) =>
        el("li", "", el("span", "dim", index), el("code", "", clipped(text, 2000)));
      fill(
        body,
        found.length === 0
          ? aside("No item matches.")
          : paged(found, 60, (page) => el("ol", "items", page.map(itemView))),
      );
    };
    const label = "Find an item, or an index";
    const finder = el("input", { type: "search", placeholder: label, "aria-label": label, oninput });
    if (self.open) oninput();
    fill(inside, self.open && [finder, body]);
  };
  const inside = el("div");
  const glimpse = el("code", "dim", clipped(items.slice(0, 12).map(literal).join(", "), 70));
  const self = el(
    "details",
    { ontoggle },
    el("summary", "", plural(items.length, "item"), " ", glimpse),
    inside,
  );
  return self;
}

/** With the fewest digits that tell it from any other f32. @param {number} value */
function shortFloat(value) {
  const rounded = Array.from({ length: 9 }, (_, i) => Number(value.toPrecision(i + 1)));
  return rounded.find((each) => Math.fround(each) === value) ?? value;
}

/** @param {Entry} entry */
function valueView({ key, value }) {
  if (typeof value === "string" && key.includes("chat_template")) return templateView(key, value);
  if (Array.isArray(value) && (value.length > 24 || literal(value).length > SHORT)) return arrayView(value);
  const text = typeof value === "string" ? value : literal(value);
  return text.length > SHORT
    ? el("pre", { tabindex: 0 }, clipped(text, LONGEST))
    : el("code", typeof value, text || '""');
}

/** @param {Commands["meta"]} answer */
function browser({ metadata, metadata_types: types }) {
  const entries = Object.entries(metadata).map(([key, stored]) => {
    const value = types[key] === "f32" && typeof stored === "number" ? shortFloat(stored) : stored;
    const text = `${key} ${Array.isArray(value) && value.length > 256 ? "" : literal(value)}`.toLowerCase();
    return { key, value, type: types[key], text };
  });
  const [count, body] = [el("span", { class: "dim", role: "status" }), el("div", "metadata")];
  const refresh = () => {
    const words = finder.words();
    const found = entries.filter(({ text }) => words.every((word) => text.includes(word)));
    fill(
      count,
      found.length < entries.length && `${grouped(found.length)} of `,
      plural(entries.length, "key"),
    );
    /** @type {Record<string, (entry: Entry) => import("./dom.js").Child | HTMLElement[]>} */
    const columns = {
      Key: (e) => el("code", "", e.key),
      Type: (e) => el("span", "dim", e.type),
      Value: valueView,
    };
    fill(body, found.length > 0 && table(found, columns, 200));
  };
  const finder = search("Find by key or value", refresh);
  refresh();
  return el("section", "card", el("header", "", finder.element, count), body);
}

export const metadataView = () => answered("meta", {}, browser);
