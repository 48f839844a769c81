/* Reads a model's documents, index and headers side by side. */
#ifndef ASSAY_MODEL_FETCH_H
#define ASSAY_MODEL_FETCH_H

#include <stdatomic.h>

#include "model/index.h"
#include "model/model.h"

typedef enum { ITEM_DOCUMENT, ITEM_INDEX, ITEM_SHARD } item_kind;

typedef struct {
    item_kind kind;
    str name;            /* within the model's folder */
    defect_list defects; /* of a document or an index */
    union {
        const datum *document;
        shard_index *index;
        struct {
            container *container; /* NULL if there is no such file */
            const uint64_t *name_hashes;
        };
    };
} fetch_item;

typedef LIST(fetch_item) fetch_list;

typedef struct {
    const model *model;
    uint64_t threads;
    atomic_size_t tensors_read; /* in all calls so far */
} fetcher;

/* Fills in the items, whose kinds and names are set. It fails as soon as there are too many tensors. */
assay_status fetch_items(arena *a, fetcher *f, fetch_item *items, size_t count, assay_error *err);

#endif
