/* The Frobenius norm of B A, without forming it: its square is the sum of the entrywise product of A A^T and
 * B^T B, which are only rank x rank. */
#ifndef ASSAY_ANALYSIS_UPDATE_NORM_H
#define ASSAY_ANALYSIS_UPDATE_NORM_H

#include "model/adapter.h"
#include "packing/reader.h"

/* Buffers for one thread, which also has `a` to itself. */
typedef struct norm_worker norm_worker;

norm_worker *norm_worker_make(arena *a);

/* Why the pair's update can't be measured; NULL if it can. */
const char *pair_unmeasurable(const lora_pair *pair);

/* `scale` is that of the pair's settings or of its alpha tensor, or else unknown; `norm` leaves it out. */
assay_status pair_measure(norm_worker *w, const lora_pair *pair, maybe_real *scale, double *norm,
                          assay_error *err);

#endif
