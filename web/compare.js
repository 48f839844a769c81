// What differs between this model and another.
import { isReport } from "./api.js";
import { el, fill } from "./dom.js";
import { clipped, grouped, literal, real } from "./format.js";
import { sourceField } from "./library.js";
import { measureCards, nameLink } from "./measures.js";
import { state } from "./state.js";
import { answered } from "./task.js";
import { aside, card, form, notice, table } from "./widgets.js";

/** @param {unknown} value */
const settingView = (value) =>
  value == null ? el("span", "dim", "absent") : el("code", "", clipped(literal(value), 300));

/** @param {string} title @param {string[]} names */
const namesCard = (title, names) =>
  names.length > 0 &&
  card(
    `${title}: ${grouped(names.length)}`,
    null,
    table(names, { Tensor: (name) => el("code", "", name) }, 10),
  );

/** @param {Commands["diff"]} diff */
function differences({ other, summary, differs, tensors, settings, ...names }) {
  const grid = measureCards("Change by layer and role", tensors, {
    measures: { relative: "Relative error", rmse: "RMSE", max_abs: "Largest change" },
    remark: (pair) => pair.note ?? pair.status,
    isUnsound: (pair) => Boolean(pair.non_finite),
    zero: "identical",
    columns: {
      Tensor: nameLink,
      Status: (pair) => pair.note ?? pair.status,
      Type: (pair) =>
        pair.type_a === pair.type_b ? pair.type_a : `${pair.type_a}\u00a0→\u00a0${pair.type_b}`,
      ">Relative error": (pair) => real(pair.relative, 3),
      ">RMSE": (pair) => real(pair.rmse, 3),
      ">Largest change": (pair) => real(pair.max_abs, 3),
      ">Cosine": (pair) => real(pair.cosine, 6),
    },
  });
  /** @type {Record<string, (setting: typeof settings[number]) => HTMLElement>} */
  const sides = {
    Key: ({ key }) => el("code", "", key),
    "This model": ({ a }) => settingView(a),
    "The other": ({ b }) => settingView(b),
  };
  return [
    notice(differs ? "note" : "good", isReport ? `Against ${other}: ${summary}` : summary),
    ...(tensors.length > 0 ? grid : []),
    settings.length > 0 && card("Settings that differ", null, table(settings, sides)),
    namesCard("Only in this model", names.only_in_a),
    namesCard("Only in the other", names.only_in_b),
    namesCard("Not comparable, in this model", names.unpaired_a),
    namesCard("Not comparable, in the other", names.unpaired_b),
  ];
}

export function compareView() {
  const body = el("div");
  const draw = () => {
    const { other, headers } = state();
    const invitation =
      "Name a second model: its base, a quantization or a conversion. Tensors are paired across formats.";
    fill(body, other || isReport ? answered("diff", { other, headers }, differences) : aside(invitation));
  };
  draw();
  const depths = [
    el("option", { value: "" }, "Values"),
    el("option", { value: "true", selected: Boolean(state().headers) }, "Headers only"),
  ];
  const depth = el("label", "", "Read", el("select", { name: "headers" }, depths));
  return [!isReport && form("Compare", draw, ...sourceField("other", "Compare with"), depth), body];
}
