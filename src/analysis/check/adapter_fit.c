/* A LoRA against the base that it is to be applied to. */
#include "analysis/check/general.h"
#include "model/dimensions.h"
#include "model/names.h"

static const rule rule_wrong_base = {"wrong-base", SEVERITY_ERROR};
static const rule rule_lora_prefix = {"lora-prefix", SEVERITY_ERROR};
static const rule rule_lora_unmatched = {"lora-unmatched", SEVERITY_WARNING};
static const rule rule_vocabulary_resized = {"vocabulary-resized", SEVERITY_ERROR};

/* One way not to fit, with the first part that shows it. */
typedef struct {
    str_list tensors;
    size_t count;
    str own;
    const weight *theirs;
} misfit;

typedef struct {
    checker *ck;
    const adapter *lora;
    const model *base;
    bool for_diffusion, multimodal;
    const weight *text_keys; /* a cross-attention's keys, whose input is as wide as the text encoder */
    misfit shapes, resized, prefixes, unmatched;
    prefix_change change; /* of the first in `prefixes` */
    size_t matched, unpaired;
    name_map layer_shapes; /* of the base, once they are needed */
    size_t maybe_renamed;  /* of `unmatched`: those with a weight of their shape in the same layer */
} fitting;

static void note_pair(fitting *fit, misfit *m, const lora_pair *pair, const weight *theirs) {
    arena *a = fit->ck->arena;
    add_factor_names(a, &m->tensors, pair);
    if (m->count++ > 0)
        return;
    uint64_t dims[] = {pair->experts, pair->is_embedding ? pair->a.length : pair->b.length,
                       pair->is_embedding ? pair->b.length : pair->a.length};
    m->own = str_of(shape_text(a, pair->experts > 1 ? (shape){dims, 3} : (shape){dims + 1, 2}));
    m->theirs = theirs;
}

static bool has_prefix(const model *m, str prefix) {
    for (size_t i = 0; i < m->weights.count; i++)
        if (str_equal(str_take(m->weights.items[i].name, prefix.size), prefix))
            return true;
    return false;
}

/* The names in a file are not always those of the modules once it is loaded. */
static bool loader_bridges(const fitting *fit, prefix_change c) {
    if (str_equal(c.from, c.to))
        return true;
    if (fit->lora->form != ADAPTER_PEFT)
        return fit->multimodal; /* MLX lays out multimodal models its own way */
    if (fit->multimodal)        /* transformers 5 moved every part under "model.", and renames older files */
        return str_contains(c.from, "language_model") || !str_contains(c.to, "language_model");
    if (c.from.size == 0) { /* trained on the bare backbone */
        str task = datum_string(datum_get(fit->ck->model->settings, "task_type"));
        return !task.data || str_is(task, "FEATURE_EXTRACTION");
    }
    return false;
}

/* The base is a bare backbone, or was saved without the prefix that its class adds. */
static bool is_class_prefix(const fitting *fit, prefix_change c) {
    return c.to.size == 0 && str_find(c.from, STR(".")) + 1 == c.from.size &&
           !str_is(c.from, "language_model.") && !has_prefix(fit->base, c.from);
}

static bool differs_in_rows_alone(const lora_pair *pair, const weight *theirs) {
    return name_is_table(theirs->name) && theirs->shape.rank == 2 &&
           theirs->shape.dims[1] == (pair->is_embedding ? pair->b.length : pair->a.length);
}

/* Task heads are made anew, a tied head is not stored, and experts are stored singly or stacked. */
static bool may_be_absent(const fitting *fit, const lora_pair *pair) {
    return fit->lora->form != ADAPTER_GGUF &&
           (fit->for_diffusion || pair->is_parameter || name_layer(pair->module) == UNKNOWN_COUNT ||
            name_is_expert(pair->module) || str_ends(pair->module, ".gate"));
}

static str layer_shape(arena *a, str name, uint64_t one_side, uint64_t other_side) {
    return str_format(a, "%" PRIu64 " %" PRIu64 " %" PRIu64, name_layer(name), MIN_OF(one_side, other_side),
                      MAX_OF(one_side, other_side));
}

/* transformers renames the modules of some families as it loads them. */
static bool may_be_renamed(fitting *fit, const lora_pair *pair) {
    arena *a = fit->ck->arena;
    const weight_table *base = &fit->base->weights;
    if (fit->unmatched.count == 0)
        EACH (const weight, w, *base)
            if (w->shape.rank == 2)
                map_add(a, &fit->layer_shapes, layer_shape(a, w->name, w->shape.dims[0], w->shape.dims[1]));
    return map_find(&fit->layer_shapes, layer_shape(a, pair->module, pair->a.length, pair->b.length)) !=
           NOT_FOUND;
}

static void fit_absent(fitting *fit, const lora_pair *pair) {
    bool takes_text = str_contains(pair->module, "attn2") && str_ends(pair->module, "to_k");
    if (takes_text && fit->text_keys && fit->text_keys->shape.dims[1] != pair->a.length) {
        note_pair(fit, &fit->shapes, pair, fit->text_keys);
    } else if (fit->base->partial || fit->base->weights.why_uncounted || may_be_absent(fit, pair)) {
        fit->unpaired++;
    } else {
        fit->maybe_renamed += may_be_renamed(fit, pair);
        note_pair(fit, &fit->unmatched, pair, NULL);
    }
}

static void fit_pair(fitting *fit, const lora_pair *pair, const weight *theirs) {
    if (!theirs)
        fit_absent(fit, pair);
    else if (theirs->shape.rank >= 2 && !pair_fits(pair, theirs->shape))
        note_pair(fit, differs_in_rows_alone(pair, theirs) ? &fit->resized : &fit->shapes, pair, theirs);
    fit->matched += theirs != NULL;
}

static void fit_pairs(fitting *fit, const base_match *matches) {
    prefix_change last = {0};
    bool bridged = true;
    for (size_t i = 0; i < fit->lora->pairs.count; i++) {
        const lora_pair *pair = &fit->lora->pairs.items[i];
        prefix_change c = matches[i].change;
        if (pair->state != PAIR_WHOLE)
            continue;
        fit_pair(fit, pair, matches[i].weight);
        if (name_layer(pair->module) == UNKNOWN_COUNT)
            continue;
        if (!str_equal(c.from, last.from) || !str_equal(c.to, last.to))
            bridged = loader_bridges(fit, c) || is_class_prefix(fit, c);
        last = c;
        if (!bridged) {
            fit->change = fit->prefixes.count == 0 ? c : fit->change;
            note_pair(fit, &fit->prefixes, pair, matches[i].weight);
        }
    }
}

/* A classifier may have other labels than the base's, so only tables with a row for each token are held. */
static void fit_carried(fitting *fit, const base_match *matches) {
    for (size_t i = 0; i < fit->lora->carried.count; i++) {
        const weight *own = fit->lora->carried.items[i].weight, *theirs = matches[i].weight;
        if (!theirs || own->shape.rank != 2 || theirs->shape.rank != 2 || !name_is_table(theirs->name))
            continue;
        fit->ck->coverage.checked++;
        if (shape_equal(own->shape, theirs->shape))
            continue;
        misfit *m = own->shape.dims[1] == theirs->shape.dims[1] ? &fit->resized : &fit->shapes;
        PUSH(fit->ck->arena, m->tensors, own->name);
        if (m->count++ == 0) {
            m->own = str_of(shape_text(fit->ck->arena, own->shape));
            m->theirs = theirs;
        }
    }
}

static void show_shapes(checker *ck, finding *f, const misfit *m) {
    finding_detail(ck, f, "adapter", "%s", m->own.data);
    finding_detail(ck, f, "base", "%s in %s", shape_text(ck->arena, m->theirs->shape), m->theirs->name.data);
}

static void report_prefixes(const fitting *fit) {
    finding *f =
        check_report_on(fit->ck, &rule_lora_prefix, fit->prefixes.tensors,
                        "%zu of %s match no module of the base by name, and would be left out in silence",
                        fit->prefixes.count, plural(fit->ck->arena, fit->lora->pairs.count, "update"));
    finding_detail(fit->ck, f, "remedy", "they match with \"%.*s\" in the place of the leading \"%.*s\"",
                   STR_ARG(fit->change.to), STR_ARG(fit->change.from));
    if (fit->multimodal) {
        f->severity = SEVERITY_WARNING;
        finding_detail(fit->ck, f, "unless", "the base is loaded as its language model alone");
    }
}

static void report_unmatched(const fitting *fit) {
    finding *f = check_report_on(fit->ck, &rule_lora_unmatched, fit->unmatched.tensors,
                                 "%zu of %s are for weights that %s doesn't have", fit->unmatched.count,
                                 plural(fit->ck->arena, fit->lora->pairs.count, "update"), fit->base->source);
    if (fit->lora->form != ADAPTER_GGUF && fit->maybe_renamed == fit->unmatched.count) {
        f->severity = SEVERITY_NOTE;
        finding_detail(fit->ck, f, "unless",
                       "the loader renames them: the same layers have weights of those shapes");
    } else if (fit->lora->form == ADAPTER_GGUF || fit->matched == 0) {
        f->severity = SEVERITY_ERROR;
    }
}

static void report_misfits(const fitting *fit) {
    checker *ck = fit->ck;
    if (fit->shapes.count > 0) {
        show_shapes(ck,
                    check_report_on(ck, &rule_wrong_base, fit->shapes.tensors,
                                    "it was trained on another model than %s: the shapes differ in %s",
                                    fit->base->source, plural(ck->arena, fit->shapes.count, "module")),
                    &fit->shapes);
        return;
    }
    if (fit->resized.count > 0)
        show_shapes(
            ck,
            check_report_on(ck, &rule_vocabulary_resized, fit->resized.tensors,
                            "it was trained with another number of tokens. Resize the base's embedding "
                            "to match before loading it"),
            &fit->resized);
    if (fit->prefixes.count > 0)
        report_prefixes(fit);
    if (fit->unmatched.count > 0)
        report_unmatched(fit);
    if (fit->unpaired > 0)
        check_skip(ck, "%zu of %s could not be paired with a weight of the base.", fit->unpaired,
                   plural(ck->arena, fit->lora->pairs.count, "update"));
}

static const weight *find_text_keys(const model *base) {
    EACH (const weight, w, base->weights)
        if (w->shape.rank == 2 && str_ends(w->name, "attn2.to_k.weight"))
            return w;
    return NULL;
}

void check_adapter_fit(checker *ck, const adapter *lora, const model *base) {
    str own = model_architecture(ck->model), theirs = model_architecture(base);
    if (model_is_gguf(base) != (lora->form == ADAPTER_GGUF)) {
        check_skip(ck, "Not fitted to the base: one is a GGUF and the other is not.");
        return;
    }
    if (model_is_gguf(base) && !str_equal(own, theirs)) {
        check_report(ck, &rule_wrong_base, "it is for the architecture \"%.*s\", and %s is \"%.*s\"",
                     STR_ARG(own), base->source, STR_ARG(theirs));
        return;
    }
    fitting fit = {ck,
                   lora,
                   base,
                   adapter_is_for_diffusion(lora, base),
                   towers_read(ck->arena, base).count > 0,
                   find_text_keys(base)};
    const base_match *matches = adapter_match(ck->arena, lora, base);
    fit_pairs(&fit, matches);
    fit_carried(&fit, matches + lora->pairs.count);
    report_misfits(&fit);
}
