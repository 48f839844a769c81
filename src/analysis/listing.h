/* The map of a model's tensors, as they are stored. */
#ifndef ASSAY_ANALYSIS_LISTING_H
#define ASSAY_ANALYSIS_LISTING_H

#include "analysis/grouping.h"

#define ORDER_CHOICES "disk|name|size"
typedef enum { ORDER_DISK, ORDER_NAME, ORDER_SIZE } listing_order;

typedef struct {
    const char *match;
    bool moe_only, fold, roles;
    listing_order sort;
    group_by group;
} listing_options;

/* One tensor; or with `fold` or `group` several, and then `bytes` is their total. */
typedef struct {
    str name;
    const char *type; /* in a group, the types that it has */
    shape shape, ne;  /* `ne` is GGUF's own order */
    str role;
    uint64_t layer, count, bytes, offset;
    const char *file, *alias_of;
    double share; /* of the bytes shown */
} listing_row;

typedef LIST(listing_row) listing_rows;

/* What a row adds to a total: nothing, if its bytes are another tensor's. */
static inline uint64_t row_own_bytes(const listing_row *row) {
    return row->alias_of ? 0 : row->bytes;
}

typedef struct {
    const model *model;
    listing_options options;
    listing_rows rows;
    bool has_aliases;
    uint64_t shown_count, shown_bytes, total_count, total_bytes;
} listing;

assay_status list_tensors(arena *a, const model *m, const listing_options *options, listing *out,
                          assay_error *err);

#endif
