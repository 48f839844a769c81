/* The sparse formats of older compressed-tensors: the values that are not zero, and a mask. Counted only. */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    shape recorded;
    if (!p->part[PART_GROUP_INDEX])
        return false;
    p->type_name = "sparse";
    if (read_shape_record(p, s, &recorded))
        set_shape(p, recorded);
    return set_undecodable(p, "sparse weights have no decoder");
}

const scheme scheme_sparse = {
    .methods = (const char *const[]){"compressed-tensors", NULL},
    .parts = (const part_name[]){{"compressed", PART_CODES},
                                 {"bitmask", PART_GROUP_INDEX, .everyday = true},
                                 {"shape", PART_RECORD, .everyday = true},
                                 {"row_offsets", PART_OTHER},
                                 {"weight_scale", PART_OTHER},
                                 {NULL}},
    .describe = describe,
};
