// The first view of a model: what it is, whether it is sound, and where its bytes are.
import { swatch, typeColors } from "./colors.js";
import { el, fill, responsive } from "./dom.js";
import { findingsCard } from "./findings.js";
import { grouped, percent, plural, rounded, size } from "./format.js";
import { storedTypes } from "./places.js";
import { viewLink } from "./state.js";
import { answered } from "./task.js";
import { bundled, treemap } from "./treemap.js";
import { aside, card, choice, facts, figures, table } from "./widgets.js";

/** @param {number | null} count */
const known = (count) => count != null && grouped(count);

/** @param {Info} info */
const headline = ({ dimensions, ...info }) =>
  figures([
    ["Parameters", info.parameters != null && rounded(info.parameters)],
    ["Active", info.active_parameters != null && rounded(info.active_parameters)],
    ["Size", size(info.tensor_bytes)],
    ["Bits per weight", info.bits_per_weight?.toFixed(2)],
    ["Tensors", grouped(info.tensor_count)],
    ["Layers", known(dimensions.blocks)],
    ["Context", known(dimensions.context)],
    ["Rank", known(info.adapter_rank)],
  ]);

/** @param {Info} info */
function architectureCard({ dimensions: d, quantization: q, ...info }) {
  /** @param {unknown[]} parts */
  const listed = (...parts) => parts.filter(Boolean).join(", ");
  const rows = facts([
    ["Class", info.classes.join(", ")],
    ["Base model", info.base_models.join(", ")],
    ["Adapter", listed(info.adapter_type, info.adapter_alpha && `alpha ${info.adapter_alpha}`)],
    ["Encoder layers", known(d.encoder_blocks)],
    ["Layer kinds", d.layer_kinds],
    ["Width", known(d.width)],
    ["Feed-forward", listed(known(d.feed_forward), d.activation)],
    [
      "Attention",
      listed(
        d.heads && plural(d.heads, "head"),
        d.kv_heads && `${d.kv_heads} for keys and values`,
        d.head_size && `size ${d.head_size}`,
      ),
    ],
    ["Sliding window", known(d.sliding_window)],
    [
      "Experts",
      listed(
        known(d.experts),
        d.experts_used && `${d.experts_used} used`,
        d.expert_width && `width ${d.expert_width}`,
      ),
    ],
    [
      "RoPE",
      listed(
        d.rope_base && `base ${grouped(d.rope_base)}`,
        d.rope_type,
        d.rope_factor && `factor ${d.rope_factor}`,
      ),
    ],
    ["Embeddings", d.tied != null && (d.tied ? "tied to the output" : "not tied")],
    [
      "Towers",
      info.towers
        .map((t) => listed(t.kind, t.blocks && plural(t.blocks, "layer"), t.width && `width ${t.width}`))
        .join("; "),
    ],
    [
      "Quantization",
      q &&
        listed(q.method, q.format, q.bits && `${q.bits} bits`, q.group_size && `groups of ${q.group_size}`),
    ],
    [
      "Stored as",
      listed(
        `${info.files < info.files_expected ? `${info.files} of ` : ""}${plural(info.files_expected, "file")}`,
        size(info.file_bytes),
      ),
    ],
  ]);
  return card("Architecture", null, rows);
}

/** @param {Info} info */
function tokenizerCard(info) {
  const templates = info.chat_templates.map(({ name, tools }) =>
    el("a", { href: viewLink("metadata", { find: "chat_template" }) }, name, tools && " (with tools)"),
  );
  /** @type {[string, import("./dom.js").Child[]][]} */
  const special = info.special_tokens.map(({ role, id, text }) => [
    `${role} token`,
    [text != null && el("code", "", text), id != null && el("span", "dim", `id ${id}`)],
  ]);
  const rows = facts([
    ["Kind", [info.tokenizer, info.pre_tokenizer].filter(Boolean).join(", ")],
    ["Vocabulary", known(info.dimensions.vocabulary)],
    ["Chat template", templates.length > 0 && templates],
    ...special.slice(0, 16),
  ]);
  return rows.childElementCount > 0 && card("Tokenizer", null, rows);
}

/** @param {Info[]} components */
const componentsCard = (components) =>
  card(
    "Components",
    null,
    table(components, {
      Name: (c) => c.name,
      Architecture: (c) => c.architecture,
      ">Parameters": (c) => rounded(c.parameters ?? 0),
      ">Size": (c) => size(c.tensor_bytes),
    }),
  );

function bytesCard() {
  const body = el("div");
  /** @param {Commands["tensors"]} listing */
  const show = ({ tensors, total }) => {
    if (total.bytes === 0) return aside("There are no weights here.");
    const bundles = bundled(tensors);
    const types = storedTypes(bundles);
    const colorOf = typeColors(types.map((type) => type.name));
    const legend = types.map(({ name, bytes }) =>
      swatch(colorOf(name), el("b", "", name), `${size(bytes)} · ${percent(bytes / total.bytes)}`),
    );
    return [
      responsive((width) => treemap(bundles, outer.chosen(), colorOf, width)),
      el("div", "legend", legend),
    ];
  };
  const draw = () => fill(body, answered("tensors", { roles: "true" }, show));
  const outer = choice("by", "Group", { layer: "By layer", role: "By role" }, draw);
  draw();
  return card("Where the bytes are", outer.element, body);
}

/** @param {Info} info */
export const overview = (info) => [
  headline(info),
  findingsCard(),
  bytesCard(),
  info.components && componentsCard(info.components),
  el("div", "columns", architectureCard(info), tokenizerCard(info)),
];
