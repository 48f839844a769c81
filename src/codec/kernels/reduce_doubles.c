/* The careful way to moments, which any values can take: one pass for their range, then two in that range. */
#include "codec/kernels/sums.h"

enum { WIDTH = LANES / 2 };

/* Past the end there are NaNs. */
INLINE vdouble load_padded(const char *values, size_t at, size_t count) {
    if (count - at >= WIDTH)
        return LOAD(vdouble, values + at * sizeof(double));
    vdouble rest = (vdouble){0} + NAN;
    memcpy(&rest, values + at * sizeof(double), (count - at) * sizeof(double));
    return rest;
}

INLINE vdouble magnitude_of(vdouble x) {
    return (vdouble)((vlong)x & INT64_MAX);
}

INLINE vlong is_finite(vdouble x) {
    return magnitude_of(x) < INFINITY;
}

INLINE vdouble choose(vlong mask, vdouble yes, vdouble no) {
    return (vdouble)vselect_int((vint)mask, (vint)yes, (vint)no);
}

static moments counts_and_range(const char *values, size_t count) {
    vlong finite = {0}, zeros = {0}, inf = {0};
    vdouble min = (vdouble){0} + INFINITY, max = -min;
    for (size_t i = 0; i < count; i += WIDTH) {
        vdouble x = load_padded(values, i, count);
        finite -= is_finite(x);
        zeros -= x == 0;
        inf -= magnitude_of(x) == INFINITY;
        x += x * 0; /* an infinity becomes a NaN, which loses every comparison */
        min = choose(x < min, x, min);
        max = choose(x > max, x, max);
    }
    moments m = {.min = INFINITY, .max = -INFINITY};
    for (int i = 0; i < WIDTH; i++) {
        m.finite += (uint64_t)finite[i];
        m.zeros += (uint64_t)zeros[i];
        m.inf += (uint64_t)inf[i];
        m.min = MIN_OF(m.min, min[i]);
        m.max = MAX_OF(m.max, max[i]);
    }
    m.nan = count - m.finite - m.inf;
    return m;
}

static void add_sums(moments *m, const char *values, size_t count) {
    enum { SAFE_EXPONENT = 400, SHIFT = 700 };
    double largest = moments_max_abs(m);
    m->exponent = largest > ldexp(1, SAFE_EXPONENT) ? SHIFT : largest < ldexp(1, -SAFE_EXPONENT) ? -SHIFT : 0;
    double unit = ldexp(1, -m->exponent);

    vdouble sum = {0}, sum_abs = {0}, spread = {0};
    for (size_t i = 0; i < count; i += WIDTH) {
        vdouble x = load_padded(values, i, count) * unit;
        x = choose(is_finite(x), x, (vdouble){0});
        sum += x;
        sum_abs += magnitude_of(x);
    }
    m->sum = total_of(sum);
    m->sum_abs = total_of(sum_abs);

    double mean = m->sum / (double)m->finite;
    for (size_t i = 0; i < count; i += WIDTH) {
        vdouble distance = load_padded(values, i, count) * unit - mean;
        spread += choose(is_finite(distance), distance * distance, (vdouble){0});
    }
    m->spread = total_of(spread);
}

void ISA(reduce_f64)(moments *m, const void *values, size_t count) {
    moments part = counts_and_range(values, count);
    if (part.finite > part.zeros)
        add_sums(&part, values, count);
    moments_merge(m, &part);
}
