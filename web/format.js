// Numbers, worded as the command line words them.

const GROUPED = new Intl.NumberFormat("en-US");

/** @param {number} count */
export const grouped = (count) => GROUPED.format(count);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
  let power = 0;
  while (value >= base ** (power + 1) && power < units.length - 1) power++;
  return `${Number((value / base ** power).toPrecision(power === 0 || value / base ** power >= 100 ? 4 : 3))}${units[power]}`;
}

/** @param {number} bytes */
export const size = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);

/** 134.5M. @param {number} count */
export const rounded = (count) => scaled(count, 1000, ["", "K", "M", "B", "T"]);

/** 32k, for 32,768. @param {number} count */
export const tokens = (count) => scaled(count, 1024, ["", "k", "M"]);

/** @param {Real | undefined} value */
export function real(value, digits = 4) {
  if (typeof value !== "number") return value ?? "–";
  const short = Number(value.toPrecision(digits));
  return short !== 0 && (Math.abs(short) < 1e-4 || Math.abs(short) >= 1e7)
    ? short.toExponential()
    : `${short}`;
}

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

/** @param {number[]} dimensions */
export const shape = (dimensions) => dimensions.join(" × ") || "scalar";

/** The start of a text that may be megabytes long. @param {string} text @param {number} most */
export const clipped = (text, most) =>
  text.length > most ? `${text.slice(0, Math.max(most - 1, 0))}…` : text;

/** Any value of a file's metadata, on one line. @param {unknown} value */
export const literal = (value) =>
  typeof value === "bigint"
    ? `${value}`
    : (JSON.stringify(value, (_, member) => (typeof member === "bigint" ? `${member}` : member)) ?? "–");
