/* What a model keeps between tokens, in bytes: the keys and values of attention, and recurrent state. */
#ifndef ASSAY_ANALYSIS_FIT_CACHE_H
#define ASSAY_ANALYSIS_FIT_CACHE_H

#include "arch/layout.h"

#define BATCH_TOKENS 512 /* llama.cpp's default -ub: how many it computes at once */

typedef struct {
    cache_list layers;
    const type_info *key_type, *value_type;
    uint64_t sequences;  /* which share a context evenly */
    bool like_llama_cpp; /* rounded up as it does; otherwise the least that any runtime needs */
} cache_plan;

/* Reads "q8_0", or "q8_0,q4_0" for keys and values apart. NULL means f16. */
assay_status cache_choose_types(cache_plan *plan, const char *types, assay_error *err);
const char *cache_type_name(const type_info *type);

/* ASSAY_USAGE if these layers can't be cached in the chosen types. */
assay_status cache_verify_types(const cache_plan *plan, assay_error *err);

/* How many tokens a layer has room for in each sequence. `window` is 0 if it doesn't slide. */
uint64_t cache_cells(const cache_plan *plan, uint64_t context, uint64_t window);

uint64_t cache_most_cells(const cache_plan *plan, uint64_t context); /* in any layer */

/* These are UNKNOWN_COUNT if the settings leave a size open. */
uint64_t cache_state_bytes(const cache_plan *plan, const layer_cache *layer);
uint64_t cache_layer_bytes(const cache_plan *plan, const layer_cache *layer,
                           uint64_t context); /* with state */
uint64_t cache_bytes(const cache_plan *plan, uint64_t context);

/* The context beyond which a sliding layer stops growing. */
uint64_t cache_knee(const cache_plan *plan, uint64_t window);

#endif
