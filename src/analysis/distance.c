#include "analysis/distance.h"

#include <float.h>
#include <math.h>

/* Below this, squares of floats have lost digits to underflow. */
#define SMALLEST_SAFE_SQUARES 1e-28

void distance_merge(distance *into, const distance *more) {
    into->count += more->count;
    into->non_finite += more->non_finite;
    into->max_abs = MAX_OF(into->max_abs, more->max_abs);
    into->difference_squares += more->difference_squares;
    into->a_squares += more->a_squares;
    into->b_squares += more->b_squares;
    into->products += more->products;
}

/* `rest` is the part of a - b that doubles lack. */
static inline void add_place(distance *d, double a, double b, double rest) {
    if (!isfinite(a) || !isfinite(b)) {
        d->non_finite += a != b && !(isnan(a) && isnan(b));
        return;
    }
    double gap = a - b + rest;
    distance_merge(d, &(distance){1, 0, fabs(gap), gap * gap, a * a, b * b, a * b});
}

void distance_add_exact(distance *d, const exact_value *a, const exact_value *b, size_t count) {
    distance run = {0};
    for (size_t i = 0; i < count; i++)
        add_place(&run, a[i].rounded, b[i].rounded, a[i].rest - b[i].rest);
    distance_merge(d, &run);
}

void distance_add_doubles(distance *d, const double *a, const double *b, size_t count) {
    distance run;
    for (size_t i = ISA_CHOOSE(distance_of_doubles)(&run, a, b, count); i < count; i++)
        add_place(&run, a[i], b[i], 0);
    distance_merge(d, &run);
}

static bool floats_sufficed(const distance *d) {
    return isfinite(d->difference_squares + d->a_squares + d->b_squares) &&
           d->a_squares > SMALLEST_SAFE_SQUARES && d->b_squares > SMALLEST_SAFE_SQUARES &&
           (d->max_abs == 0 || d->difference_squares > SMALLEST_SAFE_SQUARES);
}

void distance_add_floats(distance *d, const float *a, const float *b, size_t count) {
    enum { BATCH = 1024 };
    distance run;
    size_t done = ISA_CHOOSE(distance_of_floats)(&run, a, b, count);
    if (floats_sufficed(&run))
        distance_merge(d, &run);
    else
        done = 0;
    for (size_t n; (n = MIN_OF(count - done, BATCH)) > 0; done += n) {
        _Alignas(64) double wide[2][BATCH];
        decode_doubles(&type_table[TYPE_F32], a + done, n, wide[0]);
        decode_doubles(&type_table[TYPE_F32], b + done, n, wide[1]);
        distance_add_doubles(d, wide[0], wide[1], n);
    }
}

static maybe_real ratio(double numerator, double denominator) {
    bool known = denominator > 0 && isfinite(denominator) && isfinite(numerator);
    return (maybe_real){known ? numerator / denominator : 0, known};
}

static double norm_of_difference(const distance *d) {
    return d->max_abs > 0 && d->difference_squares < DBL_MIN ? NAN : sqrt(d->difference_squares);
}

maybe_real distance_rmse(const distance *d) {
    return ratio(norm_of_difference(d), sqrt((double)d->count));
}

maybe_real distance_relative(const distance *d) {
    return ratio(norm_of_difference(d), sqrt(d->a_squares));
}

maybe_real distance_cosine(const distance *d) {
    maybe_real cosine = ratio(d->products, sqrt(d->a_squares) * sqrt(d->b_squares));
    cosine.value = fmax(-1, fmin(1, cosine.value));
    return cosine;
}
