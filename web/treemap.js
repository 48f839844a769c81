// Where the bytes are: a box for each layer, holding a box for each role, or the other way round.
import { block, picture } from "./chart.js";
import { svg } from "./dom.js";
import { clipped, percent, plural, size } from "./format.js";
import { bytesOf, groupBy, naturalKey, roleOf, sortedBy, stackOf } from "./places.js";

/** @typedef {import("./chart.js").Box} Box */
/** @typedef {Tensor & {count: number}} Bundle the first of some tensors that are drawn as one, with their totals */
/** @typedef {{label: string, tensors: Bundle[], bytes: number}} Group */

const MOST_GROUPS = 200;
const HEADING_HEIGHT = 16;
const LINE_HEIGHT = 12;
const CHARACTER_WIDTH = 6;
const OUTSIDE = "outside the layers";

/** Joins those alike in place and type, such as a layer's experts. @param {Tensor[]} tensors @returns {Bundle[]} */
export const bundled = (tensors) =>
  [...groupBy(tensors, (t) => `${t.layer} ${t.type} ${roleOf(t)} ${stackOf(t)}`).values()].map((alike) => ({
    ...alike[0],
    alias_of: null,
    bytes: bytesOf(alike),
    count: alike.length,
  }));

/**
 * Fills a box with rows of groups, in their order. The rows break where the boxes' perimeters add up to the
 * least, which makes them as square as that order allows.
 * @param {Group[]} groups
 * @param {Box} box
 */
function layOut(groups, box) {
  const before = [0];
  for (const group of groups) before.push(before[before.length - 1] + group.bytes);
  /** @param {number} start @param {number} end */
  const rowHeight = (start, end) => (box.height * (before[end] - before[start])) / before[groups.length];

  const best = [{ cost: 0, start: 0 }];
  for (let end = 1; end <= groups.length; end++) {
    const costs = best.map(({ cost }, start) => cost + box.width + (end - start) * rowHeight(start, end));
    const cost = Math.min(...costs);
    best.push({ cost, start: costs.indexOf(cost) });
  }

  /** @type {(Group & Box)[]} */
  const placed = [];
  for (let end = groups.length; end > 0; end = best[end].start) {
    const { start } = best[end];
    const perByte = box.width / (before[end] - before[start]);
    const row = { y: box.y + rowHeight(0, start), height: rowHeight(start, end) };
    for (let i = end - 1; i >= start; i--) {
      const x = box.x + (before[i] - before[start]) * perByte;
      placed.unshift({ ...groups[i], ...row, x, width: groups[i].bytes * perByte });
    }
  }
  return placed;
}

/**
 * @param {Bundle[]} tensors
 * @param {(tensor: Tensor) => string} labelOf
 * @param {(group: Group) => string | number} order
 * @param {boolean} [byType] whether to keep types apart
 */
function groupsOf(tensors, labelOf, order, byType) {
  const all = [...groupBy(tensors, labelOf)]
    .flatMap(([label, members]) =>
      (byType ? [...groupBy(members, (t) => t.type).values()] : [members]).map((some) => ({
        label,
        tensors: some,
        bytes: bytesOf(some),
      })),
    )
    .filter((group) => group.bytes > 0);
  const largest = sortedBy(all, largestFirst);
  const rest = largest.splice(MOST_GROUPS).flatMap((group) => group.tensors);
  const others = rest.length > 0 ? [{ label: "others", tensors: rest, bytes: bytesOf(rest) }] : [];
  return [...sortedBy(largest, order), ...others];
}

/** @param {Group} group */
const largestFirst = (group) => -group.bytes;

/** @param {Group} group */
const inLayerOrder = ({ tensors: [first] }) =>
  first.layer == null ? "" : naturalKey(`${stackOf(first)}.${first.layer}`);

/** A label, broken into lines where it must be; nothing if it can't be whole. @param {string} text @param {Box} box */
function caption(text, { x, y, width, height }) {
  const room = (width - 5) / CHARACTER_WIDTH;
  const lines = text.length <= room ? [text] : text.split(/[._ ]/);
  if (lines.length * LINE_HEIGHT + 3 > height || lines.some((line) => line.length > room)) return [];
  return lines.map((line, i) =>
    svg("text", { class: "on-color", x: x + 4, y: y + (i + 1) * LINE_HEIGHT }, line),
  );
}

/** A group's heading, if there is room for one, and the box that is left for its cells. @param {Group & Box} group */
function frame({ label, x, y, width, height }) {
  const head = height > 2.5 * HEADING_HEIGHT && width > 50 ? HEADING_HEIGHT : 0;
  const gap = Math.min(3, width / 4, height / 4);
  const text = clipped(label, Math.floor((width - 2 * gap) / CHARACTER_WIDTH));
  return {
    heading: head ? [svg("text", { class: "group", x: x + gap, y: y + 14 }, text)] : [],
    inside: { x: x + gap, y: y + gap + head, width: width - 2 * gap, height: height - 2 * gap - head },
  };
}

/** What is outside the layers stands beside them, so that they keep to rows of their own. */
function layOutLayers(/** @type {Group[]} */ groups, /** @type {Box} */ box) {
  const [first, ...layers] = groups;
  if (first.label !== OUTSIDE) return layOut(groups, box);
  const share = first.bytes / groups.reduce((sum, group) => sum + group.bytes, 0);
  const [start, length] = /** @type {["x" | "y", "width" | "height"]} */ (
    box.width > box.height ? ["x", "width"] : ["y", "height"]
  );
  const taken = share * box[length];
  const rest = { ...box, [start]: box[start] + taken, [length]: box[length] - taken };
  return [{ ...first, ...box, [length]: taken }, ...layOut(layers, rest)];
}

/**
 * @param {Bundle[]} tensors
 * @param {string} outer "layer" or "role"
 * @param {(type: string) => string} colorOf
 * @param {number} width
 */
export function treemap(tensors, outer, colorOf, width) {
  const total = bytesOf(tensors);
  const hasStacks = new Set(tensors.map(stackOf)).add("").size > 2;
  /** @param {Tensor} t */
  const layerOf = (t) => (t.layer == null ? OUTSIDE : `${hasStacks ? stackOf(t) : "layer"} ${t.layer}`);
  const roles = groupsOf(tensors, roleOf, largestFirst);
  const ranks = new Map(roles.map(({ label }, rank) => [label, rank]));
  /** The same in every layer, so that layers can be compared by eye. @param {Group} group */
  const inRoleOrder = ({ label }) => ranks.get(label) ?? ranks.size;

  const height = width < 600 ? 720 : 480;
  const whole = { x: -3, y: -3, width: width + 6, height: height + 6 };
  const byLayer = outer === "layer";
  const groups = byLayer
    ? layOutLayers(groupsOf(tensors, layerOf, inLayerOrder), whole)
    : layOut(roles, whole);

  /** @type {SVGElement[]} */
  const drawing = [];
  /** @type {import("./chart.js").Mark[]} */
  const marks = [];
  for (const group of groups) {
    const { heading, inside } = frame(group);
    const cells = groupsOf(
      group.tensors,
      byLayer ? roleOf : layerOf,
      byLayer ? inRoleOrder : inLayerOrder,
      true,
    );
    drawing.push(...heading);
    for (const cell of layOut(cells, inside).filter((c) => c.width * c.height >= 1)) {
      const [{ name, type, layer }] = cell.tensors;
      const count = cell.tensors.reduce((sum, bundle) => sum + bundle.count, 0);
      drawing.push(
        block(cell, colorOf(type), "block parted"),
        ...caption(byLayer ? cell.label : `${layer ?? type}`, cell),
      );
      const tip = () => [
        count > 1 ? `${plural(count, "tensor")}, such as ${name}` : name,
        `${group.label} · ${cell.label}`,
        `${type} · ${size(cell.bytes)} · ${percent(cell.bytes / total)}`,
      ];
      marks.push({ ...cell, tip, tensor: name });
    }
  }
  return picture("Bytes by layer and role", width, height, drawing, marks);
}
