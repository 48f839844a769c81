/* Counted strings. Text from a file may hold any byte, NUL included. */
#ifndef ASSAY_BASE_STR_H
#define ASSAY_BASE_STR_H

#include "base/arena.h"

/* A NULL `data` means absent, which reports show as null; an empty string has a pointer. */
typedef struct {
    const char *data;
    size_t size;
} str;

typedef LIST(str) str_list;

#define STR(literal) ((str){"" literal, sizeof(literal) - 1})
#define NOT_FOUND SIZE_MAX

/* For "%.*s". */
#define STR_ARG(s) (int)MIN_OF((s).size, (size_t)INT32_MAX), (s).data ? (s).data : ""

static inline str str_of(const char *c_string) {
    return (str){c_string, c_string ? strlen(c_string) : 0};
}

static inline bool str_equal(str a, str b) {
    return a.size == b.size && (b.size == 0 || memcmp(a.data, b.data, b.size) == 0);
}

static inline bool str_is(str s, const char *c_string) {
    return str_equal(s, str_of(c_string));
}

/* The first `count` bytes, and what follows them. Both stop at the end of `s`. */
static inline str str_take(str s, size_t count) {
    return (str){s.data, MIN_OF(count, s.size)};
}

static inline str str_drop(str s, size_t count) {
    count = MIN_OF(count, s.size);
    return (str){count > 0 ? s.data + count : s.data, s.size - count};
}

static inline bool str_starts(str s, const char *prefix) {
    size_t size = strlen(prefix);
    return size == 0 || (s.size >= size && memcmp(s.data, prefix, size) == 0);
}

static inline bool str_ends(str s, const char *suffix) {
    size_t size = strlen(suffix);
    return size == 0 || (s.size >= size && memcmp(s.data + s.size - size, suffix, size) == 0);
}

/* These remove the prefix or suffix if it is there, and say whether it was. */
static inline bool str_cut_prefix(str *s, const char *prefix) {
    if (!str_starts(*s, prefix))
        return false;
    *s = str_drop(*s, strlen(prefix));
    return true;
}

static inline bool str_cut_suffix(str *s, const char *suffix) {
    if (!str_ends(*s, suffix))
        return false;
    s->size -= strlen(suffix);
    return true;
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

size_t str_find(str s, str needle); /* NOT_FOUND if absent */
size_t str_find_last(str s, char c);
bool str_contains(str s, const char *needle);
bool str_is_any(str s, const char *const *choices); /* `choices` ends with NULL */
bool str_is_caseless(str s, const char *c_string);
str str_trim(str s);

/* What follows the last `separator`; all of `s` if there is none. */
str str_after_last(str s, char separator);

/* Takes the next field off `rest`: `for (str rest = s, field; str_split(&rest, '.', &field);)`. */
bool str_split(str *rest, char separator, str *field);

/* Digits alone, and no overflow. */
bool str_to_count(str s, uint64_t *out);

int str_compare(str a, str b);
int str_compare_natural(str a, str b); /* runs of digits by value: layer 2 before layer 10 */

/* A shell pattern over the whole name: `*`, `?`, `[a-c]`, `[!a]`. `name` must be NUL-terminated. */
bool glob_matches(const char *pattern, str name);

/* Copies are NUL-terminated, so their `data` is also a C string. */
str str_copy(arena *a, str s);
PRINTF_LIKE(2, 3) str str_format(arena *a, const char *format, ...);
PRINTF_LIKE(2, 0) str str_vformat(arena *a, const char *format, va_list arguments);

#endif
