/* EXL3: trellis codes of a rotated weight. Counted only.
 *
 *     trellis I16 [inputs / 16, outputs / 16, 16 x bits], both padded to 128
 */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    static const char *const names[] = NAMES_BY_BITS("EXL3");
    const tensor *codes = p->part[PART_CODES];
    if (!has_type(codes, TYPE_I16) || !has_rank(codes, 3))
        return false;
    p->type_name = names[columns_of(codes) / 16 <= MAX_CODE_BITS ? columns_of(codes) / 16 : 0];
    set_matrices(p, s, 0, 16 * rows_of(codes), 16 * codes->shape.dims[0]);
    p->padding = 128;
    return set_undecodable(p, "EXL3 has no decoder");
}

const scheme scheme_exl3 = {
    .methods = (const char *const[]){"exl3", NULL},
    .parts = (const part_name[]){{"trellis", PART_CODES},
                                 {"suh", PART_OTHER},
                                 {"svh", PART_OTHER},
                                 {"su", PART_OTHER, .everyday = true},
                                 {"sv", PART_OTHER, .everyday = true},
                                 {"mcg", PART_OTHER},
                                 {"mul1", PART_OTHER, .everyday = true},
                                 {NULL}},
    .describe = describe,
};
