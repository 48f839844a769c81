/* What a quantization config says of each module. */
#ifndef ASSAY_ANALYSIS_CHECK_QUANTIZATION_CLAIMS_H
#define ASSAY_ANALYSIS_CHECK_QUANTIZATION_CLAIMS_H

#include "packing/quant_config.h"

/* Where something is stated. */
typedef struct {
    str object;          /* its path: "quantization_config.config_groups.group_0.weights" */
    const datum *holder; /* that object */
    const char *key;     /* NULL if nothing states it */
    bool of_one_module;  /* so the object's own key may have dots in it */
} setting_place;

typedef enum { CLAIM_UNSURE, CLAIM_QUANTIZED, CLAIM_PLAIN } claim_kind;

typedef struct {
    claim_kind kind;
    str excluded_by; /* for a plain one, the entry that says so; absent if it is only no group's target */
    quant_group group;
    setting_place bits, size, block;
    str group_path;        /* of its entry in config_groups; absent if it is in none */
    const datum *in_group; /* that entry */
} claim;

typedef struct claims claims;

claims *claims_read(arena *a, const quant_config *config);

/* For a linear layer of that name. The answer lasts as long as the arena. */
const claim *claim_for(claims *c, str module);

/* Whether some answers were unsure only because the config has too many patterns to try. */
bool claims_gave_up(const claims *c);

#endif
