/* What a formula yields. A value remembers how it was computed from the settings, so that a finding can show
 * the formula in the user's own spelling, and a fix can be solved for. */
#ifndef ASSAY_ARCH_VALUE_H
#define ASSAY_ARCH_VALUE_H

#include "base/builder.h"
#include "base/datum.h"

typedef enum {
    VALUE_KNOWN,
    VALUE_UNKNOWN,   /* it needs a key that is absent and has no default, or is of a kind that doesn't fit */
    VALUE_IMPOSSIBLE /* an overflow, a division by zero, or arithmetic on a number in quotes */
} value_state;

typedef struct term term;

typedef struct {
    datum datum;
    value_state state;
    const term *origin; /* NULL if no setting had a part in it */
} value;

#define UNKNOWN_VALUE ((value){.state = VALUE_UNKNOWN})

/* A key that the rules have read, whether or not the settings state it. */
typedef struct {
    str path;     /* as --set takes it */
    str spelling; /* the same, without the section that it is in */
    bool stated;
    datum value;   /* as stated, or else its default */
    bool steers;   /* some condition depends on it */
    bool counts;   /* so does the end of some loop ... */
    int64_t bound; /* ... which was this. For a per-layer list, the length that it should have */
} setting;

/* An operator or a function. Operands are known; the second is null if there is only one. */
typedef struct {
    const char *name;
    unsigned operands;
    unsigned precedence; /* of an operator between its operands; 0 for any other */
    value (*apply)(arena *a, const datum *x, const datum *y);
} operation;

/* Either a setting, with its default in operands[0] if it is not stated, or an operation. */
struct term {
    setting *setting;
    const operation *operation;
    value operands[2];
    unsigned size; /* in terms, this one included */
};

static inline value value_of(datum d) {
    return (value){.datum = d};
}

static inline bool value_to_integer(value v, int64_t *out) {
    return v.state == VALUE_KNOWN && datum_to_integer(&v.datum, out);
}

bool datum_is_true(const datum *d);          /* as in Python */
bool datum_is_quoted_number(const datum *d); /* "4096", which no loader takes for a size */

const operation *operation_find(str name, unsigned operands); /* NULL if there is none */
value value_apply(arena *a, const operation *op, value x, value y);
value value_from_setting(arena *a, setting *s, value v);

/* What `v` would be if one setting were `instead`. Conditions stay as they were decided. */
value value_supposing(arena *a, value v, const setting *s, datum instead);

/* Visits each setting that `v` was computed from, some of them more than once. */
void value_each_setting(value v, void (*visit)(setting *s, void *context), void *context);

/* The stated setting that keeps `v` from being a size: it is null, negative or past 64 bits. May be NULL. */
const setting *value_spoiled_by(value v);

void put_value(builder *b, value v);   /* 8192, or ? */
void put_formula(builder *b, value v); /* num_key_value_heads 16 x head_dim 512 */

#endif
