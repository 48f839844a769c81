/* A matrix reduced to a small grid, as for a heat map. Its columns are the last axis, and its rows all
 * others. */
#ifndef ASSAY_ANALYSIS_POOLING_H
#define ASSAY_ANALYSIS_POOLING_H

#include "analysis/slice.h"

#define MAX_POOL_SIDE 512

/* Of the finite values in one cell; NaN if it has none. */
typedef struct {
    double mean, rms, max_abs;
    uint64_t finite, non_finite;
} pooled_cell;

/* Row r of the matrix's R goes to row floor(r x rows / R) of the grid, and columns likewise. */
typedef struct {
    size_t rows, columns;
    pooled_cell *cells; /* row by row */
} pooled;

/* `size` is "ROWSxCOLUMNS". The grid is no larger than the matrix. */
assay_status pool_slice(arena *a, const slice *s, const char *size, pooled *out, assay_error *err);

#endif
