/* A window that slides over a range of a file, so that a header of any length is read in constant memory.
 * After the first failure every read gives zero: test once a record, and in every loop. */
#ifndef ASSAY_BASE_CURSOR_H
#define ASSAY_BASE_CURSOR_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/str.h"

/* This many zero bytes follow the window, so that a scanner may load whole words up to its end. */
#define CURSOR_PADDING 16

/* Fills `out` exactly. The reader will not ask for anything from `limit` on. */
typedef assay_status (*cursor_read_fn)(const void *source, uint64_t offset, size_t size, uint64_t limit,
                                       void *out, assay_error *err);

typedef enum {
    CURSOR_OK,
    CURSOR_PAST_END,  /* asked for more than the range holds */
    CURSOR_STOPPED,   /* by the parser, which knows why */
    CURSOR_UNREADABLE /* the read function failed: see `err` */
} cursor_state;

typedef struct {
    const char *at, *end;
    uint64_t end_offset;   /* where in the file the window ends */
    uint64_t start, limit; /* the range */
    cursor_state state;
    uint64_t failed_at;
    cursor_read_fn read;
    const void *source;
    assay_error *err;
    arena *arena;
    char *window;
    size_t capacity;
} cursor;

/* A cursor with no range yet. Its window is kept from one range to the next. */
cursor cursor_make(arena *a, assay_error *err);
void cursor_open(cursor *c, cursor_read_fn read, const void *source, uint64_t start, uint64_t limit);
void cursor_open_memory(cursor *c, const str *bytes);

/* Makes the next `count` bytes, which must be there, the whole range. */
void cursor_narrow(cursor *c, uint64_t count);

/* Goes back or forward to `offset`, and forgets any failure. */
void cursor_seek(cursor *c, uint64_t offset);

/* Makes at least `need` bytes follow `at`, or fails. Pointers into the window become invalid. */
bool cursor_refill(cursor *c, size_t need);
void cursor_fail(cursor *c, cursor_state why);
void cursor_skip_far(cursor *c, uint64_t count);

static inline bool cursor_ok(const cursor *c) {
    return c->state == CURSOR_OK;
}

static inline size_t cursor_buffered(const cursor *c) {
    return (size_t)(c->end - c->at);
}

static inline uint64_t cursor_offset(const cursor *c) {
    return c->end_offset - cursor_buffered(c);
}

static inline uint64_t cursor_left(const cursor *c) {
    return cursor_ok(c) ? c->limit - cursor_offset(c) : 0;
}

/* The next `count` bytes, valid until the next read; absent on failure. */
static inline str cursor_take(cursor *c, size_t count) {
    if (UNLIKELY(cursor_buffered(c) < count) && !cursor_refill(c, count))
        return (str){0};
    c->at += count;
    return (str){c->at - count, count};
}

/* Up to `count` bytes, fewer at the end of the range, without moving on. */
str cursor_peek(cursor *c, size_t count);

static inline void cursor_skip(cursor *c, uint64_t count) {
    if (UNLIKELY(count > cursor_buffered(c)))
        cursor_skip_far(c, count);
    else
        c->at += count;
}

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t cursor_le(cursor *c, size_t width) {
    const char *bytes = cursor_take(c, width).data;
    return bytes ? load_le64(bytes) & UINT64_MAX >> (64 - 8 * width) % 64 : 0;
}

static inline uint64_t cursor_be(cursor *c, size_t width) {
    return __builtin_bswap64(cursor_le(c, width)) >> (64 - 8 * width) % 64;
}

#endif
