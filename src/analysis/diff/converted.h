/* What conversion to GGUF does to one weight of a folder, as an order of its values and steps on each. */
#ifndef ASSAY_ANALYSIS_DIFF_CONVERTED_H
#define ASSAY_ANALYSIS_DIFF_CONVERTED_H

#include "analysis/diff/strided.h"
#include "arch/conversion.h"

#define MAX_CONVERTED_PARTS 3

typedef struct {
    strided parts[MAX_CONVERTED_PARTS]; /* one after another. The first axis of each counts experts */
    size_t count; /* 0 if the order is not described, or the steps don't fit the weight */
    bool reordered;
} converted;

/* `stacked` says that the weight's outermost axis counts experts. `target` is the shape of the
 * GGUF's tensor. */
converted converted_order(const conversion *c, shape source, bool stacked, shape target);

/* The steps that act on each value. Converters take those in floats. */
void convert_values(const conversion *c, value_form form, void *values, size_t count);

#endif
