// Finding a model: those named at start, those in this machine's stores, and the files of a repository.
import { ask } from "./api.js";
import { el, fill } from "./dom.js";
import { verdictBadge } from "./findings.js";
import { rounded, size } from "./format.js";
import { link, state } from "./state.js";
import { task } from "./task.js";
import { aside, card, field, table } from "./widgets.js";

/** @typedef {import("./state.js").State} State */

/** For extras, whose absence needs no explaining. @param {State} parameters */
const quietScan = (parameters) =>
  ask("scan", { ...parameters, list: "true" }, {}).then(
    ({ data }) => data.models,
    () => [],
  );

/** The sources that were named on the command line. */
export const namedSources = () =>
  ask("session", {}, {}).then(
    ({ data }) => data.named,
    () => [],
  );

/** @param {Found[]} models @param {State} [place] where they were found */
function modelTable(models, place) {
  /** @param {Found} found */
  const href = ({ source }) => link({ source, from: place?.source, revision: place?.revision });
  /** @type {Record<string, (found: Found) => import("./dom.js").Child>} */
  const columns = {
    Model: (found) => el("a", { class: "name", href: href(found) }, found.name || found.source),
    Check: (found) => found.verdict && verdictBadge(found.verdict),
    Architecture: (found) => found.architecture,
    Type: (found) => found.quantization,
    ">Parameters": (found) => found.parameters != null && rounded(found.parameters),
    ">Size": (found) => found.bytes != null && size(found.bytes),
  };
  const filled = Object.entries(columns).filter(([, cell]) => models.some(cell));
  return el("div", "models", table(models, Object.fromEntries(filled), 50));
}

/** @param {State} place */
const scanned = (place) =>
  task(async (watcher) => {
    const { models } = (await ask("scan", place, watcher)).data;
    return models.length > 0 ? modelTable(models, place) : aside("No models were found.");
  });

export function library() {
  const named = task(async () => {
    const sources = await namedSources();
    const files = sources.filter(({ folder }) => !folder);
    /** @param {{source: string}} file */
    const open = ({ source }) => el("a", { class: "name", href: link({ source }) }, source);
    return [
      files.length > 0 && card("Named at start", null, table(files, { Model: open }, 50)),
      ...sources
        .filter(({ folder }) => folder)
        .map(({ source }) => card(`In ${source}`, null, scanned({ source }))),
    ];
  });
  const welcome = el(
    "div",
    "welcome",
    el("h1", "", "Look inside a checkpoint"),
    aside(
      "What it is, whether it is sound, what is in its weights and whether it fits. Choose a model, or name one on the Hub above: only its headers are fetched.",
    ),
  );
  return [welcome, named, card("In the Hub cache, Ollama and LM Studio", null, scanned({}))];
}

/** The models in a source that did not open as one, such as a repository of quantizations. */
export async function choicesIn(/** @type {string} */ why) {
  const { source, revision } = state();
  const models = await quietScan({ source, revision });
  return (
    models.length > 1 && card("Choose a model", null, modelTable(models, { source, revision }), aside(why))
  );
}

/** The Hub repository that a model was read from, at the revision that its source names. @param {Info} info */
function repositoryOf({ location, source }) {
  const repository = /((?:datasets\/|spaces\/)?[^/]+\/[^/]+)\/tree\/[0-9a-f]{40}/.exec(location)?.[1];
  const revision = /(?:@|\/(?:blob|tree|resolve)\/)((?:refs\/\w+\/)?[^/:]+)/.exec(source)?.[1];
  return repository && `hf://${repository}${revision ? `@${revision}` : ""}`;
}

/** The other models of the repository or folder that this one came from. @param {Info} info */
export function filePicker(info) {
  const { source, revision, from: given } = state();
  const from = given ?? repositoryOf(info);
  const holder = el("div", "picker");
  /** @param {Found[]} models */
  const show = (models) => {
    const isListed = models.some((found) => found.source === source);
    const options = models.map((found) =>
      el(
        "option",
        { value: found.source, selected: found.source === source },
        found.name,
        found.bytes != null && ` · ${size(found.bytes)}`,
      ),
    );
    const onchange = () =>
      location.assign(link({ source: select.value, revision, from, view: state().view }));
    const prompt = !isListed && el("option", { selected: true, disabled: true }, "Other files here");
    const select = el("select", { "aria-label": "File", onchange }, prompt, options);
    fill(holder, models.length > 1 && select);
  };
  if (from) quietScan({ source: from, revision }).then(show);
  return holder;
}

/** A field for a second model, which suggests those at hand. @param {string} name @param {string} label */
export function sourceField(name, label) {
  const suggestions = el("datalist", { id: `${name}-sources` });
  const suggest = async () => {
    const named = await namedSources();
    const places = [...named.filter(({ folder }) => folder), { source: state().from }, {}];
    const found = await Promise.all(
      places.map((place) => quietScan({ source: "source" in place ? place.source : null })),
    );
    const sources = new Set([...named, ...found.flat()].map(({ source }) => source));
    fill(
      suggestions,
      [...sources].map((value) => el("option", { value })),
    );
  };
  const input = field(name, label, "org/repo, or a model of this machine", suggestions.id);
  input.addEventListener("focusin", suggest, { once: true });
  return [input, suggestions];
}
