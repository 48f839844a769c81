/* The digests of a model's tensors, and of the model as a whole. docs/hash.md defines both, and people store
 * them: neither may ever change. */
#ifndef ASSAY_ANALYSIS_DIGESTS_H
#define ASSAY_ANALYSIS_DIGESTS_H

#include "analysis/hasher.h"
#include "model/model.h"

typedef struct {
    hash_algorithm algorithm;
    const char *match; /* a glob; may be NULL */
    uint64_t threads;
    uint64_t most_bytes; /* of each tensor, for a quick comparison; UNKNOWN_COUNT for the true digests */
} digest_options;

typedef struct {
    str name, digest;
    const char *unreadable; /* why it has no digest */
    const tensor *tensor;
} tensor_digest;

typedef struct {
    LIST(tensor_digest) tensors; /* in on-disk order */
    size_t unreadable_count;
    str model; /* absent unless every tensor of the whole model has a digest */
} digests;

assay_status digest_model(arena *a, const model *m, const digest_options *options, digests *out,
                          assay_error *err);

#endif
