/* MXFP4 as gpt-oss stores its experts. Unpacked, X is [experts, inputs, outputs].
 *
 *     X_blocks U8 [experts, outputs, inputs / 32, 16]    E2M1, the low nibble first
 *     X_scales U8 [experts, outputs, inputs / 32]        E8M0
 */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    size_t rank = codes->shape.rank;
    if (!has_type(codes, TYPE_U8) || rank < 3 || columns_of(codes) != 16)
        return false;
    set_matrices(p, s, rank - 3, codes->shape.dims[rank - 3], 32 * rows_of(codes));
    set_transposed(p, s);
    p->type_name = "MXFP4";
    p->bits = 4;
    p->code = CODE_E2M1;
    p->scale_type = TYPE_F8_E8M0;
    p->block_outputs = 1;
    p->block_inputs = 32;
    if (!scales)
        return set_missing(p, "scales");
    if (scales->type->block_bytes != 1)
        set_misfit(p, s, scales, "where exponents of one byte belong");
    expect_extents(p, s, PART_SCALES, p->outputs, rows_of(codes));
    return true;
}

const scheme scheme_gpt_oss = {
    .methods = (const char *const[]){"mxfp4", NULL},
    .parts = (const part_name[]){{"_blocks", PART_CODES}, {"_scales", PART_SCALES, .everyday = true}, {NULL}},
    .describe = describe,
};
