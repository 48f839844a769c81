/* What --deep has measured, for the checks that judge it. */
#ifndef ASSAY_ANALYSIS_CHECK_VALUES_H
#define ASSAY_ANALYSIS_CHECK_VALUES_H

#include "analysis/check/general.h"
#include "analysis/measure.h"

/* `all` is numbered as the model's weights. NULL for a weight that is absent or was not read. */
static inline const moments *moments_of(const checker *ck, const measured *all, const weight *w) {
    const measured *item = w ? &all[w - ck->model->weights.items] : NULL;
    return item && !item->undecodable ? &item->moments : NULL;
}

static inline bool is_all_zero(const moments *m) {
    return m && m->zeros > 0 && m->zeros == moments_count(m);
}

/* Whether values that are sound in themselves are those that training meant: training.c. */
assay_status check_training(checker *ck, const measured *all, assay_error *err);

#endif
