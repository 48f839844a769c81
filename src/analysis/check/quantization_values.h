/* Faults in a packed weight's zeros and group index, which give noise and no NaN. */
#ifndef ASSAY_ANALYSIS_CHECK_QUANTIZATION_VALUES_H
#define ASSAY_ANALYSIS_CHECK_QUANTIZATION_VALUES_H

#include "analysis/check/checker.h"

assay_status check_packed_values(checker *ck, assay_error *err);

#endif
