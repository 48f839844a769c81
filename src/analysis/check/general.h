/* The checks that need no architecture rules. check.c says which kinds of model each is for. */
#ifndef ASSAY_ANALYSIS_CHECK_GENERAL_H
#define ASSAY_ANALYSIS_CHECK_GENERAL_H

#include "analysis/check/checker.h"

/* The defects that were met while the model was opened. */
assay_status check_damage(checker *ck, assay_error *err);

#endif
