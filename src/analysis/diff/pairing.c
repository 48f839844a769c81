/* Between like formats weights pair by name. Only what is left over gets a second look. */
#include "analysis/diff/pairing.h"

#define LONGEST_PREFIX 3 /* segments */

size_t pairing_join(pairing *p, size_t in_a, size_t in_b) {
    if (p->pair_of[in_a] == 0) {
        PUSH(p->arena, p->pairs,
             (pair){&p->models[0]->weights.items[in_a], &p->models[1]->weights.items[in_b]});
        p->pair_of[in_a] = p->pairs.count;
    }
    p->taken[0][in_a] = p->taken[1][in_b] = true;
    return p->pair_of[in_a] - 1;
}

str placement_key(arena *a, str role, const placement *place) {
    return role.data
               ? str_format(a, "%.*s%s %" PRIu64, STR_ARG(role), place->bias ? ".bias" : "", place->layer)
               : role;
}

/* GGUF writers may drop outer extents of one. */
static shape without_outer_ones(shape s) {
    while (s.rank > 0 && s.dims[0] == 1)
        s = (shape){s.dims + 1, s.rank - 1};
    return s;
}

static void join_alike(pairing *p, size_t in_a, size_t in_b) {
    size_t at = pairing_join(p, in_a, in_b);
    pair *joined = &p->pairs.items[at];
    const weight *a = joined->a, *b = joined->b;
    bool same_shape = model_is_gguf(p->models[0])
                          ? shape_equal(without_outer_ones(a->shape), without_outer_ones(b->shape))
                          : shape_equal(a->shape, b->shape);
    if (same_shape)
        PUSH(p->arena, p->stretches, (stretch){at, a, b});
    else if (weight_shape_fits(a, b->shape) || weight_shape_fits(b, a->shape))
        joined->incomparable = "the packing hides its shape";
    else
        joined->reshaped = true;
}

/* What to know a weight by, in one round of pairing; absent to leave it out of that round. */
typedef str (*key_fn)(const pairing *p, size_t side, size_t index, const void *context);

static bool both_have_leftovers(const pairing *p) {
    return p->pairs.count < MIN_OF(p->models[0]->weights.count, p->models[1]->weights.count);
}

/* Joins the leftovers whose key exactly one weight on each side has. */
static void pair_leftovers(pairing *p, key_fn key_of, const void *context) {
    typedef struct {
        size_t count[2], index[2];
    } holders;
    LIST(holders) held = {0};
    name_map keys = {0};
    for (size_t side = 0; side < 2 && both_have_leftovers(p); side++) {
        for (size_t i = 0; i < p->models[side]->weights.count; i++) {
            str key = p->taken[side][i] ? (str){0} : key_of(p, side, i, context);
            if (!key.data)
                continue;
            size_t at = map_add(p->arena, &keys, key);
            if (at >= held.count)
                PUSH(p->arena, held, (holders){{0}});
            held.items[at].count[side]++;
            held.items[at].index[side] = i;
        }
    }
    for (size_t i = 0; i < held.count; i++)
        if (held.items[i].count[0] == 1 && held.items[i].count[1] == 1)
            join_alike(p, held.items[i].index[0], held.items[i].index[1]);
}

/* The name without the segments that wrappers add anywhere, and without `dropped[side]` leading ones. */
static str unwrapped_name(const pairing *p, size_t side, size_t index, const void *dropped) {
    static const char *const wrappers[] = {
        "_orig_mod", "module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module", "base_layer",
        "default",   NULL};
    builder b = {.arena = p->arena};
    size_t to_drop = ((const size_t *)dropped)[side];
    for (str rest = p->models[side]->weights.items[index].name, segment; str_split(&rest, '.', &segment);) {
        if (str_is_any(segment, wrappers))
            continue;
        if (to_drop == 0) {
            put_char(&b, '.');
            put(&b, segment);
        } else if (segment.size > 0 && is_digit(segment.data[0])) {
            break; /* a layer's number is no prefix */
        } else {
            to_drop--;
        }
    }
    return (str){b.data, b.size};
}

static str role_and_expert(const pairing *p, size_t side, size_t index, const void *layouts) {
    const placement *place = &((const layout *)layouts)[side].placements[index];
    str key = placement_key(p->arena, place->role, place);
    return key.data ? str_format(p->arena, "%s %" PRIu64, key.data, place->expert) : key;
}

static assay_status read_layouts(const pairing *p, layout out[2], assay_error *err) {
    TRY(layout_of(p->arena, p->models[0], p->arch_file, &out[0], err));
    return layout_of(p->arena, p->models[1], p->arch_file, &out[1], err);
}

static assay_status pair_like_formats(pairing *p, assay_error *err) {
    const weight_table *a = &p->models[0]->weights, *b = &p->models[1]->weights;
    for (size_t i = 0; i < a->count; i++) {
        bool in_step = i < b->count && str_equal(a->items[i].name, b->items[i].name);
        size_t at = in_step ? i : map_find(&b->names, a->items[i].name);
        if (at != NOT_FOUND)
            join_alike(p, i, at);
    }
    if (model_is_gguf(p->models[0]))
        return ASSAY_OK;

    /* A prefix comes off one side at a time, or an encoder would pair with a decoder. */
    pair_leftovers(p, unwrapped_name, (size_t[]){0, 0});
    for (size_t segments = 1; segments <= LONGEST_PREFIX; segments++) {
        pair_leftovers(p, unwrapped_name, (size_t[]){segments, 0});
        pair_leftovers(p, unwrapped_name, (size_t[]){0, segments});
    }
    /* Versions of transformers lay out the names of one architecture differently. */
    layout layouts[2];
    if (!both_have_leftovers(p) ||
        !str_equal(model_architecture(p->models[0]), model_architecture(p->models[1])))
        return ASSAY_OK;
    TRY(read_layouts(p, layouts, err));
    if (layouts[0].has_rules && layouts[1].has_rules)
        pair_leftovers(p, role_and_expert, layouts);
    return ASSAY_OK;
}

assay_status pair_models(arena *a, const model *first, const model *second, const char *arch_file,
                         pairing *out, assay_error *err) {
    *out = (pairing){
        .arena = a,
        .models = {first, second},
        .arch_file = arch_file,
        .across_formats = model_is_gguf(first) != model_is_gguf(second),
        .source_is_b = model_is_gguf(first) && !model_is_gguf(second),
        .pair_of = NEW_ARRAY(a, size_t, first->weights.count),
        .taken = {NEW_ARRAY(a, bool, first->weights.count), NEW_ARRAY(a, bool, second->weights.count)},
    };
    RESERVE(a, out->pairs, first->weights.count);
    RESERVE(a, out->stretches, first->weights.count);
    if (!out->across_formats)
        return pair_like_formats(out, err);
    layout layouts[2];
    TRY(read_layouts(out, layouts, err));
    pair_across_formats(out, layouts);
    return ASSAY_OK;
}
