#include "base/builder.h"

#include <stdio.h>

#include "base/guard.h"
#include "base/unicode.h"

void builder_grow(builder *b, size_t room) {
    size_t capacity = MAX_OF(2 * b->capacity, b->size + room + 64);
    b->data = arena_grow(b->arena, b->data, b->capacity, capacity, 1);
    b->capacity = capacity;
}

str builder_str(builder *b) {
    *builder_reserve(b, 0) = '\0';
    return (str){b->data, b->size};
}

void put_vformat(builder *b, const char *format, va_list arguments) {
    char *end = builder_reserve(b, 32);
    va_list trial;
    va_copy(trial, arguments);
    int length = vsnprintf(end, b->capacity - b->size, format, trial);
    va_end(trial);
    if (length < 0)
        guard_out_of_memory();
    size_t size = (size_t)length;
    if (size >= b->capacity - b->size)
        vsnprintf(builder_reserve(b, size), size + 1, format, arguments);
    b->size += size;
}

void put_format(builder *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_vformat(b, format, arguments);
    va_end(arguments);
}

void put_repeated(builder *b, char c, size_t count) {
    memset(builder_reserve(b, count), c, count);
    b->size += count;
}

void put_separator(builder *b, const char *separator) {
    if (b->size > 0)
        put_c(b, separator);
}

void put_shown(builder *b, str untrusted) {
    while (untrusted.size > 0) {
        size_t plain = 0;
        while (plain < untrusted.size && untrusted.data[plain] >= ' ' && untrusted.data[plain] <= '~')
            plain++;
        put(b, str_take(untrusted, plain));
        untrusted = str_drop(untrusted, plain);
        if (untrusted.size > 0) {
            char *end = builder_reserve(b, SHOWN_CHARACTER_BYTES);
            b->size += show_character(&untrusted, end);
        }
    }
}

void put_abridged(builder *b, str s, size_t max_characters) {
    str rest = s;
    for (size_t i = 0; i < max_characters && rest.size > 0; i++)
        utf8_next(&rest);
    put(b, str_take(s, s.size - rest.size));
    if (rest.size > 0)
        put_c(b, "...");
}

static bool is_shown_as_it_is(str s) {
    while (s.size > 0) {
        uint32_t character = utf8_next(&s);
        if (character == INVALID_UTF8 || is_control_character(character))
            return false;
    }
    return true;
}

/* Between plain quotes a control character would be shown as an escape, which a shell takes literally. */
static void put_dollar_quoted(builder *b, str word) {
    put_c(b, "$'");
    for (size_t i = 0; i < word.size; i++) {
        char c = word.data[i];
        if (c >= ' ' && c <= '~' && c != '\'' && c != '\\')
            put_char(b, c);
        else
            put_format(b, "\\%03o", (uint8_t)c);
    }
    put_char(b, '\'');
}

void put_shell_word(builder *b, str word) {
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
    size_t plain = 0;
    while (plain < word.size && memchr(harmless, word.data[plain], sizeof harmless - 1))
        plain++;
    if (plain == word.size && plain > 0) {
        put(b, word);
        return;
    }
    if (!is_shown_as_it_is(word)) {
        put_dollar_quoted(b, word);
        return;
    }
    put_char(b, '\'');
    for (size_t i = 0; i < word.size; i++)
        put(b, word.data[i] == '\'' ? STR("'\\''") : (str){word.data + i, 1});
    put_char(b, '\'');
}

static void put_digits(builder *b, uint64_t count, bool grouped) {
    char digits[26];
    size_t at = sizeof digits, written = 0;
    do {
        if (grouped && written > 0 && written % 3 == 0)
            digits[--at] = ',';
        digits[--at] = (char)('0' + count % 10);
        written++;
    } while (count /= 10);
    put(b, (str){digits + at, sizeof digits - at});
}

void put_count(builder *b, uint64_t count) {
    put_digits(b, count, false);
}

void put_grouped(builder *b, uint64_t count) {
    put_digits(b, count, true);
}

void put_integer(builder *b, int64_t number) {
    if (number < 0)
        put_char(b, '-');
    put_count(b, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void put_quotient(builder *b, uint64_t count, uint64_t divisor) {
    uint64_t hundredths = count / divisor * 100 + (count % divisor * 100 + divisor / 2) / divisor;
    put_count(b, hundredths / 100);
    put_c(b, hundredths % 100 < 10 ? ".0" : ".");
    put_count(b, hundredths % 100);
}

/* Divides by `step` until the number, once rounded, is below it, and names the unit reached. */
static void put_scaled(builder *b, uint64_t count, uint64_t step, const char *const units[5]) {
    uint64_t divisor = 1;
    size_t unit = 0;
    for (; count >= divisor * step - divisor / 200 && unit < 4; unit++)
        divisor *= step;
    unit == 0 ? put_count(b, count) : put_quotient(b, count, divisor);
    put_c(b, units[unit]);
}

void put_rounded(builder *b, uint64_t count) {
    put_scaled(b, count, 1000, (const char *const[]){"", "K", "M", "B", "T"});
}

void put_size(builder *b, uint64_t bytes) {
    put_scaled(b, bytes, 1024, (const char *const[]){" B", " KiB", " MiB", " GiB", " TiB"});
}

void put_plural(builder *b, uint64_t count, const char *noun) {
    put_grouped(b, count);
    put_format(b, " %s%s", noun, count == 1 ? "" : "s");
}

void put_some(builder *b, const str *items, size_t count, size_t shown) {
    for (size_t i = 0; i < MIN_OF(count, shown); i++) {
        put_c(b, i > 0 ? ", " : "");
        put(b, items[i]);
    }
    if (count > shown)
        put_format(b, " and %zu more", count - shown);
}

void put_ranges(builder *b, const uint64_t *numbers, size_t count) {
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && numbers[last + 1] - numbers[last] <= 1;)
            last++;
        put_c(b, first > 0 ? "," : "");
        put_count(b, numbers[first]);
        if (numbers[last] > numbers[first]) {
            put_char(b, '-');
            put_count(b, numbers[last]);
        }
    }
}

const char *worded(arena *a, void (*wording)(builder *, uint64_t), uint64_t count) {
    builder b = {.arena = a};
    wording(&b, count);
    return builder_str(&b).data;
}

const char *plural(arena *a, uint64_t count, const char *noun) {
    builder b = {.arena = a};
    put_plural(&b, count, noun);
    return builder_str(&b).data;
}
