/* How much of a GGUF llama.cpp can keep on one GPU. */
#ifndef ASSAY_ANALYSIS_FIT_OFFLOAD_H
#define ASSAY_ANALYSIS_FIT_OFFLOAD_H

#include "analysis/fit_cache.h"

typedef struct {
    uint64_t layers;               /* the output counts as one more, as it does for -ngl */
    uint64_t gpu_layers;           /* -ngl */
    uint64_t cpu_expert_layers;    /* --n-cpu-moe */
    uint64_t gpu_bytes, cpu_bytes; /* weights and cache */
} offload;

/* The bytes of the layers for multi-token prediction, which llama.cpp loads only to draft with them. */
uint64_t draft_bytes(arena *a, const model *m);

/* The most that fits in `room` bytes. Experts leave the GPU before whole layers do, since each token uses
 * only a few of them. NULL if llama.cpp takes no such number of layers. The model's sizes must be known. */
const offload *offload_plan(arena *a, const model *m, const cache_plan *cache, uint64_t context,
                            uint64_t room);

#endif
