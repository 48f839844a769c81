/* The group of each input, for weights whose inputs were quantized in another order than their own. */
#ifndef ASSAY_PACKING_GROUP_INDEX_H
#define ASSAY_PACKING_GROUP_INDEX_H

#include "packing/packed.h"

typedef enum {
    GROUPS_IN_RUNS, /* so that the index says nothing */
    GROUPS_SHUFFLED,
    GROUPS_INVALID
} group_order;

typedef struct {
    group_order order;
    uint64_t input; /* if invalid: the first whose group has no scales, and that group */
    double group;
} group_index;

/* `stored` is all of the weight's index, and `out` has room for each input. */
group_index group_index_decode(const packed *p, const char *stored, uint32_t *out);

#endif
