#include "packing/window.h"

#define CACHE_LINE 64

/* What is outgrown stays in the arena, so anything sizeable goes straight to the length of a full read. */
static void make_room(window *w, size_t size, size_t full_read) {
    size_t capacity = MAX_OF(size, 2 * w->capacity);
    if (size <= full_read && capacity > full_read / 8)
        capacity = full_read;
    /* One line is for aligning it, and one for the vector that a kernel loads at its last byte. */
    char *bytes = arena_alloc_unzeroed(w->arena, capacity + 2 * CACHE_LINE, 1);
    w->bytes = bytes + -(uintptr_t)bytes % CACHE_LINE;
    w->capacity = capacity;
}

assay_status window_fetch(window *w, const store_file *file, uint64_t offset, size_t size, const char **out,
                          assay_error *err) {
    if (!window_holds(w, file, offset, size)) {
        w->file = NULL;
        if (!w->bytes || size > w->capacity)
            make_room(w, size, best_read_bytes(file));
        TRY(stream_read(&w->stream, file, offset, size, w->bytes, err));
        w->file = file;
        w->offset = offset;
        w->size = size;
    }
    *out = w->bytes + (offset - w->offset);
    return ASSAY_OK;
}

/* A little short of the store's round figure, or each buffer would spill into one more huge page. */
size_t best_read_bytes(const store_file *file) {
    size_t efficient = file->store->efficient_read_bytes;
    return MAX_OF(LOCAL_READ_BYTES, efficient - efficient / 256);
}

bool span_leads_to(file_span span, file_span next) {
    uint64_t end = span.offset + span.bytes;
    return span.file && span.file == next.file && next.offset >= end &&
           next.offset - end <= GAP_WORTH_READING;
}

bool span_absorbs(file_span *span, file_span next) {
    if (!span->file || span->file != next.file || next.offset < span->offset ||
        next.offset > span->offset + span->bytes + GAP_WORTH_READING)
        return false;
    uint64_t bytes = MAX_OF(span->bytes, next.offset + next.bytes - span->offset);
    if (bytes > best_read_bytes(span->file))
        return false;
    span->bytes = bytes;
    return true;
}
