#include "analysis/fit_cache.h"

#include "base/checked.h"

#define CELL_MULTIPLE 256 /* llama.cpp rounds every count of cells up to this */

static const struct {
    const char *name;
    type_id id;
} cache_types[] = {
    {"f16", TYPE_F16},       {"bf16", TYPE_BF16},   {"f32", TYPE_F32},   {"q8_0", TYPE_Q8_0},
    {"q5_1", TYPE_Q5_1},     {"q5_0", TYPE_Q5_0},   {"q4_1", TYPE_Q4_1}, {"q4_0", TYPE_Q4_0},
    {"iq4_nl", TYPE_IQ4_NL}, {"fp8", TYPE_F8_E4M3},
};

static const type_info *cache_type_named(str name) {
    for (size_t i = 0; i < COUNT_OF(cache_types); i++)
        if (str_is_caseless(str_trim(name), cache_types[i].name))
            return &type_table[cache_types[i].id];
    return NULL;
}

const char *cache_type_name(const type_info *type) {
    size_t i = 0;
    while (cache_types[i].id != type->id)
        i++;
    return cache_types[i].name;
}

assay_status cache_choose_types(cache_plan *plan, const char *types, assay_error *err) {
    str both = str_of(types ? types : "f16");
    size_t comma = str_find(both, STR(","));
    plan->key_type = cache_type_named(str_take(both, comma));
    plan->value_type = comma == NOT_FOUND ? plan->key_type : cache_type_named(str_drop(both, comma + 1));
    if (plan->key_type && plan->value_type)
        return ASSAY_OK;
    return FAIL(err, ASSAY_USAGE,
                "--cache-type takes f16, bf16, f32, q8_0, q5_1, q5_0, q4_1, q4_0, iq4_nl or fp8, or two of "
                "them for keys and values, not \"%s\"",
                types);
}

static assay_status verify_type(const cache_plan *plan, const type_info *type, uint64_t head,
                                assay_error *err) {
    if (plan->like_llama_cpp && type->gguf_id == NOT_IN_GGUF)
        return FAIL(err, ASSAY_USAGE, "llama.cpp has no %s cache: q8_0 is nearest", cache_type_name(type));
    if (head != UNKNOWN_COUNT && head % type->block_values != 0)
        return FAIL(err, ASSAY_USAGE, "a %s cache has blocks of %d values, and can't hold heads of %" PRIu64,
                    cache_type_name(type), type->block_values, head);
    return ASSAY_OK;
}

assay_status cache_verify_types(const cache_plan *plan, assay_error *err) {
    EACH (const layer_cache, c, plan->layers) {
        if (c->latent && plan->key_type != plan->value_type)
            return FAIL(err, ASSAY_USAGE, "this model caches keys and values as one, so give one cache type");
        TRY(verify_type(plan, plan->key_type, c->key_head ? c->key_head : c->keys, err));
        TRY(verify_type(plan, plan->value_type, c->value_head ? c->value_head : c->values, err));
    }
    return ASSAY_OK;
}

static uint64_t padded(const cache_plan *plan, uint64_t cells) {
    return plan->like_llama_cpp ? round_up(cells, CELL_MULTIPLE) : cells;
}

/* In llama.cpp a sliding layer holds a batch beside its window. */
static uint64_t window_cells(const cache_plan *plan, uint64_t window) {
    return padded(plan, count_add(window, plan->like_llama_cpp ? BATCH_TOKENS : 0));
}

uint64_t cache_cells(const cache_plan *plan, uint64_t context, uint64_t window) {
    if (context == UNKNOWN_COUNT || window == UNKNOWN_COUNT)
        return UNKNOWN_COUNT;
    uint64_t share =
        plan->like_llama_cpp ? padded(plan, context) / plan->sequences : divide_up(context, plan->sequences);
    return MIN_OF(padded(plan, share), window ? window_cells(plan, window) : UINT64_MAX);
}

uint64_t cache_most_cells(const cache_plan *plan, uint64_t context) {
    uint64_t most = 0;
    EACH (const layer_cache, c, plan->layers) {
        uint64_t cells = c->keys > 0 && !c->shared ? cache_cells(plan, context, c->window) : 0;
        most = MAX_OF(most, cells);
    }
    return most;
}

uint64_t cache_knee(const cache_plan *plan, uint64_t window) {
    return count_mul(window_cells(plan, window), plan->sequences);
}

static uint64_t row_bytes(const type_info *type, uint64_t values) {
    return type_bytes(type, (shape){&values, 1});
}

uint64_t cache_state_bytes(const cache_plan *plan, const layer_cache *layer) {
    return count_mul(count_add(layer->conv, layer->recurrent), plan->sequences * sizeof(float));
}

uint64_t cache_layer_bytes(const cache_plan *plan, const layer_cache *layer, uint64_t context) {
    if (layer->shared)
        return layer->shared == UNKNOWN_COUNT ? UNKNOWN_COUNT : 0;
    uint64_t cell =
        count_add(row_bytes(plan->key_type, layer->keys), row_bytes(plan->value_type, layer->values));
    uint64_t cells = cell > 0 ? count_mul(cache_cells(plan, context, layer->window), plan->sequences) : 0;
    return count_add(count_mul(cells, cell), cache_state_bytes(plan, layer));
}

uint64_t cache_bytes(const cache_plan *plan, uint64_t context) {
    uint64_t bytes = 0;
    EACH (const layer_cache, c, plan->layers)
        bytes = count_add(bytes, cache_layer_bytes(plan, c, context));
    return bytes;
}
