/* AWQ as AutoAWQ writes it for its GEMM kernel. It has GPTQ's names, and packs the other way:
 *
 *     qweight [inputs, outputs / 8]    the nibbles of a word are outputs 0, 2, 4, 6, 1, 3, 5, 7
 *     qzeros  [groups, outputs / 8]    likewise
 *     scales  [groups, outputs]
 */
#include "packing/scheme.h"

static bool is_gemm(const packed *p, const survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES], *zeros = p->part[PART_ZEROS];
    if (scales && columns_of(scales) == 8 * columns_of(codes))
        return true;
    if (scales && columns_of(scales) == columns_of(codes))
        return false;
    return zeros ? columns_of(zeros) == columns_of(codes) : method_is(s, "awq");
}

static bool describe_gemm(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES], *zeros = p->part[PART_ZEROS];
    set_matrices(p, s, 0, 8 * columns_of(codes), rows_of(codes));
    p->order = ORDER_AWQ;
    if (!scales)
        return set_missing(p, "scales");
    p->block_outputs = 1;
    p->block_inputs = block_size(p->inputs, rows_of(scales), 0);
    if (!zeros)
        return set_missing(p, "qzeros");
    if (p->block_inputs == 0)
        set_misfit(p, s, scales, "which doesn't divide %s into groups", plural(s->arena, p->inputs, "input"));
    if (zeros->type != codes->type)
        set_misfit(p, s, zeros, "where 32-bit words belong");
    expect_extents(p, s, PART_SCALES, rows_of(scales), p->outputs);
    expect_extents(p, s, PART_ZEROS, rows_of(scales), columns_of(codes));
    return true;
}

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    if (!has_rank(codes, 2))
        return false;
    p->type_name = "AWQ 4-bit";
    p->bits = 4;
    bool is_words = has_type(codes, TYPE_I32);
    if (is_words && scales && rows_of(scales) == rows_of(codes) && columns_of(scales) != columns_of(codes))
        set_matrices(p, s, 0, rows_of(codes), 8 * columns_of(codes));
    else if (has_type(codes, TYPE_I16) && scales && columns_of(scales) == 4 * rows_of(codes) &&
             (!p->part[PART_ZEROS] || p->part[PART_ZEROS]->type->number == NUMBER_FLOAT))
        set_matrices(p, s, 0, 4 * rows_of(codes), columns_of(codes));
    else
        return is_words && is_gemm(p, s) && describe_gemm(p, s);
    return set_undecodable(p, "its codes are arranged for AWQ's GEMV kernels");
}

const scheme scheme_awq = {
    .methods = (const char *const[]){"awq", "auto-round", NULL},
    .parts = (const part_name[]){{"qweight", PART_CODES},
                                 {"scales", PART_SCALES, .everyday = true},
                                 {"qzeros", PART_ZEROS},
                                 {"scaled_zeros", PART_OTHER},
                                 {NULL}},
    .replaces_conv1d = true,
    .describe = describe,
};
