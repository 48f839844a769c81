#include "base/shape.h"

shape shape_copy(arena *a, const uint64_t *dims, size_t rank) {
    return (shape){arena_copy(a, dims, rank, sizeof *dims), rank};
}

shape shape_reversed(arena *a, shape s) {
    uint64_t *dims = arena_alloc_unzeroed(a, s.rank, sizeof *dims);
    for (size_t i = 0; i < s.rank; i++)
        dims[i] = s.dims[s.rank - 1 - i];
    return (shape){dims, s.rank};
}

void put_shape(builder *b, shape s) {
    put_char(b, '[');
    for (size_t i = 0; i < s.rank; i++) {
        if (i > 0)
            put(b, STR(", "));
        put_count(b, s.dims[i]);
    }
    put_char(b, ']');
}

const char *shape_text(arena *a, shape s) {
    builder b = {.arena = a};
    put_shape(&b, s);
    return builder_str(&b).data;
}
