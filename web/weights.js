// The size of the weights by layer and role; for a LoRA, of its updates.
import { isReport } from "./api.js";
import { el, fill } from "./dom.js";
import { grouped, percent, real, rounded } from "./format.js";
import { sourceField } from "./library.js";
import { measureCards, nameLink } from "./measures.js";
import { state } from "./state.js";
import { answered } from "./task.js";
import { badge, card, figures, form, table } from "./widgets.js";

/** @param {Stats} stats */
function weightsCards({ tensors, total }) {
  const flagged = tensors.filter((row) => row.suspect || row.not_decoded);
  const headline = figures([
    ["Values", rounded(total.count)],
    ["Std", real(total.std, 3)],
    ["Largest |x|", real(total.max_abs, 3)],
    ["Zeros", percent(total.zeros / (total.count || 1))],
    ["NaN", grouped(total.nan)],
    ["Infinite", grouped(total.inf)],
  ]);
  /** @param {Statistics} row */
  const flag = (row) => (row.suspect ? badge("warning", row.suspect) : `not decoded: ${row.not_decoded}`);
  const cards = measureCards("Weights by layer and role", tensors, {
    measures: { l2: "L2 norm", std: "Std", mean_abs: "Mean |x|", max_abs: "Largest |x|" },
    isUnsound: (row) => row.nan + row.inf > 0,
    remark: (row) => row.suspect ?? row.not_decoded ?? "",
    againstRole: true,
    zero: "zero",
    columns: {
      Tensor: nameLink,
      Type: (row) => row.type,
      ">L2 norm": (row) => real(row.l2),
      ">Std": (row) => real(row.std),
      ">Mean |x|": (row) => real(row.mean_abs),
      ">Largest |x|": (row) => real(row.max_abs),
    },
  });
  return [
    headline,
    flagged.length > 0 && card("Worth a look", null, table(flagged, { Tensor: nameLink, Why: flag }, 8)),
    ...cards,
  ];
}

/** @param {Update[]} updates */
function updatesCards(updates) {
  const hasBase = updates.some((update) => update.relative != null);
  return measureCards("What the LoRA changes, by layer and module", updates, {
    measures: { ...(hasBase && { relative: "Against the base" }), rms: "RMS", l2: "L2 norm" },
    remark: (update) => update.unmeasured ?? "",
    zero: "no update",
    areModules: true,
    columns: {
      Update: (update) => el("code", "", update.name),
      ">Rank": (update) => update.rank,
      ">Scale": (update) => real(update.scale),
      ">L2 norm": (update) => real(update.l2),
      ">RMS": (update) => real(update.rms),
      ...(hasBase && { ">Against the base": (/** @type {Update} */ update) => real(update.relative) }),
    },
  });
}

/** @param {Info} info */
export function weightsView(info) {
  const body = el("div");
  /** @param {Stats} stats */
  const show = (stats) => (stats.updates?.length ? updatesCards(stats.updates) : weightsCards(stats));
  const draw = () => fill(body, answered("stats", { roles: "true", against: state().base }, show));
  draw();
  const asksForBase = info.kind === "adapter" && !isReport;
  return [
    asksForBase &&
      form("Measure", draw, ...sourceField("base", "Base model, to measure the updates against")),
    body,
  ];
}
