// Colours that stay apart under every common kind of colour blindness.
import { el } from "./dom.js";

const CATEGORIES = 7; // --category-0 and on, in page.css; then grey

/** The colour of each element type, the largest share first. @param {string[]} types */
export function typeColors(types) {
  const ranks = new Map([...new Set(types)].map((type, rank) => [type, rank]));
  return (/** @type {string} */ type) =>
    `var(--category-${Math.min(ranks.get(type) ?? CATEGORIES, CATEGORIES)})`;
}

/** @param {string} color @param {import("./dom.js").Child[]} label */
export const swatch = (color, ...label) => el("span", { class: "swatch", "--color": color }, label);

/** From low to high, rising steadily in lightness: stops of viridis. */
export const SEQUENTIAL = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];

/** From below the usual to above it. The middle follows the theme, so that the usual recedes. */
export const DIVERGING = ["var(--below)", "var(--usual)", "var(--above)"];

export const NOT_FINITE = "#ff2e88";

/** @param {string[]} stops @param {number} position from 0 to 1 */
export function colorAt(stops, position) {
  const along = Math.min(Math.max(position || 0, 0), 1) * (stops.length - 1);
  const low = Math.min(Math.floor(along), stops.length - 2);
  return `color-mix(in oklab, ${stops[low]}, ${stops[low + 1]} ${Math.round(100 * (along - low))}%)`;
}

/** @param {string} title @param {string[]} stops @param {string[]} labels evenly spaced along it */
export function colorBar(title, stops, labels) {
  const ramp = el("div", { class: "ramp", "--stops": stops.join(",") });
  const ticks = el(
    "div",
    "ticks",
    labels.map((label) => el("span", "", label)),
  );
  return el("div", "color-bar", el("span", "", title), el("div", "", ramp, ticks));
}

/** @param {number[]} values @returns {[number, number]} of the finite ones */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values.filter(Number.isFinite))
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 0];
}
