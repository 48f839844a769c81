/* Puts side by side the elements that lie at regular strides in something that is read in runs. */
#ifndef ASSAY_PACKING_GATHER_H
#define ASSAY_PACKING_GATHER_H

#include "base/error.h"

typedef struct {
    uint64_t size, stride; /* in elements */
} axis;

#define STAGING_BYTES (256 * KIB)

typedef struct {
    /* Points `out` at `count` elements from `first` on, which stay valid until the next call. */
    assay_status (*fetch)(void *context, uint64_t first, size_t count, const char **out, assay_error *err);
    void *context;
    size_t width;                /* of an element, in bytes */
    uint64_t longest, worth_gap; /* in elements: the most to fetch at once, and the widest gap to fetch too */
    char *staging;               /* STAGING_BYTES to work in */
} element_source;

/* Up to MAX_RANK axes, outermost first and none of them empty, from element `first` on. */
assay_status gather(const element_source *source, uint64_t first, const axis *axes, size_t rank, void *out,
                    assay_error *err);

#endif
