/* The operators and functions of formulas. They follow Python, in which the models are written, except that
 * integers have 64 bits and dividing two of them rounds down. */
#include <math.h>

#include "arch/value.h"

#define IMPOSSIBLE ((value){.state = VALUE_IMPOSSIBLE})
#define OPERATION(name)                                                                                      \
    static value name(__attribute__((unused)) arena *a, const datum *x,                                      \
                      __attribute__((unused)) const datum *y)

static value integer(int64_t number) {
    return value_of(datum_of_integer(number));
}

static value real(double number) {
    return isfinite(number) ? value_of(datum_of_real(number)) : IMPOSSIBLE;
}

static value truth(bool holds) {
    return value_of(datum_of_bool(holds));
}

static value whole(double number) {
    return fabs(number) < 0x1p63 ? integer((int64_t)number) : IMPOSSIBLE;
}

static bool is_integer(const datum *d, int64_t *out) {
    *out = d->kind == DATUM_BOOL ? d->boolean : d->kind == DATUM_INTEGER ? d->integer : 0;
    return d->kind == DATUM_BOOL || d->kind == DATUM_INTEGER;
}

static bool is_number(const datum *d, double *out) {
    *out = d->kind == DATUM_BOOL && d->boolean;
    return d->kind == DATUM_BOOL || datum_to_real(d, out);
}

bool datum_is_true(const datum *d) {
    switch (d->kind) {
    case DATUM_NULL: return false;
    case DATUM_BOOL: return d->boolean;
    case DATUM_INTEGER: return d->integer != 0;
    case DATUM_REAL: return d->real != 0;
    case DATUM_BIG_INTEGER:
    case DATUM_STRING: return d->string.size > 0;
    default: return d->count > 0;
    }
}

bool datum_is_quoted_number(const datum *d) {
    uint64_t number;
    return d->kind == DATUM_STRING && str_to_count(d->string, &number);
}

static value integer_arithmetic(char sign, int64_t p, int64_t q) {
    int64_t result;
    switch (sign) {
    case '+': return __builtin_add_overflow(p, q, &result) ? IMPOSSIBLE : integer(result);
    case '-': return __builtin_sub_overflow(p, q, &result) ? IMPOSSIBLE : integer(result);
    case '*': return __builtin_mul_overflow(p, q, &result) ? IMPOSSIBLE : integer(result);
    default:
        if (q == 0 || (p == INT64_MIN && q == -1))
            return IMPOSSIBLE;
        bool rounded_up = p % q != 0 && (p < 0) != (q < 0);
        return integer(sign == '/' ? p / q - rounded_up : p % q + (rounded_up ? q : 0));
    }
}

static value arithmetic(char sign, const datum *x, const datum *y) {
    int64_t i, j;
    double p, q;
    if (is_integer(x, &i) && is_integer(y, &j))
        return integer_arithmetic(sign, i, j);
    if (x->kind == DATUM_BIG_INTEGER || y->kind == DATUM_BIG_INTEGER)
        return IMPOSSIBLE;
    if (!is_number(x, &p) || !is_number(y, &q))
        return datum_is_quoted_number(x) || datum_is_quoted_number(y) ? IMPOSSIBLE : UNKNOWN_VALUE;
    switch (sign) {
    case '+': return real(p + q);
    case '-': return real(p - q);
    case '*': return real(p * q);
    default: return q == 0 ? IMPOSSIBLE : real(sign == '/' ? p / q : p - q * floor(p / q));
    }
}

OPERATION(add) {
    if (x->kind == DATUM_STRING && y->kind == DATUM_STRING)
        return x->string.size + y->string.size > MIB
                   ? IMPOSSIBLE
                   : value_of(datum_of_string(str_format(a, "%s%s", x->string.data, y->string.data)));
    return arithmetic('+', x, y);
}

OPERATION(subtract) {
    return arithmetic('-', x, y);
}

OPERATION(multiply) {
    return arithmetic('*', x, y);
}

OPERATION(divide) {
    return arithmetic('/', x, y);
}

OPERATION(modulo) {
    return arithmetic('%', x, y);
}

OPERATION(negate) {
    return arithmetic('-', &(datum){.kind = DATUM_INTEGER}, x);
}

OPERATION(is_false) {
    return truth(!datum_is_true(x));
}

static bool same(arena *a, const datum *x, const datum *y) {
    int64_t i, j;
    return is_integer(x, &i) && is_integer(y, &j) ? i == j : datum_equal(a, x, y);
}

OPERATION(equal) {
    return truth(same(a, x, y));
}

OPERATION(unequal) {
    return truth(!same(a, x, y));
}

OPERATION(less) {
    int64_t i, j;
    double p, q;
    if (is_integer(x, &i) && is_integer(y, &j))
        return truth(i < j);
    return is_number(x, &p) && is_number(y, &q) ? truth(p < q) : UNKNOWN_VALUE;
}

OPERATION(greater) {
    return less(a, y, x);
}

OPERATION(at_least) {
    value v = less(a, x, y);
    return v.state == VALUE_KNOWN ? truth(!v.datum.boolean) : v;
}

OPERATION(at_most) {
    return at_least(a, y, x);
}

OPERATION(least) {
    value v = less(a, x, y);
    return v.state == VALUE_KNOWN ? value_of(v.datum.boolean ? *x : *y) : v;
}

OPERATION(greatest) {
    value v = less(a, x, y);
    return v.state == VALUE_KNOWN ? value_of(v.datum.boolean ? *y : *x) : v;
}

#define ON_REALS(name, result)                                                                               \
    OPERATION(name) {                                                                                        \
        double p, q = 0;                                                                                     \
        return is_number(x, &p) && (y->kind == DATUM_NULL || is_number(y, &q)) ? (result) : UNKNOWN_VALUE;   \
    }

ON_REALS(to_integer, whole(p))
ON_REALS(to_real, real(p))
ON_REALS(ceiling, whole(ceil(p)))
ON_REALS(nearest, whole(nearbyint(p)))
ON_REALS(square_root, real(sqrt(p)))
ON_REALS(logarithm, real(log2(p)))
ON_REALS(power,
         x->kind == DATUM_INTEGER && y->kind == DATUM_INTEGER && q >= 0 ? whole(pow(p, q)) : real(pow(p, q)))

OPERATION(length) {
    if (x->kind == DATUM_STRING)
        return integer((int64_t)x->string.size);
    return x->kind >= DATUM_ARRAY ? integer((int64_t)x->count) : UNKNOWN_VALUE;
}

OPERATION(total) {
    value sum = x->kind == DATUM_ARRAY ? integer(0) : UNKNOWN_VALUE;
    for (size_t i = 0; i < datum_item_count(x) && sum.state == VALUE_KNOWN; i++)
        sum = arithmetic('+', &sum.datum, &x->items[i]);
    return sum;
}

OPERATION(occurrences) {
    int64_t count = 0;
    for (size_t i = 0; i < datum_item_count(x); i++)
        count += same(a, &x->items[i], y);
    return x->kind == DATUM_ARRAY ? integer(count) : UNKNOWN_VALUE;
}

OPERATION(is_in) {
    if (x->kind == DATUM_STRING && y->kind == DATUM_STRING)
        return truth(str_find(y->string, x->string) != NOT_FOUND);
    if (y->kind == DATUM_OBJECT || y->kind == DATUM_NULL)
        return truth(x->kind == DATUM_STRING && datum_member(y, x->string));
    value count = occurrences(a, y, x);
    return count.state == VALUE_KNOWN ? truth(count.datum.integer > 0) : count;
}

OPERATION(starts) {
    bool strings = x->kind == DATUM_STRING && y->kind == DATUM_STRING;
    return truth(strings && str_starts(x->string, y->string.data));
}

OPERATION(ends) {
    bool strings = x->kind == DATUM_STRING && y->kind == DATUM_STRING;
    return truth(strings && str_ends(x->string, y->string.data));
}

OPERATION(split) {
    if (x->kind != DATUM_STRING || datum_string(y).size != 1)
        return UNKNOWN_VALUE;
    LIST(datum) fields = {0};
    for (str rest = x->string, field; str_split(&rest, y->string.data[0], &field);)
        PUSH(a, fields, datum_of_string(str_copy(a, field)));
    return value_of(datum_of_array(fields.items, fields.count));
}

OPERATION(is_list) {
    return truth(x->kind == DATUM_ARRAY || x->kind == DATUM_UNREAD_ARRAY);
}

OPERATION(is_string) {
    return truth(x->kind == DATUM_STRING);
}

static const operation operations[] = {
    {"*", 2, 4, multiply},
    {"+", 2, 3, add},
    {"/", 2, 4, divide},
    {"%", 2, 4, modulo},
    {"-", 2, 3, subtract},
    {"<", 2, 2, less},
    {">", 2, 2, greater},
    {"<=", 2, 2, at_most},
    {">=", 2, 2, at_least},
    {"in", 2, 2, is_in},
    {"==", 2, 1, equal},
    {"!=", 2, 1, unequal},
    {"-", 1, 0, negate},
    {"!", 1, 0, is_false},
    {"min", 2, 0, least},
    {"max", 2, 0, greatest},
    {"int", 1, 0, to_integer},
    {"real", 1, 0, to_real},
    {"ceil", 1, 0, ceiling},
    {"round", 1, 0, nearest},
    {"sqrt", 1, 0, square_root},
    {"log2", 1, 0, logarithm},
    {"pow", 2, 0, power},
    {"len", 1, 0, length},
    {"sum", 1, 0, total},
    {"count", 2, 0, occurrences},
    {"starts", 2, 0, starts},
    {"ends", 2, 0, ends},
    {"split", 2, 0, split},
    {"is_list", 1, 0, is_list},
    {"is_string", 1, 0, is_string},
};

const operation *operation_find(str name, unsigned operands) {
    for (const operation *op = operations; op < operations + COUNT_OF(operations); op++)
        if (op->operands == operands && str_is(name, op->name))
            return op;
    return NULL;
}
