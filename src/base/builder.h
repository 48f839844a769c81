/* A string built piece by piece, and the ways that numbers and lists are worded for people. */
#ifndef ASSAY_BASE_BUILDER_H
#define ASSAY_BASE_BUILDER_H

#include "base/str.h"

/* Start one with `builder b = {.arena = a}`. */
typedef struct {
    arena *arena;
    char *data;
    size_t size, capacity;
} builder;

void builder_grow(builder *b, size_t room);

/* Room for `room` more bytes and a terminator. The caller adds what it wrote to `size`. */
static inline char *builder_reserve(builder *b, size_t room) {
    if (UNLIKELY(!b->data || b->capacity - b->size <= room))
        builder_grow(b, room);
    return b->data + b->size;
}

static inline void put(builder *b, str s) {
    if (s.size > 0)
        memcpy(builder_reserve(b, s.size), s.data, s.size);
    b->size += s.size;
}

static inline void put_char(builder *b, char c) {
    *builder_reserve(b, 1) = c;
    b->size++;
}

static inline void put_c(builder *b, const char *c_string) {
    put(b, str_of(c_string));
}

/* What has been built, NUL-terminated. It is valid until the next piece is added. */
str builder_str(builder *b);

PRINTF_LIKE(2, 3) void put_format(builder *b, const char *format, ...);
PRINTF_LIKE(2, 0) void put_vformat(builder *b, const char *format, va_list arguments);
void put_repeated(builder *b, char c, size_t count);
void put_separator(builder *b, const char *separator); /* unless `b` is empty */

void put_shown(builder *b, str untrusted);                   /* control characters escaped */
void put_abridged(builder *b, str s, size_t max_characters); /* ends in "..." if it was cut */
void put_shell_word(builder *b, str word);                   /* quoted if a shell would act on it */

void put_count(builder *b, uint64_t count);                    /* 1234567 */
void put_integer(builder *b, int64_t number);                  /* -1234567 */
void put_grouped(builder *b, uint64_t count);                  /* 1,234,567 */
void put_rounded(builder *b, uint64_t count);                  /* 1.23M */
void put_size(builder *b, uint64_t bytes);                     /* 1.18 MiB */
void put_plural(builder *b, uint64_t count, const char *noun); /* 1 tensor, 2 tensors */

/* count / divisor with two decimals, for a divisor of 100 to 2^56. */
void put_quotient(builder *b, uint64_t count, uint64_t divisor);

/* As printf's "%.*g", for 1 to 17 digits; but NaN, Infinity and -Infinity. */
void put_significant(builder *b, double number, int digits);

/* Text that reads back as the same double, and as a real: 0.1, 2.0, 1e-05. */
void put_real(builder *b, double number);

/* "a, b, c and 7 more". */
void put_some(builder *b, const str *items, size_t count, size_t shown);

/* Ascending numbers as runs: "0-3,7,9-10". */
void put_ranges(builder *b, const uint64_t *numbers, size_t count);

/* One of the above as a C string, for a message: `worded(a, put_size, bytes)`. */
const char *worded(arena *a, void (*wording)(builder *, uint64_t), uint64_t count);
const char *plural(arena *a, uint64_t count, const char *noun);

#endif
