/* Tensors whose elements are not side by side: PyTorch saves transposes and slices as they lie in memory.
 * They are gathered a band at a time, in the order of the file, so that a transpose is not read
 * by elements. */
#ifndef ASSAY_PACKING_VIEW_H
#define ASSAY_PACKING_VIEW_H

#include "format/container.h"
#include "packing/window.h"

/* Elements that are consecutive in row-major order. */
typedef struct {
    uint64_t first;
    size_t count;
} band;

/* Whether it has every element of one stretch of the file, once, in some order. */
bool view_is_dense(const tensor *t);

/* These are for a tensor that has elements. */
uint64_t view_band_count(const tensor *t);
uint64_t view_band_holding(const tensor *t, uint64_t element);
band view_band(const tensor *t, uint64_t index);

/* About how much of the file is read to gather every band once: each takes in the gaps between
 * its elements. */
uint64_t view_read_bytes(const tensor *t);

/* `staging` has STAGING_BYTES: see gather.h. */
assay_status view_gather(window *w, const tensor *t, band b, char *staging, char *out, assay_error *err);

#endif
