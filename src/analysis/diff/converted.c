#include "analysis/diff/converted.h"

#include <math.h>

/* Always these five axes, of which the outer three may be ones. Rows that a step has taken apart are
 * `groups` x `rows` x `halves`, and later steps can't treat them as one axis again. */
enum { EXPERTS, GROUPS, ROWS, HALVES, COLUMNS, AXES };

static bool as_count(double argument, uint64_t limit, uint64_t *out) {
    if (!(argument >= 0 && argument <= (double)limit && argument < 0x1p63))
        return false;
    *out = (uint64_t)argument;
    return true;
}

static bool split_rows(strided *s, double wanted) {
    axis *rows = &s->axes[ROWS];
    uint64_t groups;
    if (!as_count(wanted, rows->size, &groups) || groups == 0 || rows->size % groups != 0)
        return false;
    rows->size /= groups;
    s->axes[GROUPS] = (axis){groups, rows->size * rows->stride};
    return true;
}

static bool keep_rows(strided *s, const double *first_and_count) {
    axis *rows = &s->axes[ROWS];
    uint64_t first;
    if (!as_count(first_and_count[0], rows->size, &first) ||
        !as_count(first_and_count[1], rows->size - first, &rows->size))
        return false;
    s->first += first * rows->stride;
    return true;
}

static bool interleave_halves(strided *s) {
    axis *rows = &s->axes[ROWS];
    if (rows->size % 2 != 0)
        return false;
    rows->size /= 2;
    s->axes[HALVES] = (axis){2, rows->size * rows->stride};
    return true;
}

static order_outcome apply_step(const transform *step, shape target, strided *s) {
    bool rows_are_whole = s->axes[GROUPS].size == 1 && s->axes[HALVES].size == 1, fits = true;
    switch (step->kind) {
    case TRANSFORM_UNKNOWN: return ORDER_UNKNOWN;
    case TRANSFORM_INTERLEAVED: fits = split_rows(s, step->arguments[0]) && interleave_halves(s); break;
    case TRANSFORM_ROWS: fits = keep_rows(s, step->arguments); break;
    case TRANSFORM_GROUP_ROWS:
        fits = split_rows(s, step->arguments[0]) && keep_rows(s, step->arguments + 1);
        break;
    case TRANSFORM_TRANSPOSED: {
        /* Groups that are an axis of the GGUF's tensor, as the heads of latent attention are, stay outside.
         */
        rows_are_whole |=
            s->axes[HALVES].size == 1 && target.rank == 3 && target.dims[0] == s->axes[GROUPS].size;
        axis rows = s->axes[ROWS];
        s->axes[ROWS] = s->axes[COLUMNS];
        s->axes[COLUMNS] = rows;
        break;
    }
    default: return ORDER_FOUND;
    }
    return !rows_are_whole ? ORDER_UNKNOWN : fits ? ORDER_FOUND : ORDER_MISFITS;
}

static bool moves_values(transform_kind kind) {
    return kind == TRANSFORM_INTERLEAVED || kind == TRANSFORM_ROWS || kind == TRANSFORM_GROUP_ROWS ||
           kind == TRANSFORM_TRANSPOSED;
}

order_outcome converted_order(const conversion *c, shape source, bool stacked, shape target, strided *out) {
    uint64_t count = shape_elements(source);
    if (count == 0 || count == UNKNOWN_COUNT)
        return ORDER_MISFITS;
    uint64_t experts = stacked ? source.dims[0] : 1, rows = source.rank > stacked ? source.dims[stacked] : 1;
    uint64_t columns = count / experts / rows;
    *out = (strided){0, {{experts, rows * columns}, {1, 0}, {rows, columns}, {1, 0}, {columns, 1}}, AXES};

    bool fused = false; /* after that, a step would move values between the sources */
    for (size_t i = 0; c && i < c->steps.count; i++) {
        const transform *step = &c->steps.items[i];
        order_outcome outcome =
            fused && moves_values(step->kind) ? ORDER_UNKNOWN : apply_step(step, target, out);
        if (outcome != ORDER_FOUND)
            return outcome;
        fused |= step->kind == TRANSFORM_FUSED;
    }
    return ORDER_FOUND;
}

void convert_values(const conversion *c, float *values, size_t count) {
    for (size_t s = 0; c && s < c->steps.count; s++) {
        transform_kind kind = c->steps.items[s].kind;
        float operand = (float)c->steps.items[s].arguments[0];
        for (size_t i = 0; kind == TRANSFORM_PLUS && i < count; i++)
            values[i] += operand;
        for (size_t i = 0; kind == TRANSFORM_TIMES && i < count; i++)
            values[i] *= operand;
        for (size_t i = 0; kind == TRANSFORM_NEG_EXP && i < count; i++)
            values[i] = -expf(values[i]);
    }
}
