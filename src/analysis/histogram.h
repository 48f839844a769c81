/* A histogram that needs no first pass for its range. Its bins are a power of two wide, and start at
 * multiples of that width, so when values outgrow them they can be joined without moving any count. */
#ifndef ASSAY_ANALYSIS_HISTOGRAM_H
#define ASSAY_ANALYSIS_HISTOGRAM_H

#include "codec/isa.h"
#include "codec/moments.h"

#define HISTOGRAM_BINS 64

/* Bin i counts the values x for which floor(x / 2^exponent) is first + i. Empty when zeroed. */
typedef struct {
    int exponent;
    int64_t first;
    size_t used;
    uint64_t counts[HISTOGRAM_BINS];
} histogram;

/* Counts the finite ones of some floats, or with `wide` doubles, which have been `measured`. */
void histogram_add(histogram *h, const void *values, bool wide, const moments *measured);
void histogram_merge(histogram *into, const histogram *more);

/* Joins bins until there are no more than `most`, which is at least 2. */
void histogram_coarsen(histogram *h, size_t most);

double histogram_start(const histogram *h);
double histogram_width(const histogram *h);

/* The kernel, for fewer than 2^32 values. `h` has a bin for every finite value, and they are not
 * all equal. */
typedef void count_floats_fn(histogram *h, const float *values, size_t count);
ISA_DECLARE(count_floats_fn, count_floats);

#endif
