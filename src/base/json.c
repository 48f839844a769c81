#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/unicode.h"

/* Python refuses integers of more than 4300 digits. */
#define MAX_NUMBER_BYTES 4400

json_reader json_begin(cursor *in, json_dialect dialect) {
    return (json_reader){
        .in = in, .dialect = dialect, .kept_key.arena = in->arena, .unescaped.arena = in->arena};
}

void json_fail(json_reader *j, const char *problem) {
    if (json_ok(j))
        j->problem = problem;
    cursor_fail(j->in, CURSOR_STOPPED);
}

static inline bool is_past(const json_reader *j, size_t count, size_t limit) {
    return UNLIKELY(count > limit) && j->dialect != JSON_OWN;
}

/* Moves the current key out of memory that is about to be reused. */
static void keep_key(json_reader *j) {
    if (j->key.data == j->kept_key.data)
        return;
    j->kept_key.size = 0;
    put(&j->kept_key, j->key);
    j->key = builder_str(&j->kept_key);
}

/* Makes `count` bytes follow the cursor, or as many as are left. False if that added none. */
static bool look_further(json_reader *j, size_t count) {
    size_t before = cursor_buffered(j->in);
    keep_key(j);
    return cursor_peek(j->in, count).size > before;
}

static inline void look_ahead(json_reader *j, size_t count) {
    if (UNLIKELY(cursor_buffered(j->in) < count))
        look_further(j, count);
}

static char skip_space(json_reader *j) {
    cursor *c = j->in;
    do {
        const char *at = c->at;
        while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
            at++;
        c->at = at;
    } while (c->at == c->end && look_further(j, 1));
    return *c->at;
}

static inline char peek(json_reader *j) {
    char next = *j->in->at;
    if (UNLIKELY((uint8_t)next <= ' '))
        return skip_space(j);
    return next;
}

char json_peek(json_reader *j) {
    return peek(j);
}

static void fail_expecting(json_reader *j, const char *expectation) {
    look_ahead(j, 8);
    str next = {j->in->at, cursor_buffered(j->in)};
    if (next.size == 0)
        expectation = "the text ends too soon";
    else if (str_starts(next, "<<<<<<<") || str_starts(next, "======="))
        expectation = "a merge conflict marker";
    else if (str_starts(next, "//") || str_starts(next, "/*") || str_starts(next, "#"))
        expectation = "a comment, which JSON does not allow";
    else if (str_starts(next, "True") || str_starts(next, "False") || str_starts(next, "None"))
        expectation = "a Python word: JSON spells them true, false and null";
    else if (str_starts(next, "'") || str_starts(next, "\xE2\x80\x9C"))
        expectation = "a string needs straight double quotes";
    json_fail(j, expectation);
}

void json_enter(json_reader *j, char bracket) {
    if (peek(j) != bracket)
        fail_expecting(j, bracket == '{' ? "expected an object" : "expected an array");
    else if (is_past(j, ++j->depth, JSON_MAX_DEPTH))
        json_fail(j, JSON_TOO_DEEP);
    else
        j->in->at++;
    j->expects_first = true;
}

/* Passes the comma before the next element, or the closing bracket. */
static inline bool next_element(json_reader *j, char closer) {
    bool first = j->expects_first;
    char next = peek(j);
    j->expects_first = false;
    if (next == closer) {
        j->in->at++;
        j->depth--;
        return false;
    }
    if (first)
        return json_ok(j);
    if (UNLIKELY(next != ',')) {
        fail_expecting(j, closer == '}' ? "expected a comma or '}'" : "expected a comma or ']'");
        return false;
    }
    j->in->at++;
    if (UNLIKELY(peek(j) == closer))
        json_fail(j, "a trailing comma before this bracket");
    return json_ok(j);
}

bool json_item(json_reader *j) {
    return next_element(j, ']');
}

/* ---- Strings ---- */

/* The first quote, backslash, control or non-ASCII byte. The window's padding ends the search. */
static inline const char *skip_plain_text(const char *at) {
    const uint64_t ones = 0x0101010101010101;
    for (;; at += 8) {
        uint64_t word = load_le64(at);
        uint64_t special =
            word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (special &= ones * 0x80)
            return at + __builtin_ctzll(special) / 8;
    }
}

/* The value of the \uXXXX at the start of `s`, or INVALID_UTF8. */
static uint32_t unicode_escape(str s) {
    char digits[5] = "";
    if (s.size < 6 || !str_starts(s, "\\u"))
        return INVALID_UTF8;
    memcpy(digits, s.data + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : INVALID_UTF8;
}

/* Takes one escape off `rest`. */
static uint32_t take_escape(json_reader *j, str *rest) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = rest->size >= 2 ? memchr(letters, rest->data[1], sizeof letters - 1) : NULL;
    if (letter) {
        *rest = str_drop(*rest, 2);
        return (uint8_t)meanings[letter - letters];
    }
    uint32_t high = unicode_escape(*rest), low = unicode_escape(str_drop(*rest, 6));
    if (high >= 0xD800 && high < 0xDC00 && low >= 0xDC00 && low < 0xE000) {
        *rest = str_drop(*rest, 12);
        return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    }
    *rest = str_drop(*rest, 6);
    if (high >= 0xD800 && high < 0xE000)
        return j->dialect == JSON_STRICT ? INVALID_UTF8 : REPLACEMENT_CHARACTER;
    return high;
}

/* Copies the escape or non-ASCII character at the cursor. */
static void unescape_character(json_reader *j) {
    str rest = {j->in->at, cursor_buffered(j->in)};
    bool escaped = rest.data[0] == '\\';
    uint32_t character = escaped ? take_escape(j, &rest) : utf8_next(&rest);
    if (character == INVALID_UTF8) {
        json_fail(j, escaped ? "an invalid escape: a backslash is written \\\\" : "the text is not UTF-8");
        return;
    }
    char *end = builder_reserve(&j->unescaped, 4);
    j->unescaped.size += utf8_encode(character, end);
    j->in->at = rest.data;
}

/* A string that has escapes or non-ASCII text, or that runs past the window. */
static str unescape_string(json_reader *j) {
    cursor *c = j->in;
    if (j->key.data == j->unescaped.data)
        keep_key(j);
    j->unescaped.size = 0;
    while (json_ok(j)) {
        const char *stop = skip_plain_text(c->at);
        put(&j->unescaped, (str){c->at, (size_t)(stop - c->at)});
        c->at = stop;
        look_ahead(j, sizeof "\\ud83d\\ude00");
        if (*c->at == '"') {
            c->at++;
            return builder_str(&j->unescaped);
        }
        if (is_past(j, j->unescaped.size, JSON_MAX_TOKEN_BYTES))
            json_fail(j, "a string past the limit of 128 MiB");
        else if ((uint8_t)*c->at < ' ')
            fail_expecting(j, "a line break or control character inside a string");
        else
            unescape_character(j);
    }
    return STR("");
}

static inline str read_string(json_reader *j, const char *expectation) {
    if (UNLIKELY(peek(j) != '"')) {
        fail_expecting(j, expectation);
        return STR("");
    }
    const char *start = ++j->in->at, *stop = skip_plain_text(start);
    if (UNLIKELY(*stop != '"'))
        return unescape_string(j);
    j->in->at = stop + 1;
    return (str){start, (size_t)(stop - start)};
}

str json_string(json_reader *j) {
    return read_string(j, "expected a string");
}

bool json_member(json_reader *j) {
    j->key = (str){0};
    if (!next_element(j, '}'))
        return false;
    j->key = read_string(j, "expected a key in double quotes");
    if (UNLIKELY(peek(j) != ':')) {
        fail_expecting(j, "expected a colon");
        return false;
    }
    j->in->at++;
    return true;
}

/* ---- Numbers and words ---- */

static const char *skip_digits(const char *at) {
    while (is_digit(*at))
        at++;
    return at;
}

/* The end of the number that starts at `at`; `at` itself if none does. */
static const char *number_end(const char *at, bool *whole) {
    const char *digits = at + (*at == '-');
    const char *end = *digits == '0' ? digits + 1 : skip_digits(digits), *integer_end = end;
    if (end == digits)
        return at;
    if (end[0] == '.' && is_digit(end[1]))
        end = skip_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        end = is_digit(*exponent) ? skip_digits(exponent) : end;
    }
    *whole = end == integer_end;
    return end;
}

static bool read_word(json_reader *j, datum *out) {
    static const struct {
        const char *spelling;
        json_dialect dialect;
        datum value;
    } words[] = {
        {"null", JSON_STRICT, {.kind = DATUM_NULL}},
        {"true", JSON_STRICT, {.kind = DATUM_BOOL, .boolean = true}},
        {"false", JSON_STRICT, {.kind = DATUM_BOOL, .boolean = false}},
        {"NaN", JSON_PYTHON, {.kind = DATUM_REAL, .real = (double)NAN}},
        {"Infinity", JSON_PYTHON, {.kind = DATUM_REAL, .real = (double)INFINITY}},
        {"-Infinity", JSON_PYTHON, {.kind = DATUM_REAL, .real = -(double)INFINITY}},
    };
    str rest = {j->in->at, cursor_buffered(j->in)};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i].dialect <= j->dialect && str_cut_prefix(&rest, words[i].spelling)) {
            j->in->at = rest.data;
            *out = words[i].value;
            return true;
        }
    }
    return false;
}

/* With no arena, a number is only checked. */
static datum read_scalar(json_reader *j, arena *a) {
    datum value = {0};
    bool whole = false;
    look_ahead(j, MAX_NUMBER_BYTES + 4);
    str number = {j->in->at, (size_t)(number_end(j->in->at, &whole) - j->in->at)};
    if (number.size == 0 && !read_word(j, &value))
        fail_expecting(j, "expected a value");
    else if (number.size > MAX_NUMBER_BYTES)
        json_fail(j, "a number past the limit of 4,400 digits");
    else
        j->in->at += number.size;
    if (number.size == 0 || !json_ok(j) || !a)
        return value;
    if (!whole)
        return datum_of_real(strtod(number.data, NULL));
    errno = 0;
    value = datum_of_integer(strtoll(number.data, NULL, 10));
    return errno == ERANGE ? (datum){.kind = DATUM_BIG_INTEGER, .string = str_copy(a, number)} : value;
}

bool json_count(json_reader *j, uint64_t *out) {
    peek(j);
    look_ahead(j, sizeof "18446744073709551615.");
    str rest = {j->in->at, cursor_buffered(j->in)};
    if (UNLIKELY(!json_cut_count(&rest, out))) {
        json_skip(j);
        return false;
    }
    j->in->at = rest.data;
    return true;
}

/* ---- Whole values ---- */

static datum read_array(json_reader *j, arena *a) {
    LIST(datum) items = {0};
    for (json_enter(j, '['); json_item(j);)
        PUSH(a, items, json_value(j, a));
    return datum_of_array(items.items, items.count);
}

static datum read_object(json_reader *j, arena *a) {
    member_list members = {0};
    for (json_enter(j, '{'); json_member(j);) {
        str key = str_copy(a, j->key);
        PUSH(a, members, (member){key, json_value(j, a)});
    }
    return datum_of_object(a, members.items, members.count);
}

datum json_value(json_reader *j, arena *a) {
    if (is_past(j, ++j->values_built, JSON_MAX_VALUES))
        json_fail(j, "more values than the limit of 8 million");
    switch (peek(j)) {
    case '{': return read_object(j, a);
    case '[': return read_array(j, a);
    case '"': return datum_of_string(str_copy(a, json_string(j)));
    default: return read_scalar(j, a);
    }
}

void json_skip(json_reader *j) {
    switch (peek(j)) {
    case '{':
        for (json_enter(j, '{'); json_member(j);)
            json_skip(j);
        break;
    case '[':
        for (json_enter(j, '['); json_item(j);)
            json_skip(j);
        break;
    case '"': json_string(j); break;
    default: read_scalar(j, NULL);
    }
}

void json_end(json_reader *j) {
    peek(j);
    if (cursor_left(j->in) > 0)
        fail_expecting(j, "more text after the end of the JSON");
}

str json_problem(json_reader *j, arena *a) {
    cursor *c = j->in;
    uint64_t line = 1, column = 1, place = c->failed_at;
    cursor_seek(c, c->start);
    while (cursor_ok(c) && cursor_offset(c) < place) {
        uint64_t byte = cursor_le(c, 1);
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + ((byte & 0xC0) != 0x80);
    }
    return str_format(a, "line %" PRIu64 ", column %" PRIu64 ": %s", line, column,
                      j->problem ? j->problem : "the text could not be read");
}

static const datum *parse(arena *a, str document, json_dialect dialect) {
    assay_error unused;
    arena *scratch = arena_child(a);
    cursor c = cursor_make(scratch, &unused);
    cursor_open_memory(&c, &document);
    json_reader j = json_begin(&c, dialect);
    datum value = json_value(&j, a);
    json_end(&j);
    arena_free(scratch);
    return json_ok(&j) ? datum_keep(a, value) : NULL;
}

const datum *json_parse(arena *a, str document) {
    return parse(a, document, JSON_PYTHON);
}

const datum *json_parse_own(arena *a, str document) {
    return parse(a, document, JSON_OWN);
}
