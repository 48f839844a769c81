// One tensor: its statistics, its histogram and a heat map.
import { ask, model } from "./api.js";
import { axes, block, picture } from "./chart.js";
import { colorAt, colorBar, DIVERGING, extent, NOT_FINITE, SEQUENTIAL, swatch } from "./colors.js";
import { el, fill, responsive, svg } from "./dom.js";
import { grouped, percent, plural, real, rounded, shape, size } from "./format.js";
import { answered, task } from "./task.js";
import { aside, button, card, choice, facts, notice } from "./widgets.js";

/** @typedef {import("./chart.js").Mark} Mark */

/** A glob that matches only this text. @param {string} text */
const exactly = (text) => text.replace(/[\\*?[]/g, "\\$&");

/**
 * The statistics of a tensor; or, if it is a part of a packed weight, of that weight.
 * @param {string} name
 * @param {import("./api.js").Watcher} watcher
 */
async function measure(name, watcher) {
  /** @param {string} match */
  const matching = async (match) =>
    (await ask("stats", { ...model(), match, histogram: "true" }, watcher)).data.tensors;
  const own = (await matching(exactly(name))).find((row) => row.name === name);
  if (own) return own;
  const module = name.replace(/\.(weight.*|[^.]*)$/, "");
  const near = (await matching(`${exactly(module)}*`)).filter((row) => row.name.startsWith(module));
  return near.find((row) => row.name === `${module}.weight`) ?? near.find((row) => name.startsWith(row.name));
}

/** @param {Required<Statistics>} row @param {number} width */
function histogram({ bins, bin_start: start, bin_width: step, count }, width) {
  const height = 180;
  const { x, y, top, bottom, drawing } = axes(
    { title: "value", low: start, high: start + bins.length * step, label: (value) => real(value, 3) },
    {
      title: "count (log scale)",
      low: 0,
      high: Math.max(Math.log10(Math.max(...bins)) + 1, 3),
      label: (power) => (power >= 1 && Number.isInteger(power) ? rounded(10 ** (power - 1)) : ""),
    },
    width,
    height,
  );
  /** @type {Mark[]} */
  const marks = bins.map((inBin, i) => {
    const [low, high] = [start + i * step, start + (i + 1) * step];
    const span = { x: x(low), width: x(high) - x(low) };
    const barTop = inBin > 0 ? y(Math.log10(inBin) + 1) : bottom;
    drawing.push(block({ ...span, y: barTop, height: bottom - barTop }, "var(--category-0)", "block parted"));
    const tip = () => [
      `${real(low)} to ${real(high)}`,
      `${plural(inBin, "value")} · ${percent(inBin / count)}`,
    ];
    return { ...span, y: top, height: bottom - top, tip };
  });
  return picture("Histogram", width, height, drawing, marks);
}

/** @param {Commands["dump"]} dump @param {"rms" | "mean" | "max_abs"} measured @param {number} room */
function heatMap({ pool, shape: dimensions }, measured, room) {
  const values = pool[measured].map(Number);
  const [least, most] = extent(values);
  const reach = Math.max(-least, most);
  const [low, high, stops] = measured === "mean" ? [-reach, reach, DIVERGING] : [least, most, SEQUENTIAL];
  const columns = dimensions.at(-1) ?? 1;
  const rows = dimensions.slice(0, -1).reduce((product, side) => product * side, 1);
  const [left, tall] = [20, Math.min(pool.rows * 36, 230)];
  const [width, height] = [(room - left) / pool.columns, tall / pool.rows];
  /** @param {number} index @param {number} cells @param {number} length */
  const span = (index, cells, length) =>
    [...new Set([Math.ceil((index * length) / cells), Math.ceil(((index + 1) * length) / cells) - 1])].join(
      "–",
    );

  const marks = values.map((value, i) => {
    const [row, column] = [Math.floor(i / pool.columns), i % pool.columns];
    const tip = () => [
      `rows ${span(row, pool.rows, rows)}, columns ${span(column, pool.columns, columns)}`,
      `${measured} ${real(value)}`,
      pool.non_finite[i] > 0 ? `${grouped(pool.non_finite[i])} NaN or infinite` : "",
    ];
    return { x: left + column * width, y: row * height, width, height, tip };
  });
  /** @param {number} i */
  const color = (i) =>
    pool.non_finite[i] > 0 ? NOT_FINITE : colorAt(stops, high > low ? (values[i] - low) / (high - low) : 0.5);
  const drawing = [
    ...marks.map((mark, i) => block(mark, color(i))),
    svg("text", { class: "middle title", x: (left + room) / 2, y: tall + 16 }, plural(columns, "column")),
    svg(
      "text",
      { class: "middle title", transform: `translate(11 ${tall / 2}) rotate(-90)` },
      rows > 1 && plural(rows, "row"),
    ),
  ];
  const bar = colorBar(
    measured,
    stops,
    [low, high].map((value) => real(value, 3)),
  );
  const unsound = pool.non_finite.some(Boolean) && swatch(NOT_FINITE, "NaN or infinity");
  return [picture("Heat map", room, tall + 22, drawing, marks), el("div", "legend", bar, unsound)];
}

/** @param {string} tensor */
function heatMapSection(tensor) {
  const body = el("div");
  /** @param {Commands["dump"]} dump */
  const show = (dump) => responsive((room) => heatMap(dump, /** @type {"rms"} */ (measured.chosen()), room));
  const draw = () => fill(body, answered("dump", { tensor, pool: "48x64" }, show));
  const measured = choice(
    "pool",
    "Measure of each cell",
    { rms: "RMS", max_abs: "Largest", mean: "Mean" },
    draw,
  );
  draw();
  return [el("header", "", el("h3", "", "Heat map"), measured.element), body];
}

/** @param {string} name @param {Statistics | undefined} row */
function valuesView(name, row) {
  if (!row) return aside("Its values are not measured by themselves.");
  if (row.not_decoded) return notice("note", `Not decoded: ${row.not_decoded}`);
  const measures = facts(
    [
      ["Mean", real(row.mean)],
      ["Std", real(row.std)],
      ["Min", real(row.min)],
      ["Max", real(row.max)],
      ["L2 norm", real(row.l2)],
      ["Mean |x|", real(row.mean_abs)],
      ["Zeros", rounded(row.zeros)],
      ["NaN, ∞", `${rounded(row.nan)}, ${rounded(row.inf)}`],
    ],
    "measures",
  );
  const binned = /** @type {Required<Statistics>} */ (row);
  return [
    row.name !== name && aside(`These are the values of ${row.name}, decoded from ${row.type}.`),
    row.suspect && notice("warning", `Suspect: ${row.suspect}`),
    measures,
    ...(row.bins?.length ? [el("h3", "", "Histogram"), responsive((width) => histogram(binned, width))] : []),
    ...(row.count > 0 ? heatMapSection(row.name) : []),
  ];
}

/** @param {string} name @param {Tensor | undefined} stored @param {() => void} close */
export function tensorCard(name, stored, close) {
  const place =
    stored &&
    aside(
      `${stored.type} · ${shape(stored.shape)} · ${size(stored.bytes)} at byte ${grouped(stored.offset)} of ${stored.file}`,
      stored.alias_of && `, the same bytes as ${stored.alias_of}`,
    );
  const values = task(async (watcher) => valuesView(name, await measure(name, watcher)));
  return card(name, button("Close", close), place, values);
}
