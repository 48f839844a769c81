/* The products of a thin matrix's columns with each other. */
#ifndef ASSAY_ANALYSIS_GRAM_H
#define ASSAY_ANALYSIS_GRAM_H

#include "codec/isa.h"

/* A Gram matrix has rows of this many doubles: whole blocks on every instruction set. */
static inline size_t gram_width(size_t rank) {
    return (rank + 15) / 16 * 16;
}

/* Entry (row, column) is at values[row x row_stride + column x column_stride]. */
typedef struct {
    const float *values;
    size_t rows, rank, row_stride, column_stride;
} thin_matrix;

/* Rows that are widened to doubles at a time. */
#define GRAM_PANEL_ROWS 64

/* Adds M^T M to `gram`, which is gram_width(rank) square, on and above its diagonal; what lands below is of
 * no use. `panel` has room for GRAM_PANEL_ROWS x gram_width(rank) doubles. Products of floats are exact in
 * doubles and each entry is summed in one order, so every instruction set gives the same result. */
typedef void gram_fn(double *gram, double *panel, thin_matrix m);
ISA_DECLARE(gram_fn, gram_add);

#endif
