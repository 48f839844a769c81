#include "base/shape.h"

#include "base/checked.h"

shape shape_copy(arena *a, const uint64_t *dims, size_t rank) {
    return (shape){arena_copy(a, dims, rank, sizeof *dims), rank};
}

shape shape_reversed(arena *a, shape s) {
    uint64_t *dims = arena_alloc_unzeroed(a, s.rank, sizeof *dims);
    for (size_t i = 0; i < s.rank; i++)
        dims[i] = s.dims[s.rank - 1 - i];
    return (shape){dims, s.rank};
}

bool shape_equal(shape a, shape b) {
    return a.rank == b.rank && (a.rank == 0 || memcmp(a.dims, b.dims, a.rank * sizeof *a.dims) == 0);
}

uint64_t shape_elements(shape s) {
    uint64_t elements = 1;
    for (size_t i = 0; i < s.rank; i++)
        elements = count_mul(elements, s.dims[i]);
    return elements;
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
