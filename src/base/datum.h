/* A value from a config, a model card or a file's metadata: JSON's data model, with exact integers.
 * Every accessor takes NULL for "absent", so that lookups chain. */
#ifndef ASSAY_BASE_DATUM_H
#define ASSAY_BASE_DATUM_H

#include "base/str.h"

typedef enum {
    DATUM_NULL,
    DATUM_BOOL,
    DATUM_INTEGER,
    DATUM_BIG_INTEGER, /* outside int64_t: `string` has its digits */
    DATUM_REAL,
    DATUM_STRING,
    DATUM_ARRAY,
    DATUM_OBJECT,
    DATUM_UNREAD_ARRAY /* a long array that is still in its file: only `count` is known */
} datum_kind;

typedef struct datum datum;
typedef struct member member;

struct datum {
    datum_kind kind;
    bool single_precision; /* a real that was stored as a float, and so has fewer digits to show */
    union {
        bool boolean;
        int64_t integer;
        double real;
        str string; /* NUL-terminated */
        struct {
            union {
                const datum *items;
                const member *members; /* in file order, with distinct keys */
            };
            size_t count;
        };
    };
};

struct member {
    str key; /* NUL-terminated */
    datum value;
};

typedef LIST(member) member_list;

static inline datum datum_of_integer(int64_t integer) {
    return (datum){.kind = DATUM_INTEGER, .integer = integer};
}

static inline datum datum_of_real(double real) {
    return (datum){.kind = DATUM_REAL, .real = real};
}

static inline datum datum_of_bool(bool boolean) {
    return (datum){.kind = DATUM_BOOL, .boolean = boolean};
}

static inline datum datum_of_string(str string) {
    return (datum){.kind = DATUM_STRING, .string = string};
}

static inline datum datum_of_array(const datum *items, size_t count) {
    return (datum){.kind = DATUM_ARRAY, .items = items, .count = count};
}

datum datum_of_count(arena *a, uint64_t count);

static inline const datum *datum_keep(arena *a, datum value) {
    return arena_copy(a, &value, 1, sizeof value);
}

/* Takes over `members`. A repeated key keeps its first place and its last value, as in Python. */
datum datum_of_object(arena *a, member *members, size_t count);

static inline bool datum_is(const datum *d, datum_kind kind) {
    return d && d->kind == kind;
}

/* Present and not null. */
static inline bool datum_is_set(const datum *d) {
    return d && d->kind != DATUM_NULL;
}

/* How many `items` or `members` there are to loop over: 0 for any other kind. */
static inline size_t datum_item_count(const datum *d) {
    return d && d->kind == DATUM_ARRAY ? d->count : 0;
}

static inline size_t datum_member_count(const datum *d) {
    return d && d->kind == DATUM_OBJECT ? d->count : 0;
}

/* These search in linear time: to look up many keys in a large object, put them in a name_map. */
const datum *datum_member(const datum *object, str key);
const datum *datum_get(const datum *object, const char *key);
const datum *datum_at(const datum *array, size_t index);

/* "text_config.hidden_size" or "layer_types.3". A key that has dots of its own, as in GGUF, is found too. */
const datum *datum_path(const datum *root, str path);

/* A copy of the object `root` with `value` at `path`, and with any objects on the way that it lacks. */
datum datum_with(arena *a, const datum *root, str path, datum value);

/* False if the value is of another kind. A whole real, such as 4096.0 or 1e6, counts as an integer. */
bool datum_to_integer(const datum *d, int64_t *out);
bool datum_to_real(const datum *d, double *out);

uint64_t datum_count_or(const datum *d, uint64_t fallback); /* for a whole number that is not negative */
bool datum_bool_or(const datum *d, bool fallback);
str datum_string(const datum *d); /* absent unless it is a string */

/* By value: 1 equals 1.0, NaN equals NaN, and the order of members doesn't count. */
bool datum_equal(arena *scratch, const datum *a, const datum *b);

#endif
