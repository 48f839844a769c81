// One measure of each tensor, as a grid of layer by role.
import { block, picture } from "./chart.js";
import { colorAt, colorBar, DIVERGING, extent, NOT_FINITE, SEQUENTIAL, swatch } from "./colors.js";
import { el, responsive, svg } from "./dom.js";
import { clipped, plural, real } from "./format.js";
import { groupBy, roleOf, sortedBy, stackOf } from "./places.js";
import { aside } from "./widgets.js";

/**
 * `value` is null where there is none, and NaN where the tensor is unsound.
 * @typedef {Placed & {value: number | null, detail: () => string[], tensor?: string}} Cell
 * @typedef {{legend: HTMLElement, of: (peers: number[]) => (value: number) => string}} Scale
 */

const MOST = { stacks: 12, layers: 1000, roles: 64 };
const ROW_HEIGHT = 24;
const CHARACTER_WIDTH = 6.7;
const OUTLIER = 2; // times the median, where the colour is fullest

/** Each cell against the median of its role, so that an odd layer stands out. @param {string} title */
export const relativeScale = (title) => ({
  legend: colorBar(`${title}, against its role's median`, DIVERGING, ["≤ ½×", "1×", "≥ 2×"]),
  of: (/** @type {number[]} */ peers) => {
    const median = sortedBy(peers, Number)[peers.length >> 1];
    return (/** @type {number} */ value) =>
      colorAt(DIVERGING, value === median ? 0.5 : 0.5 + Math.log(value / median) / Math.log(OUTLIER) / 2);
  },
});

/** One scale for all, logarithmic if they span decades. @param {string} title @param {Cell[]} cells */
export function sharedScale(title, cells) {
  const [low, high] = extent(cells.flatMap(({ value, layer }) => (value && layer != null ? [value] : [])));
  const isLog = high > 30 * low;
  /** @param {number} value */
  const position = (value) =>
    isLog ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  const labels = [low, isLog ? Math.sqrt(low * high) : (low + high) / 2, high].map((value) => real(value, 3));
  return {
    legend: colorBar(isLog ? `${title} (log scale)` : title, SEQUENTIAL, labels),
    of: () => (/** @type {number} */ value) =>
      value === 0 ? "var(--usual)" : colorAt(SEQUENTIAL, position(value)),
  };
}

/** What sorts the unsound first, then the largest. @param {number | null} value */
export const worstFirst = (value) => (Number.isNaN(value) ? -Infinity : -(value ?? -1));

/** @param {string} stack @param {Cell[]} cells @param {Scale} scale @param {number} room */
function drawStack(stack, cells, scale, room) {
  const layers = sortedBy([...groupBy(cells, (cell) => cell.layer).keys()], Number).slice(0, MOST.layers);
  const columnOf = new Map(layers.map((layer, column) => [layer, column]));
  const roles = sortedBy([...groupBy(cells, roleOf)], ([role]) => role).slice(0, MOST.roles);
  const letters = Math.min(Math.max(...roles.map(([role]) => role.length)), room < 600 ? 16 : 36);
  const left = 12 + letters * CHARACTER_WIDTH;
  const width = Math.min(Math.max(Math.floor((room - left) / layers.length), 6), 160);
  const bottom = roles.length * ROW_HEIGHT;

  /** @type {SVGElement[]} */
  const drawing = [];
  /** @type {import("./chart.js").Mark[]} */
  const marks = [];
  roles.forEach(([role, members], row) => {
    const y = row * ROW_HEIGHT;
    const byLayer = [...groupBy(members, (cell) => cell.layer).values()];
    const shown = byLayer.map((some) => ({
      ...sortedBy(some, (c) => worstFirst(c.value))[0],
      count: some.length,
    }));
    const colorOf = scale.of(
      shown.flatMap(({ value }) => (value === null || Number.isNaN(value) ? [] : [value])),
    );
    drawing.push(svg("text", { class: "end name", x: left - 8, y: y + 16 }, clipped(role, letters)));
    for (const { name, layer, value, detail, tensor, count } of shown.filter((cell) =>
      columnOf.has(cell.layer),
    )) {
      const box = { x: left + Number(columnOf.get(layer)) * width, y, width, height: ROW_HEIGHT };
      const isUnsound = Number.isNaN(value);
      drawing.push(
        block(box, value === null ? "none" : isUnsound ? NOT_FINITE : colorOf(value), "block parted"),
      );
      if (value === null || isUnsound)
        drawing.push(
          svg("text", { class: "middle title", x: box.x + width / 2, y: y + 16 }, isUnsound ? "×" : "?"),
        );
      const tip = () => [
        name,
        ...detail(),
        count > 1 ? `the largest of ${plural(count, "tensor")} here` : "",
      ];
      marks.push({ ...box, tip, tensor });
    }
  });
  const every = [1, 2, 5].find((step) => step * width >= 24) ?? 10;
  layers.forEach((layer, column) => {
    if (column % every === 0)
      drawing.push(svg("text", { class: "middle", x: left + (column + 0.5) * width, y: bottom + 15 }, layer));
  });
  const whole = left + layers.length * width;
  const title = stack ? `layer of ${clipped(stack, 60)}` : "layer";
  drawing.push(
    svg("text", { class: "middle title", x: (left + Math.min(whole, room)) / 2, y: bottom + 34 }, title),
  );
  const isCut = layers.length === MOST.layers || roles.length === MOST.roles;
  return [
    el("div", "scrolls", picture(`Roles by ${title}`, whole, bottom + 42, drawing, marks)),
    isCut && aside(`At most ${MOST.layers} layers and ${MOST.roles} roles are drawn.`),
  ];
}

/** @param {Cell[]} cells @param {Scale} scale @param {string} zero what a value of 0 means */
export function grid(cells, scale, zero) {
  const inLayers = cells.filter((cell) => cell.layer != null);
  if (inLayers.length === 0) return aside("These tensors are not in numbered layers, so there is no grid.");
  if (inLayers.every(({ value }) => value === null)) return aside("No values were measured.");
  const stacks = [...groupBy(inLayers, stackOf)];
  const legend = el(
    "div",
    "legend",
    scale.legend,
    zero && inLayers.some(({ value }) => value === 0) && swatch("var(--usual)", zero),
    inLayers.some(({ value }) => Number.isNaN(value)) && swatch(NOT_FINITE, "× NaN or infinity"),
    inLayers.some(({ value }) => value === null) && el("span", "", "? not measured"),
    stacks.length > MOST.stacks &&
      el("span", "", `${MOST.stacks} of ${stacks.length} runs of layers are drawn`),
  );
  const drawn = responsive((room) =>
    stacks
      .slice(0, MOST.stacks)
      .flatMap(([stack, members]) => drawStack(stacks.length > 1 ? stack : "", members, scale, room)),
  );
  return el("div", "grid", drawn, legend);
}
