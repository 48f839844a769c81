/* What is known of a set of values, in a form that merges without losing precision. */
#ifndef ASSAY_CODEC_MOMENTS_H
#define ASSAY_CODEC_MOMENTS_H

#include "base/common.h"

/* Empty when zeroed. The measures are of the finite values, and mean nothing while there are none. */
typedef struct moments {
    uint64_t finite, zeros, nan, inf;
    double min, max;

    /* These are of the values divided by 2^exponent, which is 0 unless squares would leave a
     * double's range. */
    double sum, sum_abs;
    double spread; /* the sum of squared distances from the mean */
    int exponent;
} moments;

/* The last digits depend on the order of merging, so merge in a fixed one. */
void moments_merge(moments *into, const moments *more);

static inline uint64_t moments_count(const moments *m) {
    return m->finite + m->nan + m->inf;
}

double moments_l2(const moments *m);
double moments_mean(const moments *m);
double moments_std(const moments *m); /* of the population */
double moments_mean_abs(const moments *m);
double moments_max_abs(const moments *m);

#endif
