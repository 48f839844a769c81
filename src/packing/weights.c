#include "packing/weights.h"

#include "format/gguf.h"
#include "packing/modules.h"

/* The types in which codes come. */
static bool is_narrow(const tensor *t) {
    const type_info *type = t->type;
    return type->number == NUMBER_INTEGER ? type->block_bytes < 8 && type->id != TYPE_BOOL
                                          : type->block_bytes < 2 * type->block_values;
}

static bool is_gguf(const tensor_table *tensors) {
    return tensors->count > 0 && tensors->items[0]->container->format == &gguf_format;
}

/* Lists each tensor as a weight, which is all that most models need. False if any might be packed. */
static bool list_as_plain(const tensor_table *tensors, weight *items, weight_table *out) {
    bool gguf = is_gguf(tensors);
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = tensors->items[i];
        if (gguf ? str_ends(t->name, "scale") : is_narrow(t))
            return false;
        items[i] = (weight){.name = t->name, .shape = t->shape, .data = t};
        out->parameters = count_add(out->parameters, tensor_has_parameters(t) ? shape_elements(t->shape) : 0);
    }
    return true;
}

/* Under a method that no scheme knows, any tensor of a narrow type may be codes. */
static const verdict *survey_blindly(arena *scratch, arena *a, const tensor_table *tensors, const char *why) {
    verdict *verdicts = NEW_ARRAY(scratch, verdict, tensors->count);
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = tensors->items[i];
        if (!is_narrow(t))
            continue;
        packed *p = NEW(a, packed);
        *p = (packed){.type_name = t->type->name,
                      .part = {t},
                      .stored = arena_copy(a, (const tensor *[]){t, NULL}, 2, sizeof t),
                      .shape = t->shape,
                      .parameters = UNKNOWN_COUNT,
                      .undecodable = why};
        verdicts[i] = (verdict){USE_CODES, p, t->name};
    }
    return verdicts;
}

static void add_weight(arena *a, weight_table *out, weight *items, const tensor_table *tensors, weight w) {
    /* Codes beside a plain tensor of the name that they stand for keep their own name. */
    if (w.name.data != w.data->name.data && tensor_find(tensors, w.name))
        w.name = w.data->name;
    if (map_add(a, &out->names, w.name) < out->count)
        return;
    items[out->count++] = w;
    out->packed_count += w.packed != NULL;
    out->parameters = count_add(out->parameters, tensor_has_parameters(w.data) ? weight_parameters(&w) : 0);
    if (w.packed && w.packed->parameters == UNKNOWN_COUNT && !out->why_uncounted)
        out->why_uncounted = str_format(a, "%s: %s", w.data->name.data, w.packed->undecodable).data;
}

static void list_by_verdict(arena *a, const tensor_table *tensors, const verdict *verdicts, weight *items,
                            weight_table *out) {
    size_t count = 0;
    for (size_t i = 0; i < tensors->count; i++)
        count += verdicts[i].use == USE_PLAIN || verdicts[i].use == USE_CODES;
    map_reserve(a, &out->names, count);
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = tensors->items[i];
        const verdict *v = &verdicts[i];
        if (v->use == USE_PLAIN)
            add_weight(a, out, items, tensors, (weight){t->name, t->shape, t});
        else if (v->use == USE_CODES)
            add_weight(a, out, items, tensors, (weight){v->name, v->packed->shape, t, v->packed});
        else if (v->use == USE_COMPANION)
            PUSH(a, out->companions, t);
        else if (v->use == USE_STRAY)
            PUSH(a, out->strays, t);
    }
}

assay_status weights_resolve(arena *a, const tensor_table *tensors, const quant_config *config,
                             weight_table *out, assay_error *err) {
    static const scheme *const gguf_schemes[] = {&scheme_gguf_scale, NULL};
    weight *items = arena_alloc_unzeroed(a, tensors->count, sizeof *items);
    *out = (weight_table){.items = items, .count = tensors->count, .names = tensors->names};
    if (tensors->count == 0 || (!config->loader.data && list_as_plain(tensors, items, out)))
        return ASSAY_OK;

    *out = (weight_table){.items = items};
    arena *scratch = arena_child(a);
    survey s = {.arena = a, .config = config, .defects = &out->defects, .err = err};
    const verdict *verdicts;
    if (method_is_known(config)) {
        verdicts = modules_survey(scratch, &s, tensors, is_gguf(tensors) ? gguf_schemes : schemes);
    } else {
        out->parameters = UNKNOWN_COUNT;
        out->why_uncounted = str_format(a, "the layout of the quantization method \"%.*s\" is not known",
                                        STR_ARG(config->loader))
                                 .data;
        verdicts = survey_blindly(scratch, a, tensors, out->why_uncounted);
    }
    list_by_verdict(a, tensors, verdicts, items, out);
    arena_free(scratch);
    return s.status;
}

const tensor *weight_part(const weight *w, size_t index) {
    return w->packed ? w->packed->stored[index] : index == 0 ? w->data : NULL;
}

uint64_t weight_parameters(const weight *w) {
    return w->packed ? w->packed->parameters : shape_elements(w->shape);
}

uint64_t weight_bytes(const weight *w) {
    uint64_t bytes = 0;
    for (size_t i = 0; weight_part(w, i); i++)
        bytes = count_add(bytes, weight_part(w, i)->bytes);
    return bytes;
}

bool weight_is_damaged(const weight *w) {
    for (size_t i = 0; weight_part(w, i); i++)
        if (weight_part(w, i)->unreadable)
            return true;
    return false;
}

const char *weight_type_name(const weight *w) {
    return w->packed ? w->packed->type_name : w->data->type->name;
}

bool weight_shape_is_exact(const weight *w) {
    return !w->packed || w->packed->padding == SHAPE_EXACT;
}

bool weight_shape_fits(const weight *w, shape expected) {
    unsigned padding = w->packed ? w->packed->padding : SHAPE_EXACT;
    bool fits = expected.rank == w->shape.rank;
    for (size_t i = 0; fits && padding != SHAPE_HIDDEN && i < expected.rank; i++)
        fits =
            w->shape.dims[i] == expected.dims[i] || w->shape.dims[i] == round_up(expected.dims[i], padding);
    return fits || padding == SHAPE_HIDDEN;
}
