// Every tensor, as a table or a tree, beside the one that is open.
import { swatch, typeColors } from "./colors.js";
import { el, fill } from "./dom.js";
import { grouped, plural, shape, size } from "./format.js";
import { bytesOf, naturalKey, sortedBy, storedTypes } from "./places.js";
import { virtualRows } from "./rows.js";
import { advance, remember, state } from "./state.js";
import { answered } from "./task.js";
import { tensorCard } from "./tensor.js";
import { treeRows } from "./tree.js";
import { button, choice, search } from "./widgets.js";

/** @typedef {Tensor | ReturnType<typeof treeRows>[number]} Row */

/** Each column's order. Without one, the tensors are as on disk. @type {Map<string, (t: Tensor) => string | number>} */
const ORDERS = new Map(
  Object.entries({
    Name: (/** @type {Tensor} */ t) => naturalKey(t.name),
    Type: (/** @type {Tensor} */ t) => t.type,
    Shape: (/** @type {Tensor} */ t) => naturalKey(t.shape.join()),
    Size: (/** @type {Tensor} */ t) => t.bytes,
  }),
);

/** Headings that go from rising to falling to the order on disk. @param {() => void} onChange */
function headings(onChange) {
  const buttons = [...ORDERS.keys()].map((column) => {
    const self = button(column, () => {
      const { sort, falling } = state();
      remember(
        sort !== column
          ? { sort: column, falling: null }
          : falling
            ? { sort: null, falling: null }
            : { falling: "1" },
      );
      mark();
      onChange();
    });
    return self;
  });
  const mark = () => {
    const { sort, falling } = state();
    for (const each of buttons) {
      each.ariaPressed = `${each.textContent === sort}`;
      each.classList.toggle("falling", Boolean(falling));
    }
  };
  mark();
  return el("div", { class: "row headings", role: "group", "aria-label": "Sort by" }, buttons);
}

/** @param {Row} row @param {(type: string) => string} colorOf */
function rowView(row, colorOf) {
  if (!("tensors" in row))
    return rowView({ label: row.name, path: "", depth: 0, tensors: [row], isBranch: false }, colorOf);
  const [first] = row.tensors;
  const fold = row.isBranch ? (row.unfolded ? "unfolded" : "folded") : "";
  const label = el(
    "span",
    { class: `name ${fold}`, "--depth": row.depth, title: row.label },
    el("bdi", { dir: "ltr" }, row.label),
  );
  const about = row.isBranch
    ? [el("span"), el("span", "dim", plural(row.tensors.length, "tensor"))]
    : [swatch(colorOf(first.type), first.type), el("span", "", shape(first.shape))];
  return el(
    "div",
    "row",
    label,
    about,
    el("span", "", size(row.isBranch ? bytesOf(row.tensors) : first.bytes)),
  );
}

/** @param {Commands["tensors"]} listing */
function browser({ tensors }) {
  const colorOf = typeColors(storedTypes(tensors).map((type) => type.name));
  const [count, detail] = [el("span", { class: "dim", role: "status" }), el("div", "open-tensor")];
  /** Branches that the user has folded or unfolded. @type {Map<string, boolean>} */
  const folds = new Map();
  /** @type {{tensor: Tensor, text: string}[]} */
  let ordered = [];

  const sort = () => {
    const order = ORDERS.get(state().sort ?? "");
    const rising = order ? sortedBy(tensors, order) : tensors;
    ordered = rising.map((tensor) => ({ tensor, text: `${tensor.name} ${tensor.type}`.toLowerCase() }));
    if (state().falling) ordered.reverse();
  };

  /** @param {string | null} [current] the name or path of the row to keep in sight */
  const refresh = (current) => {
    const words = finder.words();
    const found = ordered
      .filter(({ text }) => words.every((word) => text.includes(word)))
      .map((e) => e.tensor);
    const open = state().tensor ?? "";
    /** @type {Row[]} */
    const rows =
      layout.chosen() === "tree"
        ? treeRows(found, (path, isOnlyChild) => folds.get(path) ?? (isOnlyChild || open.startsWith(path)))
        : found;
    list.show(
      rows,
      current ? rows.findIndex((row) => ("path" in row ? row.path : row.name) === current) : -1,
    );
    const share = found.length < tensors.length && `${grouped(found.length)} of `;
    fill(count, share, plural(tensors.length, "tensor"), ` · ${size(bytesOf(found))}`);
  };

  const showOpen = () => {
    const name = state().tensor;
    const close = () => {
      advance({ tensor: null });
      showOpen();
      list.element.focus();
    };
    fill(
      detail,
      name &&
        tensorCard(
          name,
          tensors.find((tensor) => tensor.name === name),
          close,
        ),
    );
  };

  /** @param {Row} row @param {string} key */
  const act = (row, key) => {
    if ("path" in row && row.isBranch) {
      folds.set(row.path, key === "Enter" ? !row.unfolded : key === "ArrowRight");
      refresh(row.path);
    } else if (key === "Enter") {
      advance({ tensor: "path" in row ? row.path : row.name });
      showOpen();
      detail.scrollIntoView({ block: "nearest" });
    }
  };

  const finder = search("Find by name or type", () => refresh());
  const layout = choice("layout", "Layout", { table: "Table", tree: "Tree" }, () => refresh(state().tensor));
  const list = virtualRows("Tensors", (/** @type {Row} */ row) => rowView(row, colorOf), act);
  const top = headings(() => {
    sort();
    refresh();
  });
  sort();
  refresh(state().tensor);
  showOpen();
  const tools = el("header", "", finder.element, count, layout.element);
  return el("div", "split", el("section", "card listing", tools, top, list.element), detail);
}

export const tensorsView = () => answered("tensors", { roles: "true" }, browser);
