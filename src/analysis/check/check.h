/* Whether a checkpoint will load and compute the right thing: every check, in order. */
#ifndef ASSAY_ANALYSIS_CHECK_CHECK_H
#define ASSAY_ANALYSIS_CHECK_CHECK_H

#include "analysis/check/checker.h"

typedef enum {
    HEALTH_SOUND,
    HEALTH_UNVERIFIED, /* nothing found, and no rules to hold the shapes to */
    HEALTH_SUSPECT,    /* a warning */
    HEALTH_BROKEN      /* an error */
} health;

/* In a pipeline, tensors and keys are named after "<component>/". */
typedef struct {
    health health;
    finding_list findings;             /* the worst first */
    size_t counts[SEVERITY_ERROR + 1]; /* of findings, by severity */
    finding_list ignored;
    coverage coverage;
    explanation_list explanations;
} check_result;

/* Checks a model of any kind. `reference` may be NULL, and `options` all zero. */
assay_status check_model(arena *a, const model *m, const model *reference, const check_options *options,
                         check_result *out, assay_error *err);

const char *health_name(health h); /* "sound", "unverified", "suspect", "broken" */

/* Tensors against the settings, by the architecture's rules. It fills in the coverage. */
assay_status check_architecture(checker *ck, assay_error *err);

/* Tensors against the quantization settings. */
assay_status check_quantization(checker *ck, assay_error *err);

#endif
