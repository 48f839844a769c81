// Where the bytes are: a box for each layer, holding a box for each role, or the other way round.
import { block, picture } from "./chart.js";
import { svg } from "./dom.js";
import { clipped, percent, plural, size } from "./format.js";
import { bytesOf, groupBy, naturalKey, roleOf, sortedBy, stackOf } from "./places.js";
import { tensorLink } from "./state.js";

/** @typedef {import("./chart.js").Box} Box */
/** @typedef {{label: string, tensors: Tensor[], bytes: number}} Group */

const MOST_GROUPS = 200;
const LABEL_HEIGHT = 16;
const CHARACTER_WIDTH = 6.4;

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
 * @param {Tensor[]} tensors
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

/** The text, if there is room for enough of it. @param {string} text @param {Box} box @param {string} kind */
function caption(text, { x, y, width, height }, kind) {
  const room = Math.floor((width - 6) / CHARACTER_WIDTH);
  if (height < LABEL_HEIGHT || room < Math.min(text.length, 7)) return [];
  return [svg("text", { class: kind, x: x + 4, y: y + 12 }, clipped(text, room))];
}

/**
 * @param {Tensor[]} tensors
 * @param {string} outer "layer" or "role"
 * @param {(type: string) => string} colorOf
 * @param {number} width
 */
export function treemap(tensors, outer, colorOf, width) {
  const total = bytesOf(tensors);
  const stacks = groupBy(tensors, stackOf);
  stacks.delete("");
  /** @param {Tensor} t */
  const layerOf = (t) =>
    t.layer == null ? "outside the layers" : `${stacks.size > 1 ? stackOf(t) : "layer"} ${t.layer}`;
  const byLayer = outer === "layer";
  const groups = byLayer ? groupsOf(tensors, layerOf, inLayerOrder) : groupsOf(tensors, roleOf, largestFirst);
  const height = width < 600 ? 560 : 480;

  /** @type {SVGElement[]} */
  const drawing = [];
  /** @type {import("./chart.js").Mark[]} */
  const marks = [];
  for (const group of layOut(groups, { x: -2, y: -2, width: width + 4, height: height + 4 })) {
    const head = group.height > 2.5 * LABEL_HEIGHT && group.width > 50 ? LABEL_HEIGHT : 0;
    const gap = Math.min(2, group.width / 4, group.height / 4);
    const inside = {
      x: group.x + gap,
      y: group.y + gap + head,
      width: group.width - 2 * gap,
      height: group.height - 2 * gap - head,
    };
    if (head) drawing.push(...caption(group.label, { ...group, x: group.x - 1, y: group.y + 2 }, "group"));
    const cells = groupsOf(
      group.tensors,
      byLayer ? roleOf : layerOf,
      byLayer ? largestFirst : inLayerOrder,
      true,
    );
    for (const cell of layOut(cells, inside).filter((c) => c.width * c.height >= 1)) {
      const [{ name, type }, another] = cell.tensors;
      drawing.push(block(cell, colorOf(type), "block parted"), ...caption(cell.label, cell, "on-color"));
      const tip = () => [
        another ? `${plural(cell.tensors.length, "tensor")}, such as ${name}` : name,
        `${group.label} · ${cell.label}`,
        `${type} · ${size(cell.bytes)} · ${percent(cell.bytes / total)}`,
      ];
      marks.push({ ...cell, tip, href: tensorLink(name) });
    }
  }
  return picture("Bytes by layer and role", width, height, drawing, marks);
}
