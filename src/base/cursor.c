#include "base/cursor.h"

#include "base/progress.h"

/* A header's end is not known in advance, so reads start small. They stop growing while the window still
 * fits the processor's cache. */
#define FIRST_READ_BYTES (16 * KIB)
#define LARGEST_READ_BYTES (64 * KIB)

static void empty_window(cursor *c, uint64_t offset) {
    static const char nothing[CURSOR_PADDING];
    c->at = c->end = nothing;
    c->end_offset = offset;
}

cursor cursor_make(arena *a, assay_error *err) {
    cursor c = {.arena = a, .err = err};
    empty_window(&c, 0);
    return c;
}

void cursor_seek(cursor *c, uint64_t offset) {
    c->state = CURSOR_OK;
    empty_window(c, MIN_OF(offset, c->limit));
}

void cursor_open(cursor *c, cursor_read_fn read, const void *source, uint64_t start, uint64_t limit) {
    c->read = read;
    c->source = source;
    c->start = MIN_OF(start, limit);
    c->limit = limit;
    cursor_seek(c, start);
}

static assay_status read_memory(const void *source, uint64_t offset, size_t size, uint64_t limit, void *out,
                                assay_error *err) {
    (void)limit, (void)err;
    memcpy(out, ((const str *)source)->data + offset, size);
    return ASSAY_OK;
}

void cursor_open_memory(cursor *c, const str *bytes) {
    cursor_open(c, read_memory, bytes, 0, bytes->size);
}

void cursor_narrow(cursor *c, uint64_t count) {
    c->start = cursor_offset(c);
    c->limit = c->start + count;
    if (count < cursor_buffered(c)) {
        c->end = memset(c->window + (c->at - c->window) + count, 0, CURSOR_PADDING);
        c->end_offset = c->limit;
    }
}

void cursor_fail(cursor *c, cursor_state why) {
    if (!cursor_ok(c))
        return;
    c->state = why;
    c->failed_at = cursor_offset(c);
    empty_window(c, c->failed_at);
}

/* Moves the unread bytes to the start of a window of at least `size` bytes. */
static void slide_window(cursor *c, size_t size) {
    size_t kept = cursor_buffered(c), from = kept > 0 ? (size_t)(c->at - c->window) : 0;
    if (size + CURSOR_PADDING > c->capacity) {
        c->window = arena_grow(c->arena, c->window, c->capacity, size + CURSOR_PADDING, 1);
        c->capacity = size + CURSOR_PADDING;
    }
    c->at = memmove(c->window, c->window + from, kept);
    c->end = c->at + kept;
}

bool cursor_refill(cursor *c, size_t need) {
    uint64_t left = cursor_left(c), seen = c->end_offset - MIN_OF(c->start, c->end_offset);
    size_t kept = cursor_buffered(c);
    if (need <= kept)
        return cursor_ok(c);
    if (need > left) {
        cursor_fail(c, CURSOR_PAST_END);
        return false;
    }
    size_t usual = seen == 0 ? FIRST_READ_BYTES : LARGEST_READ_BYTES;
    size_t size = (size_t)MIN_OF(left, MAX_OF(need, usual));
    slide_window(c, size);
    if (progress_poll(c->err) != ASSAY_OK ||
        c->read(c->source, c->end_offset, size - kept, c->limit, c->window + kept, c->err) != ASSAY_OK) {
        cursor_fail(c, CURSOR_UNREADABLE);
        return false;
    }
    memset(c->window + size, 0, CURSOR_PADDING);
    c->end = c->window + size;
    c->end_offset += size - kept;
    return true;
}

str cursor_peek(cursor *c, size_t count) {
    count = (size_t)MIN_OF(count, cursor_left(c));
    return cursor_refill(c, count) ? (str){c->at, count} : STR("");
}

void cursor_skip_far(cursor *c, uint64_t count) {
    if (count > cursor_left(c))
        cursor_fail(c, CURSOR_PAST_END);
    else
        empty_window(c, cursor_offset(c) + count);
}
