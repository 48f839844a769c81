// What the charts share: axes, and marks that can be explored with a pointer or the keyboard.
import { el, fill, part, svg } from "./dom.js";
import { tensorLink } from "./state.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {Box & {tip: () => string[], tensor?: string}} Mark the first line of a tip is its title */
/** @typedef {{title: string, low: number, high: number, label: (value: number) => string, binary?: boolean}} Axis */

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

/** @param {Box} box @param {string} color */
export const block = ({ x, y, width, height }, color, kind = "block") =>
  svg("rect", {
    class: kind,
    x,
    y,
    width: Math.max(width, 0),
    height: Math.max(height, 0),
    "--color": color,
  });

export function hideTip() {
  part("tooltip").hidden = true;
}

/** @param {string[]} lines @param {DOMRect} near */
function showTip([title, ...lines], near) {
  const tip = part("tooltip");
  fill(
    tip,
    el("strong", "", title),
    lines.filter(Boolean).map((line) => el("div", "", line)),
  );
  tip.hidden = false;
  const left = near.left + near.width / 2 - tip.offsetWidth / 2;
  const above = near.top - tip.offsetHeight - 8;
  tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${above > 8 ? above : Math.min(near.bottom + 8, innerHeight - tip.offsetHeight - 8)}px`;
}

/** The nearest mark that lies wholly that way. @param {Mark[]} marks @param {Mark} from @param {number[]} way */
function neighbour(marks, from, [dx, dy]) {
  let [best, least] = [from, Infinity];
  for (const mark of marks) {
    const x = mark.x + mark.width / 2 - from.x - from.width / 2;
    const y = mark.y + mark.height / 2 - from.y - from.height / 2;
    const along = x * dx + y * dy;
    const cost = along + 3 * Math.abs(x * dy + y * dx);
    if (along > (dx ? from.width : from.height) / 2 && cost < least) [best, least] = [mark, cost];
  }
  return best;
}

/**
 * A picture in which the pointer or the arrow keys pick a mark, and a click or Enter opens its tensor.
 * @param {string} label
 * @param {number} width
 * @param {number} height
 * @param {SVGElement[]} drawing
 * @param {Mark[]} marks
 */
export function picture(label, width, height, drawing, marks) {
  const cursor = svg("rect", { class: "cursor" });
  /** @type {Mark | undefined} */
  let current;
  /** @param {Mark} [mark] */
  const pick = (mark) => {
    current = mark;
    root.classList.toggle("leads", Boolean(mark?.tensor));
    for (const side of /** @type {const} */ (["x", "y", "width", "height"]))
      cursor.setAttribute(side, `${mark?.[side] ?? 0}`);
    if (mark) showTip(mark.tip(), cursor.getBoundingClientRect());
    else hideTip();
  };
  /** @param {PointerEvent} event */
  const point = ({ clientX, clientY }) => {
    const { left, top } = root.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    pick(marks.find((m) => x >= m.x && x < m.x + m.width && y >= m.y && y < m.y + m.height));
  };
  const follow = () => current?.tensor && location.assign(tensorLink(current.tensor));
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const way = ARROWS.get(event.key);
    if (event.key === "Enter") follow();
    if (event.key === "Escape") pick();
    if (!way) return;
    event.preventDefault();
    pick(current ? neighbour(marks, current, way) : marks[0]);
  };
  const listeners = { onpointermove: point, onpointerdown: point, onclick: follow, onkeydown };
  const leave = { onpointerleave: hideTip, onblur: () => pick() };
  const about = { role: "application", "aria-label": `${label}. The arrow keys explore it.`, tabindex: 0 };
  const root = svg("svg", { width, height, ...about, ...listeners, ...leave }, drawing, cursor);
  return root;
}

/** Round values along an axis: about `count`. @param {Axis} axis @param {number} count */
function ticks({ low, high, binary }, count) {
  const rough = (high - low) / Math.max(count, 2);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = binary
    ? 2 ** Math.ceil(Math.log2(rough))
    : decade * ([1, 2, 5].find((times) => times * decade >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Two labelled axes, and where values fall between them. @param {Axis} across @param {Axis} up */
export function axes(across, up, /** @type {number} */ width, /** @type {number} */ height) {
  const [left, right, top, bottom] = [72, width - 16, 10, height - 42];
  /** @param {number} value */
  const x = (value) => left + ((value - across.low) / (across.high - across.low || 1)) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - ((value - up.low) / (up.high - up.low || 1)) * (bottom - top);
  const drawing = [
    ...ticks(up, (bottom - top) / 36).flatMap((value) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { class: "end", x: left - 8, y: y(value) + 4 }, up.label(value)),
    ]),
    ...ticks(across, (right - left) / 60).flatMap((value) => [
      svg("line", { class: "rule", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 5 }),
      svg("text", { class: "middle", x: x(value), y: bottom + 18 }, across.label(value)),
    ]),
    svg("text", { class: "middle title", x: (left + right) / 2, y: height - 5 }, across.title),
    svg(
      "text",
      { class: "middle title", transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` },
      up.title,
    ),
  ];
  return { x, y, left, right, top, bottom, drawing };
}
