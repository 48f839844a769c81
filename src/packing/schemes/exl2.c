/* EXL2, whose bits vary from one group of inputs to the next. Counted only.
 *
 *     q_weight  I32 [words of inputs, outputs padded to 32]
 *     q_invperm     [inputs]
 */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *order = p->part[PART_GROUP_INDEX];
    if (!has_type(codes, TYPE_I32) || !has_rank(codes, 2))
        return false;
    p->type_name = "EXL2";
    if (!order)
        return set_missing(p, "q_invperm");
    set_matrices(p, s, 0, columns_of(codes), elements_of(order));
    p->padding = 32;
    return set_undecodable(p, "EXL2 has no decoder");
}

const scheme scheme_exl2 = {
    .methods = (const char *const[]){"exl2", NULL},
    .parts = (const part_name[]){{"q_weight", PART_CODES},
                                 {"q_invperm", PART_GROUP_INDEX},
                                 {"q_perm", PART_OTHER},
                                 {"q_scale", PART_OTHER},
                                 {"q_scale_max", PART_OTHER},
                                 {"q_groups", PART_OTHER},
                                 {NULL}},
    .replaces_conv1d = true,
    .describe = describe,
};
