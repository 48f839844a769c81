/* What differs between two models beside their tensors: settings, chat template and tokenizer. */
#ifndef ASSAY_ANALYSIS_DIFF_SETTINGS_H
#define ASSAY_ANALYSIS_DIFF_SETTINGS_H

#include "analysis/settings_diff.h"

/* A folder and a GGUF share no keys, so between them only what both state in their own words is compared.
 * A tokenizer that can't be read is added to `unread`. */
assay_status compare_settings(arena *a, const model *first, const model *second, setting_changes *out,
                              str_list *unread, assay_error *err);

#endif
