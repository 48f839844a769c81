/* One thread's latest read from a file, kept so that what lies within it need not be read again. */
#ifndef ASSAY_PACKING_WINDOW_H
#define ASSAY_PACKING_WINDOW_H

#include "store/store.h"

/* Start one with `window w = {.arena = a}`. */
typedef struct {
    arena *arena;
    const store_file *file;
    uint64_t offset;
    size_t size, capacity;
    char *bytes;
    store_stream stream;
} window;

static inline bool window_holds(const window *w, const store_file *file, uint64_t offset, size_t size) {
    return w->file == file && offset >= w->offset && size <= w->size && offset - w->offset <= w->size - size;
}

/* Points `out` at those bytes, which stay valid until the next call. A vector may be loaded at the last. */
assay_status window_fetch(window *w, const store_file *file, uint64_t offset, size_t size, const char **out,
                          assay_error *err);

/* How much to ask of this file's store at once: on a disk, what stays in the processor's cache. */
#define LOCAL_READ_BYTES (256 * KIB)
size_t best_read_bytes(const store_file *file);

/* A gap up to this long, such as alignment or a zip entry's header, costs less than another read. */
#define GAP_WORTH_READING (4 * KIB)

/* Bytes that one read can fetch. Those that it can't have no `file`. */
typedef struct {
    const store_file *file;
    uint64_t offset, bytes;
} file_span;

/* Whether `next` begins where `span` ends, or after a gap that is worth reading. */
bool span_leads_to(file_span span, file_span next);

/* Extends `span` over `next`, if they are neighbours and together not too long for one read. */
bool span_absorbs(file_span *span, file_span next);

#endif
