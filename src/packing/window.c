#include "packing/window.h"

#define CACHE_LINE 64

static void make_room(window *w, size_t size) {
    w->capacity = MAX_OF(size, 2 * w->capacity);
    char *bytes = arena_alloc_unzeroed(w->arena, w->capacity + 2 * CACHE_LINE, 1);
    w->bytes = bytes + -(uintptr_t)bytes % CACHE_LINE;
}

assay_status window_fetch(window *w, const store_file *file, uint64_t offset, size_t size, const char **out,
                          assay_error *err) {
    if (!window_holds(w, file, offset, size)) {
        w->file = NULL;
        if (!w->bytes || size > w->capacity)
            make_room(w, size);
        TRY(store_read(file, offset, size, w->bytes, err));
        *w = (window){w->arena, file, offset, size, w->capacity, w->bytes};
    }
    *out = w->bytes + (offset - w->offset);
    return ASSAY_OK;
}

size_t best_read_bytes(const store_file *file) {
    return MAX_OF(LOCAL_READ_BYTES, file->store->efficient_read_bytes);
}
