/* Where a model's tensors and its quantization settings disagree, by cause. */
#ifndef ASSAY_ANALYSIS_CHECK_QUANTIZATION_AUDIT_H
#define ASSAY_ANALYSIS_CHECK_QUANTIZATION_AUDIT_H

#include "analysis/check/checker.h"
#include "analysis/check/quantization_claims.h"
#include "packing/packed.h"

typedef enum {
    FAULT_NO_CONFIG,     /* packed weights, and no settings for them */
    FAULT_UNUSED_CONFIG, /* the reverse */
    FAULT_METHOD,
    FAULT_SETTING,
    FAULT_MISSING_PART,
    FAULT_NOT_EXCLUDED, /* plain, and said to be quantized */
    FAULT_EXCLUDED,     /* the reverse */
    FAULT_STRAY,
    FAULT_KINDS
} fault_kind;

typedef struct {
    fault_kind kind;
    const char *subject; /* the setting's key, or the missing part */
    str stated;          /* "quantization_config.bits is 8" */
    name_map stored;     /* what the tensors have instead: "4 bits" */
    str_list tensors;
    LIST(fix) remedies; /* not yet tried */
} discrepancy;

typedef struct {
    arena *arena;
    const model *model;
    claims *claims; /* NULL if the settings say nothing that can be held to each module */
    LIST(discrepancy *) found;
} audit;

audit audit_quantization(arena *a, const model *m);

/* ---- For the files that carry it out ---- */

/* The discrepancy of this cause, with one more tensor. */
discrepancy *audit_note(audit *au, fault_kind kind, const char *subject, const tensor *t);
void audit_suggest(audit *au, discrepancy *d, str key, datum value);

/* One packed weight against the bits, groups and zeros that are claimed for it. */
void audit_settings(audit *au, const weight *w, const claim *stated);

/* For a model with no settings: those that its first packed weight implies. NULL if that is too little. */
const datum *settings_implied(arena *a, const packed *p);

#endif
