/* The careful way to moments, which any values can take: one pass for their range and mean, and one for their
 * distances from that. */
#include "codec/kernels/sums.h"

/* Past the end there are NaNs. */
INLINE vdouble load_rest(const char *values, size_t count) {
    vdouble rest = (vdouble){0} + NAN;
    for (size_t i = 0; i < count % DOUBLE_LANES; i++)
        rest[i] = LOAD(double, values + (count - 1 - i) * sizeof(double));
    return rest;
}

/* Calls `add` on each vector of the values, times `unit`. */
INLINE void sweep(void *sums, void add(void *, vdouble), const char *values, size_t count, double unit) {
    for (size_t i = 0; i < count / DOUBLE_LANES; i++)
        add(sums, LOAD(vdouble, values + i * VECTOR_BYTES) * unit);
    if (count % DOUBLE_LANES > 0)
        add(sums, load_rest(values, count) * unit);
}

INLINE vdouble if_finite(vdouble x) {
    return (vdouble)((vlong)x & (abs_f64(x) < INFINITY));
}

typedef struct {
    vlong finite, zeros, inf;
    vdouble min, max, sum, sum_abs;
} first_sums;

INLINE void add_first(void *sums, vdouble x) {
    first_sums *s = sums;
    s->finite -= abs_f64(x) < INFINITY;
    s->zeros -= x == 0;
    s->inf -= abs_f64(x) == INFINITY;
    s->min = min_f64(x + x * 0, s->min); /* an infinity becomes a NaN */
    s->max = max_f64(x + x * 0, s->max);
    s->sum += if_finite(x);
    s->sum_abs += abs_f64(if_finite(x));
}

static moments first_pass(const char *values, size_t count, double unit) {
    first_sums s = {.min = (vdouble){0} + INFINITY, .max = (vdouble){0} - INFINITY};
    sweep(&s, add_first, values, count, unit);
    moments m = {.min = INFINITY, .max = -INFINITY, .sum = total_of(s.sum), .sum_abs = total_of(s.sum_abs)};
    for (int i = 0; i < DOUBLE_LANES; i++) {
        m.finite += (uint64_t)s.finite[i];
        m.zeros += (uint64_t)s.zeros[i];
        m.inf += (uint64_t)s.inf[i];
        m.min = MIN_OF(m.min, s.min[i]);
        m.max = MAX_OF(m.max, s.max[i]);
    }
    m.nan = count - m.finite - m.inf;
    return m;
}

typedef struct {
    vdouble spread;
    double mean;
} second_sums;

INLINE void add_second(void *sums, vdouble x) {
    second_sums *s = sums;
    vdouble distance = if_finite(x - s->mean);
    s->spread += distance * distance;
}

/* Where squares would leave a double's range, the sums are of the values times a power of two. */
static void add_spread(moments *m, const char *values, size_t count) {
    enum { SHIFT = 700 };
    double largest = moments_max_abs(m), unit = 1;
    if (UNLIKELY(largest > 0x1p400 || largest < 0x1p-400)) {
        m->exponent = largest > 1 ? SHIFT : -SHIFT;
        unit = ldexp(1, -m->exponent);
        moments scaled = first_pass(values, count, unit);
        m->sum = scaled.sum;
        m->sum_abs = scaled.sum_abs;
    }
    second_sums s = {.mean = m->sum / (double)m->finite};
    sweep(&s, add_second, values, count, unit);
    m->spread = total_of(s.spread);
}

void ISA(reduce_f64)(moments *m, const void *values, size_t count) {
    moments part = first_pass(values, count, 1);
    if (part.finite > part.zeros)
        add_spread(&part, values, count);
    moments_merge(m, &part);
}
