/* What conversion to GGUF does to one weight of a folder, as an order of its values and steps on each. */
#ifndef ASSAY_ANALYSIS_DIFF_CONVERTED_H
#define ASSAY_ANALYSIS_DIFF_CONVERTED_H

#include "analysis/diff/strided.h"
#include "arch/conversion.h"

typedef enum { ORDER_FOUND, ORDER_MISFITS, ORDER_UNKNOWN } order_outcome;

/* `stacked` says that the weight's outermost axis counts experts; it is then the first axis of `out` too.
 * `target` is the shape of the GGUF's tensor. */
order_outcome converted_order(const conversion *c, shape source, bool stacked, shape target, strided *out);

/* The steps that act on each value. */
void convert_values(const conversion *c, float *values, size_t count);

#endif
