/* What a packed weight's group index and zeros hold. */
#ifndef ASSAY_PACKING_CENSUS_H
#define ASSAY_PACKING_CENSUS_H

#include "packing/decode.h"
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

typedef struct {
    group_index index;
    int least_zero, greatest_zero; /* as they are stored; only for GPTQ */
} census;

/* The weight must be decodable. */
assay_status packed_census(unpacker *u, const packed *p, census *out, assay_error *err);

#endif
