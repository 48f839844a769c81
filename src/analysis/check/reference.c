/* A model against one that is known to be good: settings, names and shapes. */
#include "analysis/check/general.h"
#include "analysis/settings_diff.h"
#include "base/json_write.h"
#include "model/dimensions.h"
#include "model/names.h"

#define SETTINGS_SHOWN 12
#define PREVIEW_CHARACTERS 40

static const rule rule_settings_differ = {"settings-differ", SEVERITY_WARNING};
static const rule rule_tensors_lost = {"tensors-lost", SEVERITY_WARNING};
static const rule rule_tensors_gained = {"tensors-gained", SEVERITY_NOTE};
static const rule rule_shapes_differ = {"shapes-differ", SEVERITY_WARNING};

/* Fine-tuning and quantizing change these on purpose. */
static bool is_expected_to_differ(str key) {
    static const char *const marks[] = {"token",     "dtype",   "quant", "generation_config",
                                        "processor", "dropout", "recipe"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (str_contains(key, marks[i]) && !str_contains(key, "experts"))
            return true;
    return false;
}

/* A key on one side only may be at its default, or under a newer name. */
static bool changes_computation(const setting_change *c) {
    return datum_is_set(c->a) && datum_is_set(c->b) && !is_expected_to_differ(c->key);
}

static void put_side(builder *b, const datum *value) {
    value ? put_preview(b, value, PREVIEW_CHARACTERS) : put_c(b, "absent");
}

static void show_change(checker *ck, finding *f, const setting_change *c) {
    builder b = {.arena = ck->arena};
    put_format(&b, "%.*s: ", STR_ARG(c->key));
    put_side(&b, c->a);
    put_c(&b, " here, ");
    put_side(&b, c->b);
    put_c(&b, " there");
    if (c->first_item != UNKNOWN_COUNT)
        put_format(&b, "; first at item %" PRIu64, c->first_item);
    finding_detail(ck, f, "", "%s", builder_str(&b).data);
}

/* Two formats name their settings differently, and share only the sizes that every model has. */
static setting_changes compare_dimensions(arena *a, const model *own, const model *reference) {
    dimensions x = dimensions_read(a, own), y = dimensions_read(a, reference);
    const setting_change all[] = {
        {STR("width"), x.width, y.width},       {STR("heads"), x.heads, y.heads},
        {STR("context"), x.context, y.context}, {STR("experts used"), x.experts_used, y.experts_used},
        {STR("experts"), x.experts, y.experts}, {STR("RoPE base"), x.rope_base, y.rope_base},
    };
    setting_changes changes = {0};
    double first, second;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (datum_to_real(all[i].a, &first) && datum_to_real(all[i].b, &second) &&
            (float)first != (float)second)
            PUSH(a, changes, (setting_change){all[i].key, all[i].a, all[i].b, UNKNOWN_COUNT});
    return changes;
}

/* The telling ones first: other values, then keys that this model lost, then the rest. */
static void report_settings(checker *ck, const setting_changes *changes) {
    LIST(const setting_change *) ordered = {0};
    for (int pass = 0; pass < 3; pass++) {
        EACH (const setting_change, c, *changes) {
            int rank = changes_computation(c) ? 0 : !c->a && !is_expected_to_differ(c->key) ? 1 : 2;
            if (rank == pass && !c->bookkeeping && (datum_is_set(c->a) || datum_is_set(c->b)))
                PUSH(ck->arena, ordered, c);
        }
    }
    if (ordered.count == 0)
        return;
    finding *f = check_report(ck, &rule_settings_differ, "it differs from %s in %s", ck->reference->source,
                              plural(ck->arena, ordered.count, "setting"));
    f->severity = changes_computation(ordered.items[0]) ? SEVERITY_WARNING : SEVERITY_NOTE;
    for (size_t i = 0; i < MIN_OF(ordered.count, SETTINGS_SHOWN); i++)
        show_change(ck, f, ordered.items[i]);
    if (ordered.count > SETTINGS_SHOWN)
        finding_detail(ck, f, "", "and %zu more: `assay diff --headers` lists them all",
                       ordered.count - SETTINGS_SHOWN);
}

/* Buffers that older versions saved, and the second name of a tied weight. */
static bool is_dispensable(const weight *w, bool tied) {
    static const char *const buffers[] = {"inv_freq", "position_ids", "masked_bias", NULL};
    return str_is_any(str_after_last(w->name, '.'), buffers) || str_ends(w->name, ".attn.bias") ||
           w->data->alias_of || (tied && str_ends(w->name, "lm_head.weight"));
}

static str_list only_in(arena *a, const model *holder, const model *other) {
    bool tied = datum_bool_or(dimensions_read(a, other).tied, true);
    str_list names = {0};
    EACH (const weight, w, holder->weights)
        if (!other->partial && !weight_find(&other->weights, w->name) && !is_dispensable(w, tied))
            PUSH(a, names, w->name);
    return names;
}

static void compare_weights(checker *ck) {
    arena *a = ck->arena;
    const model *own = ck->model, *reference = ck->reference;
    str_list lost = only_in(a, reference, own), gained = only_in(a, own, reference), reshaped = {0};
    builder layers = {.arena = a};
    put_layers_of(&layers, ", in ", &lost);
    check_report_on(ck, &rule_tensors_lost, lost, "it lacks %s of %s%s", plural(a, lost.count, "weight"),
                    reference->source, builder_str(&layers).data);
    check_report_on(ck, &rule_tensors_gained, gained, "it has %s that %s lacks",
                    plural(a, gained.count, "weight"), reference->source);
    const weight *example = NULL;
    EACH (const weight, w, own->weights) {
        const weight *theirs = weight_find(&reference->weights, w->name);
        if (theirs && !shape_equal(w->shape, theirs->shape)) {
            example = example ? example : w;
            PUSH(a, reshaped, w->data->name);
        }
    }
    if (!example)
        return;
    finding *f = check_report_on(ck, &rule_shapes_differ, reshaped, "it differs from %s in the shape of %s",
                                 reference->source, plural(a, reshaped.count, "weight"));
    finding_detail(ck, f, "here", "%s", shape_text(a, example->shape));
    finding_detail(ck, f, "there", "%s",
                   shape_text(a, weight_find(&reference->weights, example->name)->shape));
}

static bool is_companion(const model *m) {
    return m->kind == KIND_ADAPTER || m->kind == KIND_PROJECTOR || m->kind == KIND_IMATRIX;
}

assay_status check_reference(checker *ck, assay_error *err) {
    const model *own = ck->model, *reference = ck->reference;
    if (!reference || (is_companion(own) && check_base(ck)) || (!own->format && !own->settings))
        return ASSAY_OK;
    if (reference->kind == KIND_PIPELINE)
        return FAIL(err, ASSAY_USAGE, "%s is a pipeline. Name one of its components", reference->source);
    if ((is_companion(reference) || is_companion(own)) && reference->kind != own->kind)
        return FAIL(
            err, ASSAY_USAGE,
            "--against %s: it is no model (%s). To fit an adapter or projector, check that against its base",
            reference->source, model_kind_name(reference->kind));
    bool same_format = model_is_gguf(own) == model_is_gguf(reference);
    setting_changes changes;
    if (same_format)
        TRY(settings_diff(ck->arena, own, reference, &changes, err));
    else
        changes = compare_dimensions(ck->arena, own, reference);
    report_settings(ck, &changes);
    if (!same_format)
        check_skip(ck,
                   "Only the main sizes were compared with the reference: `assay diff` pairs two formats.");
    else if (own->format && reference->format)
        compare_weights(ck);
    return ASSAY_OK;
}
