#ifndef ASSAY_ANALYSIS_FOLD_H
#define ASSAY_ANALYSIS_FOLD_H

#include "analysis/listing.h"

/* Joins rows that differ only in the numbers in their names: blk.[0-31].attn_q.weight. */
void fold_rows(arena *a, listing_rows *rows);

#endif
