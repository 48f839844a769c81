#include "analysis/distance.h"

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

static inline void add_place(distance *d, double a, double b) {
    if (!isfinite(a) || !isfinite(b)) {
        d->non_finite += a != b && !(isnan(a) && isnan(b));
        return;
    }
    distance_merge(d, &(distance){1, 0, fabs(a - b), (a - b) * (a - b), a * a, b * b, a * b});
}

void distance_add_doubles(distance *d, const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_place(d, a[i], b[i]);
}

static bool floats_sufficed(const distance *d) {
    return isfinite(d->difference_squares + d->a_squares + d->b_squares) &&
           d->a_squares > SMALLEST_SAFE_SQUARES && d->b_squares > SMALLEST_SAFE_SQUARES &&
           (d->max_abs == 0 || d->difference_squares > SMALLEST_SAFE_SQUARES);
}

void distance_add_floats(distance *d, const float *a, const float *b, size_t count) {
    distance run;
    size_t done = ISA_CHOOSE(distance_of_vectors)(&run, a, b, count);
    if (!floats_sufficed(&run)) {
        run = (distance){0};
        done = 0;
    }
    for (; done < count; done++)
        add_place(&run, (double)a[done], (double)b[done]);
    distance_merge(d, &run);
}

static maybe_real ratio(double numerator, double denominator) {
    return (maybe_real){denominator > 0 ? numerator / denominator : 0,
                        denominator > 0 && isfinite(denominator)};
}

maybe_real distance_rmse(const distance *d) {
    return ratio(sqrt(d->difference_squares), sqrt((double)d->count));
}

maybe_real distance_relative(const distance *d) {
    return ratio(sqrt(d->difference_squares), sqrt(d->a_squares));
}

maybe_real distance_cosine(const distance *d) {
    maybe_real cosine = ratio(d->products, sqrt(d->a_squares) * sqrt(d->b_squares));
    cosine.value = fmax(-1, fmin(1, cosine.value));
    return cosine;
}
