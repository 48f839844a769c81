#include "base/json_write.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/unicode.h"

static bool needs_no_escape(char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static void put_json_character(builder *b, uint32_t character) {
    if (character == INVALID_UTF8)
        character = REPLACEMENT_CHARACTER;
    if (character == '"' || character == '\\' || character == '\n' || character == '\t') {
        put_char(b, '\\');
        put_char(b, (char)(character == '\n' ? 'n' : character == '\t' ? 't' : character));
    } else if (is_control_character(character)) {
        put_format(b, "\\u%04" PRIx32, character);
    } else {
        char *end = builder_reserve(b, 4);
        b->size += utf8_encode(character, end);
    }
}

void put_json_string(builder *b, str s) {
    if (!s.data) {
        put_c(b, "null");
        return;
    }
    put_char(b, '"');
    while (s.size > 0) {
        size_t plain = 0;
        while (plain < s.size && needs_no_escape(s.data[plain]))
            plain++;
        put(b, str_take(s, plain));
        s = str_drop(s, plain);
        if (s.size > 0)
            put_json_character(b, utf8_next(&s));
    }
    put_char(b, '"');
}

void put_json_real(builder *b, double number) {
    const char *quote = isfinite(number) ? "" : "\"";
    put_c(b, quote);
    put_real(b, number);
    put_c(b, quote);
}

static void put_json_container(builder *b, const datum *d) {
    bool object = d->kind == DATUM_OBJECT;
    put_char(b, object ? '{' : '[');
    for (size_t i = 0; i < d->count; i++) {
        if (i > 0)
            put_char(b, ',');
        if (object) {
            put_json_string(b, d->members[i].key);
            put_char(b, ':');
        }
        put_json(b, object ? &d->members[i].value : &d->items[i]);
    }
    put_char(b, object ? '}' : ']');
}

void put_json(builder *b, const datum *d) {
    switch (d ? d->kind : DATUM_NULL) {
    case DATUM_NULL:
    case DATUM_UNREAD_ARRAY: put_c(b, "null"); break;
    case DATUM_BOOL: put_c(b, d->boolean ? "true" : "false"); break;
    case DATUM_INTEGER: put_integer(b, d->integer); break;
    case DATUM_BIG_INTEGER: put(b, d->string); break;
    case DATUM_REAL: put_json_real(b, d->real); break;
    case DATUM_STRING: put_json_string(b, d->string); break;
    case DATUM_ARRAY:
    case DATUM_OBJECT: put_json_container(b, d); break;
    }
}

/* The double nearest to the shortest decimal that gives this float: 1e-05, not 9.9999997473787516e-06. */
static double as_it_was_typed(double single) {
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, single);
        if ((double)strtof(digits, NULL) == single)
            break;
    }
    return strtod(digits, NULL);
}

void put_array_preview(builder *b, const datum *d, size_t total, size_t max_characters) {
    bool object = d->kind == DATUM_OBJECT;
    size_t start = b->size, shown = 0, readable = d->kind == DATUM_UNREAD_ARRAY ? 0 : d->count;
    put_char(b, object ? '{' : '[');
    for (; shown < readable && b->size - start < max_characters; shown++) {
        const datum *item = object ? &d->members[shown].value : &d->items[shown];
        put_c(b, shown > 0 ? ", " : "");
        if (object) {
            put_abridged(b, d->members[shown].key, max_characters);
            put_c(b, ": ");
        }
        const char *quote = item->kind == DATUM_STRING ? "\"" : "";
        put_c(b, quote);
        put_preview(b, item, max_characters / 2);
        put_c(b, quote);
    }
    if (shown < total)
        put_c(b, shown > 0 ? ", ..." : "...");
    put_char(b, object ? '}' : ']');
    if (shown < total)
        put_format(b, " (%s)", plural(b->arena, total, "item"));
}

void put_preview(builder *b, const datum *d, size_t max_characters) {
    switch (d ? d->kind : DATUM_NULL) {
    case DATUM_REAL: put_real(b, d->single_precision ? as_it_was_typed(d->real) : d->real); break;
    case DATUM_STRING:
        put_abridged(b, d->string, max_characters);
        if (utf8_length(d->string) > max_characters)
            put_format(b, " (%s)", plural(b->arena, utf8_length(d->string), "character"));
        break;
    case DATUM_ARRAY:
    case DATUM_OBJECT:
    case DATUM_UNREAD_ARRAY: put_array_preview(b, d, d->count, max_characters); break;
    default: put_json(b, d);
    }
}
