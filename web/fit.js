// Memory against context, and whether it is within a budget.
import { isReport } from "./api.js";
import { axes, picture } from "./chart.js";
import { swatch } from "./colors.js";
import { el, fill, responsive, svg } from "./dom.js";
import { grouped, plural, size, tokens } from "./format.js";
import { state } from "./state.js";
import { answered } from "./task.js";
import { card, copyButton, field, figures, form, notice, table } from "./widgets.js";

const COLORS = { weights: "var(--category-0)", working: "var(--category-7)", cache: "var(--category-1)" };

/** @param {Count} bytes */
const sizeOrUnknown = (bytes) => (bytes == null ? "unknown" : size(bytes));

/** @typedef {{context: number, working_bytes: number, total_bytes: number}} Point */

/** @param {Fit} fit @param {Point[]} curve @param {number} width */
function chart({ context, total_bytes, memory_bytes: budget, weights_bytes }, curve, width) {
  const [height, last] = [360, curve[curve.length - 1]];
  const { x, y, left, right, top, bottom, drawing } = axes(
    { title: "context (tokens)", low: 0, high: last.context, label: tokens, binary: true },
    {
      title: "memory",
      low: 0,
      high: 1.12 * Math.max(last.total_bytes, budget ?? 0),
      label: size,
      binary: true,
    },
    width,
    height,
  );
  /** @param {string} color @param {(point: Point) => number} upTo */
  const area = (color, upTo) => {
    const edge = curve.map((point) => `${x(point.context)},${y(upTo(point))}`);
    return svg("polygon", {
      class: "area",
      "--color": color,
      points: `${left},${bottom} ${edge.join(" ")} ${right},${bottom}`,
    });
  };
  drawing.push(
    area(COLORS.cache, (point) => point.total_bytes),
    area(COLORS.working, (point) => Number(weights_bytes) + point.working_bytes),
    area(COLORS.weights, () => Number(weights_bytes)),
  );
  if (budget != null)
    drawing.push(
      svg("line", { class: "budget", x1: left, x2: right, y1: y(budget), y2: y(budget) }),
      svg("text", { class: "callout", x: left + 8, y: y(budget) - 7 }, `budget ${size(budget)}`),
    );
  if (context != null && total_bytes != null)
    drawing.push(svg("circle", { class: "point", cx: x(context), cy: y(total_bytes), r: 5 }));

  const marks = curve.map((point, i) => {
    const [from, to] = [curve[i - 1], curve[i + 1]].map((next = point) =>
      x((point.context + next.context) / 2),
    );
    const tip = () => [plural(point.context, "token"), `${size(point.total_bytes)} in all`];
    return { x: from, y: top, width: to - from, height: bottom - top, tip };
  });
  return picture("Memory against context", width, height, drawing, marks);
}

/** @param {Fit} fit */
function chartCard(fit) {
  const curve = fit.curve.flatMap(({ context, working_bytes, total_bytes }) =>
    working_bytes == null || total_bytes == null ? [] : [{ context, working_bytes, total_bytes }],
  );
  const legend = [
    swatch(COLORS.weights, "weights"),
    swatch(COLORS.working, "working memory, an estimate"),
    swatch(COLORS.cache, `cache, in ${fit.cache_type}`),
  ];
  return (
    curve.length > 1 &&
    card(
      "Memory by context",
      null,
      responsive((width) => chart(fit, curve, width)),
      el("div", "legend", legend),
    )
  );
}

/** @param {Fit} fit @param {number} budget */
function verdict({ fits, longest_context: longest }, budget) {
  if (fits == null) return notice("warning", `Whether it fits in ${size(budget)} can't be told.`);
  const reach =
    longest === 0
      ? " No context is short enough."
      : longest
        ? ` The longest context that fits is ${plural(longest, "token")}.`
        : "";
  return notice(fits ? "good" : "error", `${fits ? "Fits" : "Does not fit"} in ${size(budget)}.${reach}`);
}

/** @param {Required<Fit>["llama_cpp"]} offload */
const offloadCard = ({ flags, layers, gpu_layers, gpu_bytes, cpu_bytes }) =>
  card(
    "For llama.cpp, on a GPU of that size",
    copyButton(() => flags),
    el("pre", "", flags),
    el(
      "p",
      "aside",
      `${gpu_layers} of ${plural(layers, "layer")} on the GPU (${sizeOrUnknown(gpu_bytes)}), and ${sizeOrUnknown(cpu_bytes)} in main memory.`,
    ),
  );

/** @param {Fit} fit */
const fitCards = (fit) => [
  fit.memory_bytes != null && verdict(fit, fit.memory_bytes),
  ...fit.unknown.map((sentence) => notice("warning", sentence)),
  figures([
    ["Context", fit.context != null && grouped(fit.context)],
    ["Weights", sizeOrUnknown(fit.weights_bytes)],
    ["Cache", sizeOrUnknown(fit.cache_bytes)],
    ["Working, an estimate", sizeOrUnknown(fit.working_bytes)],
    ["Total", sizeOrUnknown(fit.total_bytes)],
  ]),
  chartCard(fit),
  fit.llama_cpp && offloadCard(fit.llama_cpp),
  fit.cache.length > 1 &&
    card(
      "The cache, by kind of layer",
      null,
      table(fit.cache, {
        Kind: (group) => group.kind,
        ">Layers": (group) => group.layers,
        ">Tokens": (group) => group.tokens != null && grouped(group.tokens),
        ">Size": (group) => sizeOrUnknown(group.bytes),
      }),
    ),
];

export function fitView() {
  const fields = {
    memory: ["Memory budget", "such as 24GiB"],
    context: ["Context", "as trained"],
    "cache-type": ["Cache type", "f16"],
    parallel: ["Sequences", "1"],
    working: ["Working memory", "estimated"],
  };
  const body = el("div");
  const draw = () =>
    fill(
      body,
      answered("fit", Object.fromEntries(Object.keys(fields).map((name) => [name, state()[name]])), fitCards),
    );
  draw();
  const inputs = Object.entries(fields).map(([name, [label, placeholder]]) =>
    field(name, label, placeholder),
  );
  const doubt = answered(
    "check",
    {},
    (check) =>
      check.verdict === "broken" &&
      notice("warning", "Check finds errors in this model, so the settings behind these sizes may be wrong."),
  );
  return [!isReport && form("Update", draw, ...inputs), doubt, body];
}
