#include "codec/moments.h"

#include <math.h>

static void set_exponent(moments *m, int exponent) {
    int shift = m->exponent - exponent;
    m->sum = ldexp(m->sum, shift);
    m->sum_abs = ldexp(m->sum_abs, shift);
    m->spread = ldexp(m->spread, 2 * shift);
    m->exponent = exponent;
}

/* The pairwise update of Chan, Golub and LeVeque. Both have finite values. */
static void merge_measures(moments *a, moments b) {
    if (UNLIKELY(a->exponent != b.exponent)) {
        int exponent = moments_max_abs(a) > moments_max_abs(&b) ? a->exponent : b.exponent;
        set_exponent(a, exponent);
        set_exponent(&b, exponent);
    }
    double in_a = (double)a->finite, in_b = (double)b.finite;
    double gap = b.sum / in_b - a->sum / in_a;
    a->spread += b.spread + gap * gap * (in_a * in_b / (in_a + in_b));
    a->sum += b.sum;
    a->sum_abs += b.sum_abs;
    a->min = MIN_OF(a->min, b.min);
    a->max = MAX_OF(a->max, b.max);
    a->finite += b.finite;
    a->zeros += b.zeros;
}

void moments_merge(moments *into, const moments *more) {
    uint64_t nan = into->nan + more->nan, inf = into->inf + more->inf;
    if (into->finite == 0)
        *into = *more;
    else if (more->finite > 0)
        merge_measures(into, *more);
    into->nan = nan;
    into->inf = inf;
}

static double unscaled(const moments *m, double measure) {
    return m->exponent == 0 ? measure : ldexp(measure, m->exponent);
}

double moments_l2(const moments *m) {
    return m->finite > 0 ? unscaled(m, sqrt(m->spread + m->sum * m->sum / (double)m->finite)) : 0;
}

/* Equal values get exact answers, whatever their sums rounded to. Adding zero turns -0 into 0. */
double moments_mean(const moments *m) {
    return m->min == m->max ? m->min + 0.0 : unscaled(m, m->sum / (double)m->finite);
}

double moments_std(const moments *m) {
    return m->min == m->max ? 0 : unscaled(m, sqrt(m->spread / (double)m->finite));
}

double moments_mean_abs(const moments *m) {
    return m->min == m->max ? fabs(m->min) : unscaled(m, m->sum_abs / (double)m->finite);
}

double moments_max_abs(const moments *m) {
    return MAX_OF(fabs(m->min), fabs(m->max));
}
