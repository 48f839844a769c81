// The frame of the page: the bar at the top, the model's heading, and the view that the address asks for.
import { ask, isReport, model, savedAnswers, startVisit } from "./api.js";
import { hideTip } from "./chart.js";
import { compareView } from "./compare.js";
import { el, fill, part } from "./dom.js";
import { findingsCard } from "./findings.js";
import { fitView } from "./fit.js";
import { choicesIn, filePicker, library, namedSources } from "./library.js";
import { metadataView } from "./metadata.js";
import { overview } from "./overview.js";
import { rawView } from "./raw.js";
import { link, query, state, viewLink } from "./state.js";
import { task } from "./task.js";
import { tensorsView } from "./tensors.js";
import { weightsView } from "./weights.js";
import { button } from "./widgets.js";

/** @type {{name: string, command: string, show: (info: Info) => import("./dom.js").Child | import("./dom.js").Child[]}[]} */
const VIEWS = [
  { name: "Overview", command: "info", show: overview },
  { name: "Tensors", command: "tensors", show: tensorsView },
  { name: "Metadata", command: "meta", show: metadataView },
  { name: "Weights", command: "stats", show: weightsView },
  { name: "Compare", command: "diff", show: compareView },
  { name: "Fit", command: "fit", show: fitView },
  { name: "Raw", command: "info", show: rawView },
].filter(({ command }) => !isReport || savedAnswers(command).length > 0);

const sourceBox = el("input", {
  "aria-label": "Source",
  placeholder: "org/repo, a Hub address, ollama://name, or a path named at start",
  spellcheck: "false",
  autocapitalize: "off",
  required: true,
});
const revisionBox = el("input", { "aria-label": "Revision", placeholder: "revision", spellcheck: "false" });

/** The model that the heading is of. @type {string | undefined} */
let shown;

/** @param {Event} event */
function inspect(event) {
  event.preventDefault();
  shown = undefined; // asking again reads it again
  history.pushState(null, "", link({ source: sourceBox.value.trim(), revision: revisionBox.value.trim() }));
  render();
}

/** The theme that the user chose for this tab, if any. @param {string} [choice] */
function keptTheme(choice) {
  try {
    if (choice) sessionStorage.setItem("theme", choice);
    return sessionStorage.getItem("theme") ?? "";
  } catch {
    return choice ?? ""; // a viewer that sandboxes a report gives it no storage
  }
}

function themeButton() {
  const { dataset } = document.documentElement;
  dataset.theme = keptTheme();
  const self = button("", () => {
    const isDark = dataset.theme
      ? dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = keptTheme(isDark ? "light" : "dark");
  });
  return Object.assign(self, { className: "theme", ariaLabel: "Switch between light and dark" });
}

function drawBar() {
  const icon = el("img", { src: document.querySelector("link[rel=icon]")?.getAttribute("href"), alt: "" });
  const brand = el("a", { class: "brand", href: link({ view: isReport ? null : "library" }) }, icon, "assay");
  const box = isReport
    ? el("span", "dim", "report")
    : el(
        "form",
        { onsubmit: inspect, role: "search" },
        sourceBox,
        revisionBox,
        el("button", "primary", "Inspect"),
      );
  fill(part("bar"), brand, box, themeButton());
}

/** @param {Info} info */
function drawHeading(info) {
  const kinds = [
    info.architecture,
    info.format,
    info.file_type ?? info.dtype,
    info.kind !== "model" && info.kind,
  ];
  const title = info.name || info.source;
  const chips = kinds.map((kind) => kind && el("span", "chip", kind));
  const tabs = VIEWS.map(({ name }) => el("a", { "data-view": name.toLowerCase() }, name));
  fill(
    part("heading"),
    el("div", "title", el("h1", "", title), chips, !isReport && filePicker(info)),
    el("nav", { "aria-label": "Views" }, tabs),
  );
  document.title = `${title} · assay`;
}

/** @param {import("./api.js").Watcher} watcher */
async function modelView(watcher) {
  const { data: info } = await ask("info", model(), watcher);
  if (!part("heading").hasChildNodes()) drawHeading(info);
  const view = VIEWS.find(({ name }) => name.toLowerCase() === state().view) ?? VIEWS[0];
  for (const tab of part("heading").querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.textContent === view.name ? "page" : null;
    // Made when it is needed, since views add to the address as they are used.
    const aim = () => tab.setAttribute("href", viewLink(`${tab.getAttribute("data-view")}`));
    Object.assign(tab, { onpointerdown: aim, onfocus: aim, onclick: aim });
    aim();
  }
  return view.show(info);
}

/** What does not open as a model may hold several, or be one that `check` has more to say about. */
async function offerMore(/** @type {HTMLElement} */ place, /** @type {string} */ message) {
  const choices = await choicesIn(message);
  if (choices) fill(place, choices);
  else if (await ask("check", model(), {}).catch(() => false)) place.append(findingsCard());
}

function render() {
  const { source, revision } = state();
  if (shown !== query(model())) {
    shown = query(model());
    startVisit();
    fill(part("heading"));
    document.title = "assay";
    sourceBox.value = source ?? "";
    revisionBox.value = revision ?? "";
  }
  hideTip();
  fill(part("view"), source || isReport ? task(modelView, offerMore) : library());
}

drawBar();
addEventListener("hashchange", render);
addEventListener("scroll", hideTip, true);
if (!isReport && !location.hash) {
  const named = await namedSources();
  if (named.length === 1) history.replaceState(null, "", link({ source: named[0].source }));
}
render();
