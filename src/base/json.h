/* The one JSON reader. It makes a single pass over a cursor: callers pull what they need and skip the rest,
 * or ask for a whole value as a datum. After the first problem every call gives false or zero. */
#ifndef ASSAY_BASE_JSON_H
#define ASSAY_BASE_JSON_H

#include "base/builder.h"
#include "base/cursor.h"
#include "base/datum.h"

#define JSON_MAX_DEPTH 128
#define JSON_TOO_DEEP "nested past the limit of 128 levels"
#define JSON_MAX_TOKEN_BYTES (128 * MIB)
#define JSON_MAX_VALUES 8000000 /* in the data that one reader builds */

typedef enum {
    JSON_STRICT, /* RFC 8259, as in a safetensors header */
    JSON_PYTHON, /* also NaN, Infinity and lone surrogates, as Python's json module reads them */
    JSON_OWN     /* written by this library, and so not held to the limits above */
} json_dialect;

typedef struct {
    cursor *in;
    json_dialect dialect;
    str key;             /* of the member that json_member has just reached; it outlasts a scalar value */
    const char *problem; /* NULL if the text is sound so far, or could not be read: see the cursor */
    bool expects_first;  /* nothing has been read since the opening bracket */
    unsigned depth;
    size_t values_built;
    builder kept_key, unescaped;
} json_reader;

json_reader json_begin(cursor *in, json_dialect dialect);

static inline bool json_ok(const json_reader *j) {
    return cursor_ok(j->in);
}

/* The first byte of the next value: '{', '[', '"', or that of a number or word. 0 at the end. */
char json_peek(json_reader *j);

/* `for (json_enter(j, '{'); json_member(j);)`, reading or skipping one value each time; '[' and json_item
 * likewise. */
void json_enter(json_reader *j, char bracket);
bool json_member(json_reader *j);
bool json_item(json_reader *j);

str json_string(json_reader *j); /* valid until the next call */

/* Reads a value of any kind, and says whether it was a plain unsigned 64-bit integer. */
bool json_count(json_reader *j, uint64_t *out);
datum json_value(json_reader *j, arena *a);
void json_skip(json_reader *j);

/* Takes such an integer off `rest`, which reaches to the end of a cursor's window, if one comes next. */
static inline bool json_cut_count(str *rest, uint64_t *out) {
    enum { SAFE_DIGITS = 19 }; /* these can't overflow */
    const char *start = rest->data, *end = start;
    uint64_t count = 0;
    for (; is_digit(*end); end++)
        count = count * 10 + (uint64_t)(*end - '0');
    str digits = {start, (size_t)(end - start)};
    bool plain = digits.size > 0 && *end != '.' && (*end | ' ') != 'e' && (*start != '0' || digits.size == 1);
    if (UNLIKELY(!plain || (digits.size > SAFE_DIGITS && !str_to_count(digits, out))))
        return false;
    *out = count;
    *rest = (str){end, rest->size - digits.size};
    return true;
}

/* Checks that only white space is left. */
void json_end(json_reader *j);

/* Stops the reader, for a reason of the caller's own. */
void json_fail(json_reader *j, const char *problem);

/* "line 3, column 17: expected a colon". It moves the cursor. */
str json_problem(json_reader *j, arena *a);

/* A whole document that is already in memory, in Python's dialect. NULL if it is not JSON. */
const datum *json_parse(arena *a, str document);
const datum *json_parse_own(arena *a, str document); /* the same for JSON_OWN */

#endif
