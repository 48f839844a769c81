#include "analysis/diff/converted.h"

#include <math.h>

#include "base/checked.h"

/* Rows or columns. A step may take them apart into several axes, and then no later step can count them. */
typedef struct {
    axis axes[3];
    size_t count;
} extent;

typedef struct {
    uint64_t first;
    extent rows, columns;
} matrix;

/* Matrices whose rows follow one another. */
typedef struct {
    matrix parts[MAX_CONVERTED_PARTS];
    size_t count;
} matrices;

/* `count` rows from `first` on, in each of `groups` equal groups. False if there are not that many. */
static bool select_rows(matrix whole, uint64_t groups, uint64_t first, uint64_t count, matrix *out) {
    axis rows = whole.rows.axes[0];
    if (groups == 0 || rows.size % groups != 0 || count_add(first, count) > rows.size / groups)
        return false;
    *out = whole;
    out->first += first * rows.stride;
    out->rows = groups == 1 ? (extent){{{count, rows.stride}}, 1}
                            : (extent){{{groups, rows.size / groups * rows.stride}, {count, rows.stride}}, 2};
    return true;
}

/* Rows that are [heads, outer, inner, size] become [heads, inner, outer, size]. One of heads and size
 * is 1. */
static bool swap_row_axes(matrix *m, uint64_t heads, uint64_t outer, uint64_t size) {
    axis rows = m->rows.axes[0];
    uint64_t known = count_mul(count_mul(heads, outer), size);
    if (known == 0 || rows.size % known != 0)
        return false;
    axis inner_axis = {rows.size / known, size * rows.stride},
         outer_axis = {outer, inner_axis.size * inner_axis.stride};
    m->rows = size == 1 ? (extent){{{heads, outer * outer_axis.stride}, inner_axis, outer_axis}, 3}
                        : (extent){{inner_axis, outer_axis, {size, rows.stride}}, 3};
    return true;
}

static bool move_rows(transform_kind kind, const uint64_t *n, matrices *m) {
    matrix whole = m->parts[0], *parts = m->parts;
    uint64_t rows = whole.rows.axes[0].size;
    switch (kind) {
    case TRANSFORM_INTERLEAVED: return swap_row_axes(parts, n[0], 2, 1);
    case TRANSFORM_ROWS: return select_rows(whole, 1, n[0], n[1], parts);
    case TRANSFORM_GROUP_ROWS: return select_rows(whole, n[0], n[1], n[2], parts);
    case TRANSFORM_UNGROUPED:
        m->count = 3;
        return select_rows(whole, n[0], 0, n[1], &parts[0]) &&
               select_rows(whole, n[0], n[1], n[2], &parts[1]) &&
               select_rows(whole, n[0], count_add(n[1], n[2]), n[3], &parts[2]);
    default: /* tiled */
        m->count = n[0] > 0 ? 2 : 1;
        return select_rows(whole, 1, 0, n[0], parts) &&
               select_rows(whole, 1, n[0], rows - n[0], &parts[m->count - 1]) &&
               swap_row_axes(&parts[m->count - 1], 1, n[1], n[2]);
    }
}

/* Groups that are an axis of the GGUF's tensor, as the heads of latent attention are, stay outside. */
static void transpose(matrix *m, shape target) {
    extent rows = m->rows;
    if (rows.count == 2 && m->columns.count == 1 && target.rank == 3 && target.dims[0] == rows.axes[0].size) {
        m->rows.axes[1] = m->columns.axes[0];
        m->columns.axes[0] = rows.axes[1];
    } else {
        m->rows = m->columns;
        m->columns = rows;
    }
}

static bool is_arithmetic(transform_kind kind) {
    return kind == TRANSFORM_PLUS || kind == TRANSFORM_TIMES || kind == TRANSFORM_NEG_EXP;
}

static bool moves_values(transform_kind kind) {
    return kind != TRANSFORM_SAME && !is_arithmetic(kind) && kind != TRANSFORM_STACKED &&
           kind != TRANSFORM_FUSED;
}

static bool apply_step(const transform *step, shape target, matrices *m) {
    uint64_t counts[MAX_TRANSFORM_ARGUMENTS];
    for (size_t i = 0; i < MAX_TRANSFORM_ARGUMENTS; i++)
        counts[i] = step->arguments[i] >= 0 && step->arguments[i] < 0x1p63 ? (uint64_t)step->arguments[i]
                                                                           : UNKNOWN_COUNT;
    if (step->kind == TRANSFORM_UNKNOWN || m->count > 1)
        return false;
    if (step->kind != TRANSFORM_TRANSPOSED)
        return m->parts[0].rows.count == 1 && move_rows(step->kind, counts, m);
    transpose(m->parts, target);
    return true;
}

static strided as_strided(axis experts, const matrix *m) {
    strided s = {m->first, {experts}, 1};
    for (size_t i = 0; i < m->rows.count + m->columns.count; i++)
        s.axes[s.rank++] = i < m->rows.count ? m->rows.axes[i] : m->columns.axes[i - m->rows.count];
    return s;
}

converted converted_order(const conversion *c, shape source, bool stacked, shape target) {
    converted out = {.count = 0};
    uint64_t values = shape_elements(source);
    if (values == 0 || values == UNKNOWN_COUNT)
        return out;
    uint64_t experts = stacked ? source.dims[0] : 1, rows = source.rank > stacked ? source.dims[stacked] : 1;
    uint64_t columns = values / experts / rows;
    matrices m = {{{0, {{{rows, columns}}, 1}, {{{columns, 1}}, 1}}}, 1};

    bool fused = false; /* after that, a step would move values between the sources */
    for (size_t i = 0; c && i < c->steps.count; i++) {
        const transform *step = &c->steps.items[i];
        if (moves_values(step->kind) && (fused || !apply_step(step, target, &m)))
            return out;
        fused |= step->kind == TRANSFORM_FUSED;
        out.reordered |= moves_values(step->kind);
    }
    for (; out.count < m.count && (experts == 1 || m.count == 1); out.count++)
        out.parts[out.count] = as_strided((axis){experts, rows * columns}, &m.parts[out.count]);
    return out;
}

static void compute(const transform *step, float *values, size_t count) {
    float operand = (float)step->arguments[0];
    for (size_t i = 0; step->kind == TRANSFORM_PLUS && i < count; i++)
        values[i] += operand;
    for (size_t i = 0; step->kind == TRANSFORM_TIMES && i < count; i++)
        values[i] *= operand;
    for (size_t i = 0; step->kind == TRANSFORM_NEG_EXP && i < count; i++)
        values[i] = -expf(values[i]);
}

static double computed(const transform *step, double value) {
    float narrow = (float)value;
    compute(step, &narrow, 1);
    return narrow;
}

void convert_values(const conversion *c, value_form form, void *values, size_t count) {
    double *doubles = values;
    exact_value *exact = values;
    for (size_t s = 0; c && s < c->steps.count; s++) {
        const transform *step = &c->steps.items[s];
        if (!is_arithmetic(step->kind))
            continue;
        if (form == VALUES_FLOAT)
            compute(step, values, count);
        for (size_t i = 0; form == VALUES_DOUBLE && i < count; i++)
            doubles[i] = computed(step, doubles[i]);
        for (size_t i = 0; form == VALUES_EXACT && i < count; i++)
            exact[i] = (exact_value){computed(step, exact[i].rounded)};
    }
}
