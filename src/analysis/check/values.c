/* --deep: values that no sound weight has. */
#include "analysis/check/values.h"

#include <math.h>

#include "model/names.h"

#define PLACES_SHOWN 3
#define SHORTEST_STRETCH (32 * KIB) /* values; the last piece of a weight may be only a few */
#define SEARCH_BATCH (256 * KIB)

static const rule rule_not_finite = {"not-finite", SEVERITY_ERROR};
static const rule rule_zeroed = {"zeroed", SEVERITY_WARNING};

/* What the pieces of one weight showed. */
typedef struct {
    uint64_t search_from; /* no value before this position is NaN or infinite */
    uint64_t zeros_so_far, longest_zeros;
} trace;

typedef struct {
    checker *ck;
    LIST(measured) items; /* the model's weights, then the codes of packed ones */
    trace *traces;        /* numbered alike */
} inspection;

static void on_piece(void *context, const measured *item, uint64_t first, const moments *piece) {
    const inspection *in = context;
    trace *t = &in->traces[item - in->items.items];
    if (first != UNKNOWN_COUNT && item->moments.nan + item->moments.inf == piece->nan + piece->inf)
        t->search_from = first;
    t->zeros_so_far = is_all_zero(piece) ? t->zeros_so_far + piece->zeros : 0;
    t->longest_zeros = MAX_OF(t->longest_zeros, t->zeros_so_far);
}

/* Zeroed integer codes decode to plausible values, so a hole in them shows only in their bytes. */
static const weight *codes_as_bytes(arena *a, const weight *w) {
    tensor *bytes = arena_copy(a, w->data, 1, sizeof *bytes);
    bytes->type = &type_table[TYPE_U8];
    bytes->shape = (shape){&bytes->bytes, 1};
    weight *codes = NEW(a, weight);
    *codes = (weight){w->name, bytes->shape, bytes};
    return codes;
}

static assay_status inspect(inspection *in, assay_error *err) {
    arena *a = in->ck->arena;
    const weight_table *weights = &in->ck->model->weights;
    for (size_t i = 0; i < weights->count; i++)
        PUSH(a, in->items, (measured){&weights->items[i]});
    EACH (const weight, w, *weights)
        if (w->packed && w->data->type->number == NUMBER_INTEGER && !w->data->strides &&
            w->data->bytes >= SHORTEST_STRETCH)
            PUSH(a, in->items, (measured){codes_as_bytes(a, w)});
    in->traces = NEW_ARRAY(a, trace, in->items.count);
    return measure_weights(a, in->items.items, in->items.count,
                           &(measure_options){in->ck->options->threads, on_piece, in}, err);
}

static void note_unread(const inspection *in) {
    size_t unread = 0;
    const char *why = NULL;
    for (size_t i = 0; i < in->ck->model->weights.count; i++) {
        unread += in->items.items[i].undecodable != NULL;
        why = why ? why : in->items.items[i].undecodable;
    }
    in->ck->coverage.weights_read = in->ck->model->weights.count - unread;
    if (why)
        check_skip(in->ck, "%s could not be decoded: %s.", plural(in->ck->arena, unread, "weight"), why);
}

/* ---- NaN and infinity ---- */

/* Masks and clipping bounds are infinite on purpose. */
static bool may_be_infinite(str name) {
    str leaf = str_after_last(name, '.');
    return str_contains(name, "mask") || str_contains(leaf, "min") || str_contains(leaf, "max") ||
           str_ends(name, "attn.bias") || str_ends(name, "attention.bias");
}

static assay_status find_first(arena *a, const weight *w, uint64_t *position, assay_error *err) {
    weight_reader *reader = weight_reader_make(a);
    double *values = arena_alloc_unzeroed(a, SEARCH_BATCH, sizeof *values);
    for (uint64_t end = shape_elements(w->shape); *position < end;) {
        size_t count = (size_t)MIN_OF(end - *position, SEARCH_BATCH);
        TRY(weight_read_doubles(reader, w, *position, count, values, err));
        for (size_t i = 0; i < count; i++, ++*position)
            if (!isfinite(values[i]))
                return ASSAY_OK;
    }
    return ASSAY_OK;
}

static assay_status show_place(const inspection *in, finding *f, size_t index, assay_error *err) {
    arena *a = in->ck->arena, *scratch = arena_child(a);
    const measured *item = &in->items.items[index];
    const weight *w = item->weight;
    uint64_t position = in->traces[index].search_from, place[MAX_RANK];
    TRY(find_first(scratch, w, &position, err));
    arena_free(scratch);
    for (size_t axis = w->shape.rank; axis-- > 0; position /= w->shape.dims[axis])
        place[axis] = position % w->shape.dims[axis];
    bool scaled =
        w->data->type->number == NUMBER_QUANTIZED || (w->packed && w->data->type->number == NUMBER_INTEGER);
    finding_detail(in->ck, f, "", "%s: %s NaN and %s infinite of %s, the first at %s%s", w->name.data,
                   worded(a, put_grouped, item->moments.nan), worded(a, put_grouped, item->moments.inf),
                   plural(a, moments_count(&item->moments), "value"),
                   shape_text(a, (shape){place, w->shape.rank}),
                   scaled ? ", from a scale that is not finite" : "");
    return ASSAY_OK;
}

static assay_status check_finite(const inspection *in, assay_error *err) {
    checker *ck = in->ck;
    size_t total = ck->model->weights.count;
    LIST(size_t) bad = {0};
    str_list names = {0};
    for (size_t i = 0; i < total; i++) {
        const measured *item = &in->items.items[i];
        if (item->moments.nan > 0 || (item->moments.inf > 0 && !may_be_infinite(item->weight->name))) {
            PUSH(ck->arena, bad, i);
            PUSH(ck->arena, names, item->weight->data->name);
        }
    }
    if (bad.count == 0)
        return ASSAY_OK;
    builder where = {.arena = ck->arena};
    if (bad.count > total / 2)
        put_c(&where, ": nearly everywhere, as when training diverges");
    else
        put_layers_of(&where, ", in ", &names);
    finding *f = check_report(ck, &rule_not_finite, "NaN or infinity in %zu of %s%s", bad.count,
                              plural(ck->arena, total, "weight"), builder_str(&where).data);
    f->tensors = names;
    for (size_t i = 0; i < MIN_OF(bad.count, PLACES_SHOWN); i++)
        TRY(show_place(in, f, bad.items[i], err));
    return ASSAY_OK;
}

/* ---- Zeros ---- */

bool name_is_table(str name) {
    return str_contains(name, "emb") || str_contains(name, "lm_head") || str_contains(name, "wte") ||
           str_ends(name, "shared.weight") || str_is(name, "output.weight") ||
           str_contains(name, "output_layer");
}

/* Biases, norms, masks and the tables of token types are often zero in a sound model. */
static bool is_learnt_matrix(const weight *w) {
    bool named = str_ends(w->name, "weight") || (name_is_expert(w->name) && !str_contains(w->name, "bias"));
    return named && w->shape.rank >= 2 && w->shape.dims[0] > 1 &&
           shape_elements(w->shape) / 2 >= w->shape.dims[0] && !str_contains(w->name, "token_type") &&
           !str_contains(w->name, "norm");
}

static bool has_hole(const measured *item, const trace *t) {
    uint64_t count = moments_count(&item->moments);
    return is_all_zero(&item->moments) ||
           (t->longest_zeros >= SHORTEST_STRETCH &&
            (!name_is_table(item->weight->name) || t->longest_zeros > count / 4));
}

static void check_zeros(const inspection *in) {
    checker *ck = in->ck;
    arena *a = ck->arena;
    name_map names = {0}, files = {0};
    size_t matrices = 0, whole = 0;
    for (size_t i = 0; i < in->items.count; i++) {
        const measured *item = &in->items.items[i];
        if (!is_learnt_matrix(weight_find(&ck->model->weights, item->weight->name)))
            continue;
        matrices += i < ck->model->weights.count;
        size_t known = names.names.count;
        if (has_hole(item, &in->traces[i]) && map_add(a, &names, item->weight->data->name) == known) {
            whole += is_all_zero(&item->moments);
            map_add(a, &files, str_of(item->weight->data->container->file->name));
        }
    }
    if (names.names.count == 0)
        return;
    builder b = {.arena = a};
    if (whole > 0)
        put_format(&b, "%zu", whole);
    if (whole < names.names.count)
        put_format(&b, "%slong stretches of %zu", whole > 0 ? " and " : "", names.names.count - whole);
    finding *f = check_report_on(
        ck, &rule_zeroed, names.names,
        "zeros fill %s of the %zu matrices, as after a download that reserved its space and stopped",
        builder_str(&b).data, matrices);
    finding_some(ck, f, "in", &files.names);
    f->severity = whole > 1 && whole > matrices / 4 ? SEVERITY_ERROR : f->severity;
}

assay_status check_values(checker *ck, assay_error *err) {
    if (!ck->options->deep || ck->model->weights.count == 0)
        return ASSAY_OK;
    if (check_has(ck, "group-index")) {
        check_skip(ck, "The values were not read: some can't be decoded.");
        return ASSAY_OK;
    }
    inspection in = {ck};
    TRY(inspect(&in, err));
    note_unread(&in);
    TRY(check_finite(&in, err));
    if (ck->model->kind == KIND_MODEL || ck->model->kind == KIND_PROJECTOR)
        check_zeros(&in);
    return check_training(ck, in.items.items, err);
}
