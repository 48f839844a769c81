/* An estimate of the memory that a runtime needs beside weights and cache. */
#ifndef ASSAY_ANALYSIS_FIT_WORKING_H
#define ASSAY_ANALYSIS_FIT_WORKING_H

#include "model/dimensions.h"

/* What the buffers of one batch depend on. Each is 0 if it is not known. */
typedef struct {
    uint64_t vocabulary, width, feed_forward;
} batch_sizes;

batch_sizes batch_sizes_of(const dimensions *d);

/* For attention over `cells` tokens. UNKNOWN_COUNT on overflow. */
uint64_t working_estimate(const batch_sizes *sizes, uint64_t cells);

#endif
