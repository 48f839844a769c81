/* A matrix reduced to a small grid, as for a heat map. Its columns are the last axis, and its rows all
 * others. */
#ifndef ASSAY_ANALYSIS_POOLING_H
#define ASSAY_ANALYSIS_POOLING_H

#include "analysis/slice.h"
#include "codec/isa.h"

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

/* ---- The kernel ---- */

/* A cell's sums, each as wide as any vector, so that lanes are added up only once it is full. */
#define POOL_LANES 8
typedef struct {
    _Alignas(64) double values[POOL_LANES], squares[POOL_LANES], max_abs[POOL_LANES];
    uint64_t finite[POOL_LANES];
    uint64_t end; /* the column after its last */
} cell_sums;

/* Adds values from `column` of one row on, through any further rows. It loads up to a vector past
 * the last. */
typedef void add_to_cells_fn(cell_sums *cells, size_t cell_count, uint64_t column, const double *values,
                             size_t count);
ISA_DECLARE(add_to_cells_fn, add_to_cells);

#endif
