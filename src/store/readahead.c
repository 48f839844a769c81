#include "store/readahead.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/guard.h"
#include "store/names.h"

#define MAX_KEPT_BYTES (96 * MIB)
#define LARGEST_READ_BYTES (16 * MIB)

/* Nearly every safetensors header fits the first. A GGUF's holds its vocabulary, and no length. */
#define SHORT_HEADER_BYTES (100 * KIB)
#define LONG_HEADER_BYTES (2 * MIB)

typedef struct piece {
    struct piece *newer;
    extent where;
    char bytes[];
} piece;

struct readahead {
    pthread_mutex_t lock;
    piece *oldest, *newest;
    uint64_t bytes;
};

static void forget_oldest(readahead *r) {
    piece *p = r->oldest;
    r->oldest = p->newer;
    r->bytes -= p->where.end - p->where.start;
    free(p);
}

static void release(void *resource) {
    readahead *r = resource;
    while (r->oldest)
        forget_oldest(r);
    pthread_mutex_destroy(&r->lock);
}

readahead *readahead_create(arena *a) {
    readahead *r = NEW(a, readahead);
    pthread_mutex_init(&r->lock, NULL);
    arena_defer(a, release, r);
    return r;
}

void readahead_keep(readahead *r, extent where, const char *bytes) {
    size_t size = (size_t)(where.end - where.start);
    piece *p = malloc(sizeof *p + size);
    if (!p)
        guard_out_of_memory();
    *p = (piece){NULL, where};
    memcpy(p->bytes, bytes, size);
    pthread_mutex_lock(&r->lock);
    while (r->oldest && r->bytes + size > MAX_KEPT_BYTES)
        forget_oldest(r);
    *(r->oldest ? &r->newest->newer : &r->oldest) = p;
    r->newest = p;
    r->bytes += size;
    pthread_mutex_unlock(&r->lock);
}

static const piece *piece_holding(const readahead *r, const void *file, uint64_t offset) {
    const piece *p = r->oldest;
    while (p && !(p->where.file == file && p->where.start <= offset && offset < p->where.end))
        p = p->newer;
    return p;
}

size_t readahead_copy(readahead *r, const void *file, uint64_t offset, size_t size, char *out) {
    size_t done = 0;
    pthread_mutex_lock(&r->lock);
    for (const piece *p; done < size && (p = piece_holding(r, file, offset + done));) {
        size_t count = (size_t)MIN_OF(size - done, p->where.end - (offset + done));
        memcpy(out + done, p->bytes + (offset + done - p->where.start), count);
        done += count;
    }
    pthread_mutex_unlock(&r->lock);
    return done;
}

uint64_t readahead_gap_end(readahead *r, const void *file, uint64_t offset, uint64_t limit) {
    pthread_mutex_lock(&r->lock);
    for (const piece *p = r->oldest; p; p = p->newer)
        if (p->where.file == file && p->where.end > offset)
            limit = MIN_OF(limit, MAX_OF(p->where.start, offset));
    pthread_mutex_unlock(&r->lock);
    return limit;
}

size_t readahead_first_bytes(str name) {
    return is_leading_gguf(name) || str_ends(name, ".index.json") ? LONG_HEADER_BYTES : SHORT_HEADER_BYTES;
}

/* How far a run of this length grows: to 2 MiB, 6 MiB, and then by half. So three reads cover 9 MiB, and from
 * 4 MiB on no header costs more than one and a half times its bytes. */
static uint64_t grown(uint64_t length) {
    if (length < 3 * LONG_HEADER_BYTES)
        return length < SHORT_HEADER_BYTES  ? SHORT_HEADER_BYTES
               : length < LONG_HEADER_BYTES ? LONG_HEADER_BYTES
                                            : 3 * LONG_HEADER_BYTES;
    return length + length / 2;
}

extent readahead_plan(readahead *r, const shortage *lacking) {
    extent before = {0};
    uint64_t offset = lacking->offset, stop = lacking->limit;
    pthread_mutex_lock(&r->lock);
    for (const piece *p = r->oldest; p; p = p->newer) {
        if (p->where.file == lacking->file && p->where.start > offset)
            stop = MIN_OF(stop, p->where.start);
        else if (p->where.file == lacking->file && p->where.end <= offset && p->where.end > before.end)
            before = p->where;
    }
    pthread_mutex_unlock(&r->lock);

    /* A parser that has stepped over an array of numbers is still in its header, and may come back for it. */
    bool end_is_known = lacking->limit < lacking->file_size;
    bool steps_over =
        !end_is_known && is_leading_gguf(lacking->name) && offset - before.end < LONG_HEADER_BYTES;
    bool continues = before.file && (offset == before.end || steps_over);
    extent plan = {lacking->file, continues ? before.run_start : offset, continues ? before.end : offset,
                   stop};
    if (!end_is_known) {
        uint64_t usual = plan.start == 0 ? readahead_first_bytes(lacking->name)
                                         : plan.run_start + grown(plan.start - plan.run_start);
        plan.end = MIN_OF(stop, MAX_OF(usual, offset + lacking->size));
    }
    plan.end = MIN_OF(plan.end, plan.start + LARGEST_READ_BYTES);
    return plan;
}
