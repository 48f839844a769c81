/* The memory that a model needs to run, and what a budget allows. */
#ifndef ASSAY_ANALYSIS_FIT_H
#define ASSAY_ANALYSIS_FIT_H

#include "analysis/fit_offload.h"
#include "analysis/fit_working.h"
#include "model/choices.h"

#define MAX_CONTEXT ((uint64_t)UINT32_MAX)
#define MAX_SEQUENCES 65536

typedef struct {
    uint64_t context; /* of all sequences together; 0 for the one that the model was trained for */
    uint64_t parallel;
    const char *cache_type;
    uint64_t memory;  /* UNKNOWN_COUNT for no budget */
    uint64_t working; /* an allowance for the runtime's own buffers; UNKNOWN_COUNT for an estimate */
    const char *arch_file;
} fit_options;

#define DEFAULT_FIT_OPTIONS                                                                                  \
    { .parallel = 1, .memory = UNKNOWN_COUNT, .working = UNKNOWN_COUNT }

/* Layers that keep the same things. */
typedef struct {
    const char *kind; /* "full", "sliding", "latent", "shared" or "recurrent" */
    uint64_t layers;
    uint64_t window, tokens; /* for each sequence; UNKNOWN_COUNT where they don't apply */
    uint64_t bytes;
} cache_group;

typedef struct {
    uint64_t context, cache_bytes, working_bytes, total_bytes;
} fit_point;

/* Any count may be UNKNOWN_COUNT, and then `unknowns` says why. */
typedef struct {
    const model *model;
    fit_options options;
    cache_plan cache;
    batch_sizes batch;
    uint64_t context, trained_context;
    uint64_t weights_bytes, draft_bytes; /* the first leaves out the second */
    uint64_t cache_bytes, state_bytes;   /* the first includes the second */
    uint64_t working_bytes, total_bytes;
    LIST(cache_group) groups;
    LIST(fit_point) curve;
    str_list unknowns;
    bool doubtful; /* the settings, from which the cache is computed, disagree with the weights */

    /* With a budget. */
    const datum *fits;        /* a flag, or NULL if that can't be told */
    uint64_t longest_context; /* up to the trained or the asked one, whichever is longer; 0 if none fits */
    const offload *offload;   /* for a GGUF */
} fit;

assay_status fit_model(arena *a, const model *m, const fit_options *options, fit *out, assay_error *err);

/* The same model with weights of another size, as in another quantization. It has no curve or offload. */
fit fit_with_weights(arena *a, const fit *f, uint64_t weights_bytes);

/* One of the models in a folder or repository. */
typedef struct {
    str name;
    const char *source;
    uint64_t context, weights_bytes, cache_bytes, working_bytes, total_bytes, longest_context;
    const datum *fits;
    bool by_file_size;   /* its header was not read, but that of another quantization of the model */
    const char *problem; /* why something is unknown */
} fit_choice;

typedef LIST(fit_choice) fit_choice_list;

/* Smallest first. It is empty unless the store holds several models. */
assay_status fit_choices(arena *a, store *s, const source_options *source, const fit_options *options,
                         fit_choice_list *out, assay_error *err);

#endif
