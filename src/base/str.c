#include "base/str.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "base/checked.h"
#include "base/guard.h"

size_t str_find(str s, str needle) {
    if (needle.size == 0)
        return 0;
    for (size_t at = 0; s.size - at >= needle.size; at++) {
        const char *first = memchr(s.data + at, needle.data[0], s.size - at - needle.size + 1);
        if (!first)
            break;
        at = (size_t)(first - s.data);
        if (memcmp(first, needle.data, needle.size) == 0)
            return at;
    }
    return NOT_FOUND;
}

size_t str_find_last(str s, char c) {
    for (size_t at = s.size; at-- > 0;)
        if (s.data[at] == c)
            return at;
    return NOT_FOUND;
}

bool str_contains(str s, const char *needle) {
    return str_find(s, str_of(needle)) != NOT_FOUND;
}

bool str_is_any(str s, const char *const *choices) {
    for (; *choices; choices++)
        if (str_is(s, *choices))
            return true;
    return false;
}

bool str_is_caseless(str s, const char *c_string) {
    return s.size == strlen(c_string) && (s.size == 0 || strncasecmp(s.data, c_string, s.size) == 0);
}

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

str str_trim(str s) {
    while (s.size > 0 && is_blank(s.data[0]))
        s = str_drop(s, 1);
    while (s.size > 0 && is_blank(s.data[s.size - 1]))
        s.size--;
    return s;
}

str str_after_last(str s, char separator) {
    size_t at = str_find_last(s, separator);
    return at == NOT_FOUND ? s : str_drop(s, at + 1);
}

bool str_split(str *rest, char separator, str *field) {
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->size);
    *field = found ? str_take(*rest, (size_t)(found - rest->data)) : *rest;
    *rest = found ? str_drop(*rest, field->size + 1) : (str){0};
    return true;
}

bool str_to_count(str s, uint64_t *out) {
    uint64_t count = 0;
    for (size_t i = 0; i < s.size; i++)
        if (!is_digit(s.data[i]) || !checked_mul(count, 10, &count) ||
            !checked_add(count, (uint64_t)(s.data[i] - '0'), &count))
            return false;
    *out = count;
    return s.size > 0;
}

int str_compare(str a, str b) {
    size_t shared = MIN_OF(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : compare_counts(a.size, b.size);
}

/* Takes a run of digits off `s`, and returns it without leading zeros. */
static str take_number(str *s) {
    while (s->size > 0 && s->data[0] == '0')
        *s = str_drop(*s, 1);
    str number = {s->data, 0};
    while (number.size < s->size && is_digit(s->data[number.size]))
        number.size++;
    *s = str_drop(*s, number.size);
    return number;
}

int str_compare_natural(str a, str b) {
    str x = a, y = b;
    while (x.size > 0 && y.size > 0) {
        int order;
        if (is_digit(x.data[0]) && is_digit(y.data[0])) {
            str m = take_number(&x), n = take_number(&y);
            order = m.size != n.size ? compare_counts(m.size, n.size) : str_compare(m, n);
        } else {
            order = (uint8_t)x.data[0] - (uint8_t)y.data[0];
            x = str_drop(x, 1);
            y = str_drop(y, 1);
        }
        if (order != 0)
            return order;
    }
    return x.size != y.size ? compare_counts(x.size, y.size) : str_compare(a, b);
}

bool glob_matches(const char *pattern, str name) {
    return fnmatch(pattern, name.data, 0) == 0;
}

str str_copy(arena *a, str s) {
    char *copy = arena_alloc_unzeroed(a, s.size + 1, 1);
    if (s.size > 0)
        memcpy(copy, s.data, s.size);
    copy[s.size] = '\0';
    return (str){copy, s.size};
}

str str_vformat(arena *a, const char *format, va_list arguments) {
    char small[256];
    va_list trial;
    va_copy(trial, arguments);
    int length = vsnprintf(small, sizeof small, format, trial);
    va_end(trial);
    if (length < 0)
        guard_out_of_memory();
    size_t size = (size_t)length;
    if (size < sizeof small)
        return str_copy(a, (str){small, size});
    char *large = arena_alloc_unzeroed(a, size + 1, 1);
    vsnprintf(large, size + 1, format, arguments);
    return (str){large, size};
}

str str_format(arena *a, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str formatted = str_vformat(a, format, arguments);
    va_end(arguments);
    return formatted;
}
