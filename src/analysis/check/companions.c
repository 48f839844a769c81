/* GGUF files that are no models, and go with one: projectors and importance matrices. */
#include "analysis/check/general.h"
#include "model/dimensions.h"

static const rule rule_companion = {"companion", SEVERITY_NOTE};
static const rule rule_projector_width = {"projector-width", SEVERITY_ERROR};
static const rule rule_imatrix_half = {"imatrix-half", SEVERITY_ERROR};
static const rule rule_imatrix_misfit = {"imatrix-misfit", SEVERITY_ERROR};

const model *check_base(const checker *ck) {
    const model *base = ck->reference;
    return base && (base->kind == KIND_MODEL || base->kind == KIND_PIPELINE) ? base : NULL;
}

void report_companion(checker *ck, const char *what, const char *use) {
    if (!check_base(ck))
        check_report(ck, &rule_companion, "this is %s, not a model: %s. --against MODEL tells if the two fit",
                     what, use);
}

/* ---- Projectors ---- */

static bool is_projection(str name) {
    return str_starts(name, "mm.") || str_starts(name, "resampler.") || str_starts(name, "adapter.");
}

/* Which tensor gives the output's width depends on the type of projector, so any of them may vouch for it. */
static void check_projector_width(checker *ck, uint64_t width) {
    const tensor *last = NULL;
    for (size_t i = 0; i < ck->model->tensors.count; i++) {
        const tensor *t = ck->model->tensors.items[i];
        if (!is_projection(t->name))
            continue;
        for (size_t axis = 0; axis < t->shape.rank; axis++)
            if (t->shape.dims[axis] == width)
                return;
        if (t->shape.rank == 2 && (!last || str_compare_natural(t->name, last->name) > 0))
            last = t;
    }
    if (!last) {
        check_skip(ck, "Its width was not compared with the model's: it has no projection.");
        return;
    }
    finding *f = check_report(ck, &rule_projector_width,
                              "it is another model's: %s takes inputs of width %" PRIu64
                              ", and no tensor of the projection has that",
                              ck->reference->source, width);
    finding_detail(ck, f, "stored", "%s %s", last->name.data, shape_text(ck->arena, last->shape));
    finding_touches(ck, f, last->name);
}

assay_status check_projector(checker *ck, assay_error *err) {
    (void)err;
    const model *base = check_base(ck);
    report_companion(ck, "a projector for pictures or sound", "give it to llama.cpp with --mmproj");
    check_skip(ck, "There are no rules for a projector's layers.");
    uint64_t width = base ? datum_count_or(dimensions_read(ck->arena, base).width, 0) : 0;
    if (width > 0)
        check_projector_width(ck, width);
    return ASSAY_OK;
}

/* ---- Importance matrices: NAME.in_sum2 is [experts, inputs], and NAME.counts is [experts, 1]. ---- */

static uint64_t row_length(shape s) {
    return s.rank > 0 ? s.dims[s.rank - 1] : 1;
}

static bool sums_fit(const tensor *sums, const tensor *adapted) {
    uint64_t experts = adapted->shape.rank == 3 ? adapted->shape.dims[0] : 1;
    return row_length(sums->shape) == row_length(adapted->shape) &&
           shape_elements(sums->shape) == experts * row_length(adapted->shape);
}

assay_status check_imatrix(checker *ck, assay_error *err) {
    (void)err;
    arena *a = ck->arena;
    const tensor_table *tensors = &ck->model->tensors;
    const model *base = check_base(ck);
    str_list halves = {0}, misfits = {0};
    report_companion(ck, "an importance matrix", "give it to llama-quantize with --imatrix");
    ck->coverage.rules = STR("the rules for an importance matrix (llama.cpp)");
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = tensors->items[i];
        str name = t->name;
        bool is_sums = str_cut_suffix(&name, ".in_sum2");
        if (!is_sums && !str_cut_suffix(&name, ".counts"))
            continue;
        ck->coverage.checked++;
        if (!tensor_find(tensors, str_format(a, "%.*s.%s", STR_ARG(name), is_sums ? "counts" : "in_sum2")))
            PUSH(a, halves, t->name);
        const tensor *adapted =
            is_sums && base && model_is_gguf(base) ? tensor_find(&base->tensors, name) : NULL;
        if (adapted && !sums_fit(t, adapted))
            PUSH(a, misfits, t->name);
    }
    check_report_on(ck, &rule_imatrix_half, halves,
                    "each weight needs both in_sum2 and counts, and %s only one",
                    halves.count == 1 ? "this has" : "these have");
    check_report_on(ck, &rule_imatrix_misfit, misfits,
                    "it is another model's: its sums don't fit %s of the base",
                    plural(a, misfits.count, "weight"));
    return ASSAY_OK;
}
