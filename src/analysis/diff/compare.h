/* Compares the values of paired weights, on all cores and in bounded memory. The results don't depend on the
 * number of threads. */
#ifndef ASSAY_ANALYSIS_DIFF_COMPARE_H
#define ASSAY_ANALYSIS_DIFF_COMPARE_H

#include "analysis/diff/pairing.h"
#include "analysis/distance.h"

typedef enum {
    COMPARED_NOT,
    COMPARED_SAME_BYTES,
    COMPARED_OTHER_BYTES, /* and there is no decoder to say by how much */
    COMPARED_VALUES
} compared;

/* For one pair. */
typedef struct {
    bool wanted; /* set by the caller */
    compared how;
    const char *undecodable;
    bool cut_off;      /* because its bytes are damaged or missing, not for lack of a decoder */
    distance distance; /* from A to B */
} comparison;

assay_status compare_pairs(arena *a, const pairing *p, uint64_t threads, comparison *results,
                           assay_error *err);

#endif
