// The small parts that views are made of.
import { el, fill } from "./dom.js";
import { grouped } from "./format.js";
import { remember, state } from "./state.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} label @param {() => void} onclick */
export const button = (label, onclick) => el("button", { type: "button", onclick }, label);

/** @param {() => string} text */
export function copyButton(text, label = "Copy") {
  const self = button(label, async () => {
    fill(
      self,
      await navigator.clipboard.writeText(text()).then(
        () => "Copied",
        () => "Not allowed",
      ),
    );
    setTimeout(() => fill(self, label), 1500);
  });
  return self;
}

/** @param {string} title @param {Child | Child[]} tools @param {(Child | Child[])[]} content */
export const card = (title, tools, ...content) =>
  el("section", "card", el("header", "", el("h2", "", title), el("div", "tools", tools)), ...content);

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => el("span", `badge ${tone}`, text);

/** @param {Tone} tone @param {string} message @param {Child} [action] */
export const notice = (tone, message, action) =>
  el(
    "div",
    { class: `notice ${tone}`, role: tone === "error" ? "alert" : "status" },
    el("p", "", message),
    action,
  );

/** @param {(Child | Child[])[]} text */
export const aside = (...text) => el("p", "aside", ...text);

/** Labelled values; those that are absent are left out. @param {[string, Child | Child[]][]} rows */
export const facts = (rows, kind = "facts") =>
  el(
    "dl",
    kind,
    rows.map(
      ([label, value]) => (value || value === 0) && el("div", "", el("dt", "", label), el("dd", "", value)),
    ),
  );

/** The headline figures of a view. @param {[string, Child | Child[]][]} rows */
export const figures = (rows) => facts(rows, "figures");

/**
 * One of a few choices, kept in the address under `name`. The first is the default.
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} choices each value with its label
 * @param {() => void} onChange
 */
export function choice(name, label, choices, onChange) {
  const values = Object.keys(choices);
  const chosen = () => values.find((value) => value === state()[name]) ?? values[0];
  const options = values.map((value) => {
    const onchange = () => {
      remember({ [name]: value === values[0] ? null : value });
      onChange();
    };
    const input = el("input", { type: "radio", name, checked: value === chosen(), onchange });
    return el("label", "", input, el("span", "", choices[value]));
  });
  return {
    chosen,
    element: el("div", { class: "choice", role: "radiogroup", "aria-label": label }, options),
  };
}

/** A search box, kept in the address. @param {string} label @param {() => void} onChange */
export function search(label, onChange) {
  const oninput = () => {
    remember({ find: element.value });
    onChange();
  };
  const element = el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: state().find,
    oninput,
  });
  const words = () => element.value.toLowerCase().split(/\s+/).filter(Boolean);
  return { element, words };
}

/**
 * A form whose fields, named by their `name`, are kept in the address.
 * @param {string} action
 * @param {() => void} onSubmit
 * @param {Child[]} fields
 */
export function form(action, onSubmit, ...fields) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    remember(Object.fromEntries([...new FormData(self)].map(([name, value]) => [name, `${value}`.trim()])));
    onSubmit();
  };
  const self = el("form", { class: "fields", onsubmit }, fields, el("button", "primary", action));
  return self;
}

/** @param {string} name @param {string} label @param {string} placeholder @param {string} [list] a datalist's id */
export const field = (name, label, placeholder, list) =>
  el("label", "", label, el("input", { name, placeholder, list, value: state()[name], spellcheck: "false" }));

/**
 * Items a page at a time.
 * @template T
 * @param {T[]} items
 * @param {number} perPage
 * @param {(page: T[]) => Child | Child[]} show
 */
export function paged(items, perPage, show) {
  const [body, position] = [el("div"), el("span", "dim")];
  let first = 0;
  /** @param {number} step */
  const turn = (step) => {
    first += step * perPage;
    const page = items.slice(first, first + perPage);
    fill(body, show(page));
    fill(position, `${grouped(first + 1)}–${grouped(first + page.length)} of ${grouped(items.length)}`);
    previous.disabled = first === 0;
    next.disabled = first + perPage >= items.length;
  };
  const [previous, next] = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
  turn(0);
  return el("div", "", body, items.length > perPage && el("div", "pager", position, previous, next));
}

/**
 * A table, paged if it is long. A heading that starts with ">" is of a column of numbers.
 * @template T
 * @param {T[]} rows
 * @param {Record<string, (row: T) => Child | Child[]>} columns by heading
 */
export function table(rows, columns, perPage = 15) {
  const entries = Object.entries(columns);
  /** @param {string} heading */
  const kind = (heading) => (heading.startsWith(">") ? "number" : "");
  /** @param {T} row */
  const line = (row) =>
    el(
      "tr",
      "",
      entries.map(([heading, cell]) => el("td", kind(heading), cell(row))),
    );
  return paged(rows, perPage, (page) => {
    const headings = entries.map(([heading]) => el("th", kind(heading), heading.replace(">", "")));
    const whole = el("table", "", el("thead", "", el("tr", "", headings)), el("tbody", "", page.map(line)));
    return el("div", "scrolls", whole);
  });
}
