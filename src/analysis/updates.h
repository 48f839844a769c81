/* How much a LoRA changes each weight. */
#ifndef ASSAY_ANALYSIS_UPDATES_H
#define ASSAY_ANALYSIS_UPDATES_H

#include "model/adapter.h"

typedef struct {
    const lora_pair *pair;
    str name;
    uint64_t layer; /* UNKNOWN_COUNT outside the layers */
    str layer_name; /* "model.layers.3"; absent outside the layers */
    str role;       /* the name within its layer or block: "self_attn.q_proj" */
    uint64_t rank, experts;
    maybe_real scale;       /* unknown if the settings that hold it are missing: then 1 is used */
    maybe_real l2, rms;     /* of scale x B A */
    maybe_real base_l2;     /* of the weight that it is added to */
    maybe_real relative;    /* l2 / base_l2 */
    const char *unmeasured; /* why there is no l2 */
} update;

typedef LIST(update) update_list;

/* The updates whose names match the glob, which may be NULL, as may `base`. */
assay_status updates_measure(arena *a, const adapter *lora, const model *base, const char *match,
                             uint64_t threads, update_list *out, assay_error *err);

#endif
