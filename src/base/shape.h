#ifndef ASSAY_BASE_SHAPE_H
#define ASSAY_BASE_SHAPE_H

#include "base/builder.h"

/* numpy's limit, and so more than any writer uses. */
#define MAX_RANK 64

/* Extents, outermost first in every format. A scalar has rank 0. */
typedef struct {
    const uint64_t *dims;
    size_t rank;
} shape;

shape shape_copy(arena *a, const uint64_t *dims, size_t rank);
shape shape_reversed(arena *a, shape s); /* GGUF's own order */
bool shape_equal(shape a, shape b);
uint64_t shape_elements(shape s); /* UNKNOWN_COUNT on overflow */

void put_shape(builder *b, shape s); /* [4096, 11008] */
const char *shape_text(arena *a, shape s);

#endif
