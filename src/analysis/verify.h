/* A model's files against the digests that their publisher recorded. */
#ifndef ASSAY_ANALYSIS_VERIFY_H
#define ASSAY_ANALYSIS_VERIFY_H

#include "model/model.h"

typedef enum { FILE_MATCHES, FILE_DIFFERS, FILE_UNRECORDED, FILE_MISSING, FILE_STATE_COUNT } file_state;

typedef struct {
    const char *name, *status;
    const char *algorithm; /* these three are absent without a record */
    str recorded, digest;
    uint64_t bytes;
    file_state state;
    bool holds_weights;
} verified_file;

typedef struct {
    LIST(verified_file) files;
    size_t counts[FILE_STATE_COUNT];
    bool covers_weights; /* every file of weights is there and has a record */
} verification;

/* `publisher` has the records, under the same names. If it is NULL they are those of the model's
 * own store. */
assay_status verify_files(arena *a, const model *m, const source_place *publisher, uint64_t threads,
                          verification *out, assay_error *err);

#endif
