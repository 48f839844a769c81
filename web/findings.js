// What `check` found.
import { isReport } from "./api.js";
import { el, fill } from "./dom.js";
import { grouped, literal, plural } from "./format.js";
import { tensorLink } from "./state.js";
import { answered } from "./task.js";
import { aside, badge, button, card, copyButton, paged } from "./widgets.js";

/** @typedef {import("./state.js").State} State */

/** @type {Record<string, [Tone, string]>} */
const VERDICTS = {
  sound: ["good", "No faults found"],
  unverified: ["note", "Not verified"],
  suspect: ["warning", "Has warnings"],
  unreadable: ["error", "Unreadable"],
  broken: ["error", "Has errors"],
};

/** @param {string} verdict */
export const verdictBadge = (verdict) => badge(...(VERDICTS[verdict] ?? ["note", verdict]));

/** @param {string[]} names */
function touched(names) {
  const list = paged(names, 12, (page) => page.map((name) => el("a", { href: tensorLink(name) }, name)));
  return el("details", "touched", el("summary", "", plural(names.length, "tensor")), list);
}

/** @param {Finding} finding @param {(set: string) => void} tryFix */
function findingView({ severity, rule, message, component, details, fixes, tensors }, tryFix) {
  const fixViews = fixes.map(({ key, value, command }, index) => {
    const set = `${key}=${literal(value)}`;
    const actions = [
      !isReport && button("Try it", () => tryFix(set)),
      copyButton(() => command, "Copy command"),
    ];
    return el(
      "div",
      "fix",
      el("b", "", index === 0 ? "Fix" : "Or"),
      el("code", "", `${key} = ${literal(value)}`),
      actions,
    );
  });
  const lines = details.map(({ label, text }) =>
    el("div", "detail", el("span", "dim", label), el("code", "", text)),
  );
  return el(
    "article",
    `finding ${severity}`,
    el("h3", "", badge(severity, severity), el("code", "dim", rule)),
    el("p", "", component && `In ${component}: `, message),
    lines,
    fixViews,
    tensors.length > 0 && touched(tensors),
  );
}

/** @param {Check["coverage"]} coverage */
const coverageView = ({ checked, total, rules, skipped, deep }) =>
  aside(
    `${grouped(checked)} of ${plural(total, "shape")} checked${rules ? ` by ${rules}` : ""}. `,
    skipped.map((sentence) => `${sentence} `),
    deep ? "Values read." : "Values not read.",
  );

export function findingsCard() {
  const [tools, body] = [el("div", "tools"), el("div", "check")];
  /** @param {State} asked */
  const run = (asked) => {
    /** @param {Check} check */
    const show = ({ findings, verdict, coverage }) => {
      const canDeepen = !isReport && !coverage.deep;
      fill(tools, canDeepen && button("Read the values too", () => run({ ...asked, deep: "true" })));
      const trial = [el("code", "", asked.set), " No file is changed. ", button("Undo", () => run({}))];
      return [
        asked.set && el("p", "trial", "Trying ", trial),
        el("div", "verdict", verdictBadge(verdict), coverageView(coverage)),
        paged(findings, 10, (page) => page.map((finding) => findingView(finding, (set) => run({ set })))),
      ];
    };
    fill(body, answered("check", asked, show));
  };
  run({});
  return card("Check", tools, body);
}
