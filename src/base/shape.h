#ifndef ASSAY_BASE_SHAPE_H
#define ASSAY_BASE_SHAPE_H

#include "base/builder.h"
#include "base/checked.h"

/* numpy's limit, and so more than any writer uses. */
#define MAX_RANK 64

/* Extents, outermost first in every format. A scalar has rank 0. */
typedef struct {
    const uint64_t *dims;
    size_t rank;
} shape;

shape shape_copy(arena *a, const uint64_t *dims, size_t rank);
shape shape_reversed(arena *a, shape s); /* GGUF's own order */

static inline bool shape_equal(shape a, shape b) {
    size_t alike = 0;
    while (a.rank == b.rank && alike < a.rank && a.dims[alike] == b.dims[alike])
        alike++;
    return a.rank == b.rank && alike == a.rank;
}

/* UNKNOWN_COUNT on overflow. */
static inline uint64_t shape_elements(shape s) {
    uint64_t elements = 1;
    for (size_t i = 0; i < s.rank; i++)
        elements = count_mul(elements, s.dims[i]);
    return elements;
}

void put_shape(builder *b, shape s); /* [4096, 11008] */
const char *shape_text(arena *a, shape s);

#endif
