/* How far apart two equally long runs of values are. */
#ifndef ASSAY_ANALYSIS_DISTANCE_H
#define ASSAY_ANALYSIS_DISTANCE_H

#include "codec/isa.h"
#include "codec/values.h"

/* Empty when zeroed. The sums are over the places where both values are finite. */
typedef struct {
    uint64_t count;
    uint64_t non_finite; /* places where one is NaN or infinite, and the other is not the same */
    double max_abs, difference_squares, a_squares, b_squares, products;
} distance;

/* Sums in float lanes lose nothing that matters over this many values. */
#define DISTANCE_RUN 4096

void distance_merge(distance *into, const distance *more);

/* Each adds up to DISTANCE_RUN places to `d`. */
void distance_add_floats(distance *d, const float *a, const float *b, size_t count);
void distance_add_doubles(distance *d, const double *a, const double *b, size_t count);
void distance_add_exact(distance *d, const exact_value *a, const exact_value *b, size_t count);

/* Unknown where they would divide by zero, or squares have left the range of a double. */
maybe_real distance_rmse(const distance *d);
maybe_real distance_relative(const distance *d); /* the norm of the difference over that of `a` */
maybe_real distance_cosine(const distance *d);

/* The kernels take whole vectors only, and return how many places that is. The first has no care for range or
 * for what is not finite. */
typedef size_t float_distance_fn(distance *out, const float *a, const float *b, size_t count);
typedef size_t double_distance_fn(distance *out, const double *a, const double *b, size_t count);
ISA_DECLARE(float_distance_fn, distance_of_floats);
ISA_DECLARE(double_distance_fn, distance_of_doubles);

#endif
