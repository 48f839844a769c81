/* A part of one weight, chosen as numpy would, and its values. */
#ifndef ASSAY_ANALYSIS_SLICE_H
#define ASSAY_ANALYSIS_SLICE_H

#include "packing/reader.h"

typedef struct {
    uint64_t start, count, step;
} slice_axis;

typedef struct {
    const weight *weight;
    slice_axis *axes; /* one for each of the weight's */
    shape shape;      /* of the result, which lacks the axes that were given one index */
} slice;

/* `text` is like "3, :8, -4:" or "..., ::2"; NULL takes everything. */
assay_status slice_parse(arena *a, const weight *w, const char *text, slice *out, assay_error *err);

typedef assay_status (*values_fn)(void *context, const void *values, size_t count, assay_error *err);

/* Asks the store whether it will serve this much. */
assay_status slice_admit(const slice *s, assay_error *err);

/* Hands the values to `take`, a batch at a time, in row-major order. A vector may be loaded at the last. */
assay_status slice_read(arena *a, const slice *s, value_form form, values_fn take, void *context,
                        assay_error *err);

#endif
