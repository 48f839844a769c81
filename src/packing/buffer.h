/* Memory that is reused from one job to the next. */
#ifndef ASSAY_PACKING_BUFFER_H
#define ASSAY_PACKING_BUFFER_H

#include "base/arena.h"

#define WIDEST_VECTOR 64

/* Empty when zeroed. */
typedef struct {
    char *bytes;
    size_t capacity;
} buffer;

/* At least `size` bytes and a vector more, aligned for one. What it held may be lost. */
static inline void *buffer_room(arena *a, buffer *b, size_t size) {
    if (!b->bytes || size > b->capacity) {
        b->capacity = MAX_OF(size, 2 * b->capacity);
        char *bytes = arena_alloc_unzeroed(a, b->capacity + 2 * WIDEST_VECTOR, 1);
        b->bytes = bytes + -(uintptr_t)bytes % WIDEST_VECTOR;
    }
    return b->bytes;
}

#endif
