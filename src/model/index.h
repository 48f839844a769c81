/* The index of a sharded checkpoint: which file holds each tensor. It can be tens of megabytes, and nearly
 * always agrees with the shards, so its names are kept only on request. */
#ifndef ASSAY_MODEL_INDEX_H
#define ASSAY_MODEL_INDEX_H

#include "base/map.h"
#include "model/documents.h"

typedef struct {
    uint64_t fingerprint; /* the sum of the name_hash of its tensors */
    size_t tensor_count;
    str_list tensors; /* if asked for */
} index_shard;

typedef struct {
    bool readable;
    const datum *metadata; /* NULL if it has none */
    name_map files;
    LIST(index_shard) shards; /* numbered as `files` */
} shard_index;

assay_status index_read(arena *a, store *s, const char *name, bool keep_names, shard_index *out,
                        defect_list *defects, assay_error *err);

#endif
