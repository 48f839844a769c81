/* Whether a checkpoint will load and compute the right thing: every check, in order. */
#ifndef ASSAY_ANALYSIS_CHECK_CHECK_H
#define ASSAY_ANALYSIS_CHECK_CHECK_H

#include "analysis/check/checker.h"

/* `ck` has its arena, model, reference and options set. */
assay_status check_model(checker *ck, assay_error *err);

/* Tensors against the settings, by the architecture's rules. It fills in the coverage. */
assay_status check_architecture(checker *ck, assay_error *err);

/* Tensors against the quantization settings. */
assay_status check_quantization(checker *ck, assay_error *err);

#endif
