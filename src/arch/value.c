#include "arch/value.h"

#include <math.h>

#include "base/json_write.h"

/* Past this a formula explains nothing, and walking it could take exponential time. */
#define MAX_TERMS 200
#define PREVIEW_CHARACTERS 60

static unsigned size_of(value v) {
    return v.origin ? v.origin->size : 0;
}

static value with_origin(arena *a, value v, term origin) {
    origin.size = 1 + size_of(origin.operands[0]) + size_of(origin.operands[1]);
    v.origin = origin.size <= MAX_TERMS ? arena_copy(a, &origin, 1, sizeof origin) : NULL;
    return v;
}

static value compute(arena *a, const operation *op, value x, value y) {
    value_state worst = MAX_OF(x.state, y.state);
    return worst == VALUE_KNOWN ? op->apply(a, &x.datum, &y.datum) : (value){.state = worst};
}

value value_apply(arena *a, const operation *op, value x, value y) {
    value result = compute(a, op, x, y);
    return x.origin || y.origin ? with_origin(a, result, (term){.operation = op, .operands = {x, y}})
                                : result;
}

value value_from_setting(arena *a, setting *s, value v) {
    return with_origin(a, v, (term){.setting = s, .operands = {v}});
}

value value_supposing(arena *a, value v, const setting *s, datum instead) {
    const term *t = v.origin;
    if (!t)
        return v;
    if (t->setting == s)
        return value_of(instead);
    value first = value_supposing(a, t->operands[0], s, instead);
    return t->setting ? first
                      : compute(a, t->operation, first, value_supposing(a, t->operands[1], s, instead));
}

void value_each_setting(value v, void (*visit)(setting *s, void *context), void *context) {
    if (!v.origin)
        return;
    value_each_setting(v.origin->operands[0], visit, context);
    value_each_setting(v.origin->operands[1], visit, context);
    if (v.origin->setting)
        visit(v.origin->setting, context);
}

static bool is_past_64_bits(const datum *d) {
    double number;
    int64_t whole;
    return datum_to_real(d, &number) && fabs(number) >= 0x1p63 && !datum_to_integer(d, &whole);
}

/* A negative term may well be part of a sound size, so only the others are traced to their settings. */
static const setting *meaningless_setting(value v) {
    const term *t = v.origin;
    if (!t || (v.state == VALUE_KNOWN && v.datum.kind != DATUM_NULL && !is_past_64_bits(&v.datum)))
        return NULL;
    if (t->setting && t->setting->stated && v.state == VALUE_KNOWN && t->setting->value.kind == v.datum.kind)
        return t->setting;
    const setting *first = meaningless_setting(t->operands[0]);
    return first ? first : meaningless_setting(t->operands[1]);
}

const setting *value_spoiled_by(value v) {
    int64_t size, stated;
    if (!value_to_integer(v, &size))
        return meaningless_setting(v);
    const setting *s = size < 0 && v.origin ? v.origin->setting : NULL;
    return s && s->stated && datum_to_integer(&s->value, &stated) && stated == size ? s : NULL;
}

void put_value(builder *b, value v) {
    if (v.state == VALUE_KNOWN)
        put_preview(b, &v.datum, PREVIEW_CHARACTERS);
    else
        put_char(b, '?');
}

static void put_operand(builder *b, value v, unsigned precedence);

static void put_setting(builder *b, value v, unsigned precedence) {
    if (v.origin->operands[0].origin) { /* its default comes from other settings, which say more */
        put_operand(b, v.origin->operands[0], precedence);
        return;
    }
    put(b, v.origin->setting->spelling);
    if (v.datum.kind < DATUM_ARRAY) {
        put_char(b, ' ');
        put_value(b, v);
    }
}

static void put_function(builder *b, value v) {
    const term *t = v.origin;
    put_format(b, "%s(", t->operation->name);
    for (unsigned i = 0; i < t->operation->operands; i++) {
        put_c(b, i > 0 ? ", " : "");
        put_operand(b, t->operands[i], 0);
    }
    put_c(b, ") ");
    put_value(b, v);
}

static void put_operand(builder *b, value v, unsigned precedence) {
    const term *t = v.origin;
    if (!t) {
        put_value(b, v);
    } else if (t->setting) {
        put_setting(b, v, precedence);
    } else if (t->operation->precedence == 0) {
        put_function(b, v);
    } else {
        const operation *op = t->operation;
        put_c(b, op->precedence < precedence ? "(" : "");
        put_operand(b, t->operands[0], op->precedence);
        put_format(b, " %s ", strcmp(op->name, "*") == 0 ? "x" : op->name);
        put_operand(b, t->operands[1], op->precedence + (strcmp(op->name, "+") != 0));
        put_c(b, op->precedence < precedence ? ")" : "");
    }
}

void put_formula(builder *b, value v) {
    put_operand(b, v, 0);
}
