/* The small files beside the weights: configs, the chat template, the model card. */
#ifndef ASSAY_MODEL_DOCUMENTS_H
#define ASSAY_MODEL_DOCUMENTS_H

#include "base/defect.h"
#include "base/json.h"
#include "store/store.h"

typedef struct {
    const char *file;   /* within the model's folder */
    const datum *value; /* an object, or a string for a template; NULL if it can't be read */
} document;

typedef LIST(document) document_list;

extern const rule rule_unreadable_json;

/* Those in `listing` that describe a model, in a fixed order. */
str_list documents_present(arena *a, const store_listing *listing);

/* Reads one, by its extension. One that is there but unreadable is a defect, not a failure. */
assay_status document_read(arena *a, store *s, const char *name, const datum **out, defect_list *defects,
                           assay_error *err);

/* For JSON files too large to keep whole. Call json_file_end after reading, even if that stopped early. */
json_reader json_file_begin(cursor *c, const store_file *file, const defect_log *log);
assay_status json_file_end(json_reader *j, const defect_log *log);

#endif
