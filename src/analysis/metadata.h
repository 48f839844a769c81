/* Every setting of a model under one flat, dotted name. */
#ifndef ASSAY_ANALYSIS_METADATA_H
#define ASSAY_ANALYSIS_METADATA_H

#include "model/model.h"

typedef struct {
    str key;
    const char *type;   /* as a GGUF declares it, or as JSON has it */
    const datum *value; /* a long array of a GGUF is a DATUM_UNREAD_ARRAY */
    const file_key *in_file;
    bool is_section; /* an object, whose members follow as entries of their own */
} metadata_entry;

typedef LIST(metadata_entry) metadata_list;

/* A GGUF's keys; or those of config.json bare, those of other documents after their file's stem, those
 * of a safetensors header after "__metadata__" and of a PyTorch file after "pickle". A pipeline's components
 * follow, after "<component>/". */
metadata_list metadata_of(arena *a, const model *m);

/* The entry's value with up to `max_items` of a long array read. */
assay_status metadata_read(arena *a, const model *m, const metadata_entry *entry, uint64_t max_items,
                           const datum **out, assay_error *err);

/* One entry, with its value whole. In every format "tokenizer.chat_template" is the template in force. */
assay_status metadata_find(arena *a, const model *m, const char *key, metadata_entry *out, assay_error *err);

#endif
