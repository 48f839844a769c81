/* A LoRA in any of its forms: which tensors are the two factors of each update, and how they multiply. */
#ifndef ASSAY_MODEL_ADAPTER_H
#define ASSAY_MODEL_ADAPTER_H

#include "model/model.h"

#define PEFT_PREFIX "base_model.model."

typedef enum { ADAPTER_PEFT, ADAPTER_GGUF, ADAPTER_MLX, ADAPTER_KOHYA, ADAPTER_DIFFUSERS } adapter_form;

typedef enum {
    FACTOR_RANK_FIRST,  /* [experts, rank, length] */
    FACTOR_RANK_LAST,   /* [experts, length, rank] */
    FACTOR_EXPERTS_LAST /* [length, rank, experts] */
} factor_layout;

typedef struct {
    const weight *weight; /* NULL if the file lacks this half */
    factor_layout layout;
    uint64_t length; /* the update's inputs for A, and its outputs for B */
} lora_factor;

typedef enum {
    PAIR_WHOLE,
    PAIR_HALF,
    PAIR_MISFIT, /* A and B differ in rank */
    PAIR_UNUSUAL /* a variant whose update is not B A, such as a grouped convolution */
} pair_state;

/* One update: scale x B A, for each expert. */
typedef struct {
    str module;  /* what it adapts, as the base would name it, without ".weight" */
    str written; /* the same as this file spells it */
    pair_state state;
    lora_factor a, b;
    uint64_t rank, experts;
    bool is_embedding;
    bool is_parameter;       /* one of PEFT's target_parameters: `module` ends in the parameter's name */
    const weight *alpha;     /* a scalar tensor: then the scale is alpha / rank, unless alpha is 0 */
    const weight *magnitude; /* DoRA's */
    maybe_real scale;        /* what the settings give */
    uint64_t stated_rank;    /* UNKNOWN_COUNT if no setting states one */
    str rank_key;            /* that setting, as --set takes it */
} lora_pair;

/* A tensor that replaces the base's, such as a classifier or a resized embedding. */
typedef struct {
    str name; /* as the base would name it */
    const weight *weight;
} carried_weight;

typedef struct {
    adapter_form form;
    LIST(lora_pair) pairs; /* in natural order of their modules */
    LIST(carried_weight) carried;
} adapter;

/* It has no pairs if `m` is not a LoRA. No values are read. */
adapter adapter_read(arena *a, const model *m);

const char *adapter_form_name(adapter_form form);

/* ---- adapter_settings.c ---- */

/* Fills in each pair's stated rank and scale, and names the parameters that PEFT's wrappers stand for. */
void adapter_apply_settings(arena *a, const model *m, adapter *lora);

/* ---- adapter_base.c ---- */

/* The adapter's names begin with `from` where the base's begin with `to`. */
typedef struct {
    str from, to;
} prefix_change;

typedef struct {
    const weight *weight; /* NULL if the base has none of that name */
    prefix_change change; /* that it took to find it; both empty if none */
} base_match;

/* Whether they are of the diffusion world, where each tool names the same modules its own way. */
bool adapter_is_for_diffusion(const adapter *lora, const model *base);

/* A match for each pair, then one for each carried weight. */
const base_match *adapter_match(arena *a, const adapter *lora, const model *base);

/* Whether the update has the shape of `base`, either way round. */
bool pair_fits(const lora_pair *pair, shape base);

#endif
