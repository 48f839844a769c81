/* --deep: values that are sound in themselves, and not what training meant. */
#include <math.h>

#include "analysis/check/values.h"
#include "codec/values.h"
#include "model/dimensions.h"
#include "model/special_tokens.h"
#include "model/templates.h"
#include "model/vocabulary.h"

#define LONGEST_MARKER 48    /* bytes of a token such as <|start_header_id|> */
#define WIDEST_ROW (1 * MIB) /* values */
#define NEARLY_ZERO 1e-4     /* of the embedding's usual size */

static const rule rule_lora_untrained = {"lora-untrained", SEVERITY_WARNING};
static const rule rule_tied_head_differs = {"tied-head-differs", SEVERITY_WARNING};
static const rule rule_untrained_tokens = {"untrained-tokens", SEVERITY_WARNING};
static const rule rule_norm_offset = {"norm-offset", SEVERITY_NOTE};

/* Modules that the training data never reached, such as a vision tower's, stay zero in a sound adapter. */
static void check_updates(checker *ck, const measured *all) {
    adapter lora = adapter_read(ck->arena, ck->model);
    str_list zero = {0};
    EACH (const lora_pair, pair, lora.pairs) {
        if (is_all_zero(moments_of(ck, all, pair->b.weight)))
            PUSH(ck->arena, zero, pair->b.weight->name);
        else if (is_all_zero(moments_of(ck, all, pair->a.weight)))
            PUSH(ck->arena, zero, pair->a.weight->name);
    }
    if (zero.count == lora.pairs.count)
        check_report_on(
            ck, &rule_lora_untrained, zero,
            "every update has a factor that is all zero, so the LoRA changes nothing: no training "
            "reached the saved weights");
    else if (zero.count > 0)
        check_report_on(ck, &rule_lora_untrained, zero,
                        "in %zu of %s a factor is all zero, so they change nothing", zero.count,
                        plural(ck->arena, lora.pairs.count, "update"))
            ->severity = SEVERITY_NOTE;
}

/* Equal bytes give exactly equal moments. */
static void check_tied_head(checker *ck, const measured *all, const weight *embedding) {
    const model *m = ck->model;
    const weight *head = weight_find(&m->weights, STR("lm_head.weight"));
    head = head ? head : weight_find(&m->weights, STR("language_model.lm_head.weight"));
    const moments *x = moments_of(ck, all, head), *y = moments_of(ck, all, embedding);
    if (!x || !datum_bool_or(dimensions_read(ck->arena, m).tied, false) || head->packed ||
        embedding->packed || head->data->type != embedding->data->type ||
        !shape_equal(head->shape, embedding->shape) || head->data->strides || embedding->data->strides ||
        (x->sum == y->sum && x->spread == y->spread))
        return;
    finding *f =
        check_report(ck, &rule_tied_head_differs,
                     "tie_word_embeddings is on, and the saved %s differs from %s: a loader that ties them "
                     "discards the trained head",
                     head->name.data, embedding->name.data);
    finding_touches(ck, f, head->name);
    finding_fix(ck, f, STR("tie_word_embeddings"), datum_of_bool(false));
}

/* ---- The template's tokens ---- */

typedef struct {
    arena *arena;
    name_map markers; /* what in the template looks like <this> or [this] */
    uint64_t *ids;    /* of each, plus one; 0 if it is no token */
} marker_search;

static void add_markers(marker_search *s, str template) {
    for (size_t start = 0; start < template.size; start++) {
        char opening = template.data[start];
        str rest = str_take(str_drop(template, start), LONGEST_MARKER);
        size_t end = opening == '<'   ? str_find(rest, STR(">"))
                     : opening == '[' ? str_find(rest, STR("]"))
                                      : NOT_FOUND;
        if (end != NOT_FOUND && end > 1)
            map_add(s->arena, &s->markers, str_take(rest, end + 1));
    }
}

static bool find_marker(void *context, const token *t) {
    const marker_search *s = context;
    size_t at = map_find(&s->markers, t->text);
    if (at != NOT_FOUND && !token_is_placeholder(t->text))
        s->ids[at] = t->id + 1;
    return true;
}

static bool is_padding(const special_token_list *special, uint64_t id) {
    for (size_t i = 0; i < special->count; i++)
        if (special->items[i].id == id && strcmp(special->items[i].role, "pad") == 0)
            return true;
    return false;
}

static assay_status check_template_rows(checker *ck, const weight *embedding, double usual,
                                        assay_error *err) {
    arena *a = ck->arena;
    template_list templates;
    special_token_list special;
    TRY(templates_read(a, ck->model, &templates, err));
    if (templates.count == 0 || embedding->shape.dims[1] > WIDEST_ROW)
        return ASSAY_OK;
    marker_search s = {a};
    add_markers(&s, templates.items[0].text);
    s.ids = NEW_ARRAY(a, uint64_t, s.markers.names.count);
    TRY(vocabulary_scan(a, ck->model, find_marker, &s, &(defect_list){0}, err));
    TRY(special_tokens_read(a, ck->model, &special, err));

    size_t width = (size_t)embedding->shape.dims[1];
    weight_reader *reader = weight_reader_make(a);
    float *row = NEW_ARRAY(a, float, width);
    str_list untrained = {0};
    for (size_t i = 0; i < s.markers.names.count; i++) {
        uint64_t id = s.ids[i] - 1;
        if (id >= embedding->shape.dims[0] || is_padding(&special, id))
            continue;
        moments of_row = {0};
        TRY(weight_read(reader, embedding, id * width, width, row, err));
        measure_floats(&of_row, row, width);
        if (of_row.finite > 0 && moments_max_abs(&of_row) < NEARLY_ZERO * usual)
            PUSH(a, untrained, str_format(a, "%.*s (%" PRIu64 ")", STR_ARG(s.markers.names.items[i]), id));
    }
    if (untrained.count == 0)
        return ASSAY_OK;
    finding *f =
        check_report(ck, &rule_untrained_tokens,
                     "the chat template uses %s that the model never learnt: in %s, the rows are zero or "
                     "nearly so. It may be a base model with a chat model's template",
                     plural(a, untrained.count, "token"), embedding->name.data);
    finding_some(ck, f, "", &untrained);
    finding_touches(ck, f, embedding->data->name);
    return ASSAY_OK;
}

/* ---- Norms ---- */

/* Some families store a norm's gain less 1. Only a reference can show which convention is in use. */
static assay_status check_norm_offset(checker *ck, const measured *all, assay_error *err) {
    arena *a = ck->arena;
    const weight_table *own = &ck->model->weights;
    LIST(measured) theirs = {0};
    EACH (const weight, w, *own) {
        const weight *twin = weight_find(&ck->reference->weights, w->name);
        if (twin && w->shape.rank == 1 && str_ends(w->name, "norm.weight") && moments_of(ck, all, w))
            PUSH(a, theirs, (measured){twin});
    }
    TRY(measure_weights(a, theirs.items, theirs.count, &(measure_options){ck->options->threads}, err));
    str_list shifted = {0};
    EACH (const measured, twin, theirs) {
        const weight *w = weight_find(own, twin->weight->name);
        double gap = moments_mean(moments_of(ck, all, w)) - moments_mean(&twin->moments);
        if (!twin->undecodable && fabs(fabs(gap) - 1) < 0.05)
            PUSH(a, shifted, w->name);
    }
    if (shifted.count > theirs.count / 2)
        check_report_on(
            ck, &rule_norm_offset, shifted,
            "%zu of %s differ by 1 from the reference's. That is right for a runtime with the other "
            "convention, as MLX is for some families, and otherwise gives noise",
            shifted.count, plural(a, theirs.count, "norm"));
    return ASSAY_OK;
}

assay_status check_training(checker *ck, const measured *all, assay_error *err) {
    if (ck->model->kind == KIND_ADAPTER)
        check_updates(ck, all);
    if (ck->model->kind != KIND_MODEL || check_has(ck, "not-finite") || check_has(ck, "zeroed"))
        return ASSAY_OK;
    const weight *embedding = token_embedding(ck->arena, ck->model);
    const moments *of_embedding = moments_of(ck, all, embedding);
    if (of_embedding) {
        check_tied_head(ck, all, embedding);
        TRY(check_template_rows(ck, embedding, moments_mean_abs(of_embedding), err));
    }
    return ck->reference ? check_norm_offset(ck, all, err) : ASSAY_OK;
}
