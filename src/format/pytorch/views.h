/* A torch tensor is a view of a storage: an offset, and a stride for each dimension. Views may share one. */
#ifndef ASSAY_FORMAT_PYTORCH_VIEWS_H
#define ASSAY_FORMAT_PYTORCH_VIEWS_H

#include "format/pytorch/contents.h"
#include "format/pytorch/dtypes.h"

typedef struct {
    const torch_dtype *dtype; /* NULL if its class is not known */
    uint64_t bytes;
    uint64_t offset;        /* in the file; UNKNOWN_COUNT until it is found */
    const char *unreadable; /* as for a tensor */
    const rule *fault;      /* to log for each of its tensors; NULL if a defect tells of it already */
} storage;

typedef struct {
    storage *items;
    name_map keys; /* numbered as `items` */
} storage_table;

/* The storages that a pickle's persistent ids refer to, not yet found in the file. */
storage_table storages_referred_to(arena *a, const pickled_list *persistent);
storage *storage_find(const storage_table *table, str key); /* NULL if none has that key */

/* Makes the container's tensors, in on-disk order, and marks those whose bytes another one holds. */
void add_views(arena *temporary, const found_tensors *found, const storage_table *storages,
               const container *c, reader_scratch *scratch, const defect_log *log);

#endif
