/* Measures weights on all cores, in bounded memory. The results don't depend on the number of threads. */
#ifndef ASSAY_ANALYSIS_MEASURE_H
#define ASSAY_ANALYSIS_MEASURE_H

#include "analysis/histogram.h"
#include "packing/reader.h"

typedef struct {
    const weight *weight;
    histogram *histogram; /* filled too if it is not NULL, which takes several times as long */

    /* The results, which start zeroed. */
    const char *undecodable; /* why it was not read */
    moments moments;
} measured;

typedef struct {
    uint64_t threads; /* 0 for the default */

    /* Optional. Called on the calling thread for each piece of each weight, in order, after it has been added
     * to `item`. `first` is the position of the piece's first value, or UNKNOWN_COUNT: see weight_piece. */
    void (*on_piece)(void *context, const measured *item, uint64_t first, const moments *piece);
    void *context;
} measure_options;

/* The weights are of one store. Neighbours in a file share reads, so give them in on-disk order. */
assay_status measure_weights(arena *a, measured *items, size_t count, const measure_options *options,
                             assay_error *err);

#endif
