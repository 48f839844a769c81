/* The settings in which two models differ. */
#ifndef ASSAY_ANALYSIS_SETTINGS_DIFF_H
#define ASSAY_ANALYSIS_SETTINGS_DIFF_H

#include "analysis/metadata.h"
#include "packing/window.h"

typedef struct {
    str key;             /* as metadata_of names it */
    const datum *a, *b;  /* NULL on the side that lacks the key. A long array of a GGUF stays unread */
    uint64_t first_item; /* where two arrays first differ; UNKNOWN_COUNT for other values */
    bool bookkeeping;    /* it tells where the files came from, not how the model computes */
} setting_change;

typedef LIST(setting_change) setting_changes;

/* In the order of `first`, then the keys that only `second` has. Values are compared whole, vocabularies
 * included. A chat template is compared as "tokenizer.chat_template", wherever each model keeps it. */
assay_status settings_diff(arena *a, const model *first, const model *second, setting_changes *out,
                           assay_error *err);

/* Whether two stretches of headers or documents have the same bytes, which is far quicker to see than to
 * parse. */
assay_status spans_are_copies(arena *a, const file_span spans[2], bool *out, assay_error *err);

#endif
