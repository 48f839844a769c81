/* The narrow formats of AMD's Quark, which are counted only. Its FP8 and INT8 are in scaled.c.
 *
 *     MXFP4, MXFP6   weight U8 [outputs, inputs x bits / 8], weight_scale [outputs, inputs / 32]
 *     4-bit          weight I32 [inputs, outputs / 8], weight_scale [groups, outputs]
 */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    bool is_words = has_type(codes, TYPE_I32), is_bytes = has_type(codes, TYPE_U8);
    if (!scales || codes->shape.rank < 2 || !(is_words || (is_bytes && method_is(s, "quark"))))
        return false;
    size_t leading = codes->shape.rank - 2;
    uint64_t ratio = block_size(columns_of(codes), columns_of(scales), 0);
    p->type_name = codes->type->name;
    if (is_bytes && (ratio == 16 || ratio == 24)) {
        p->bits = (unsigned)ratio / 4;
        p->type_name = p->bits == 4 ? "MXFP4" : "MXFP6";
        set_matrices(p, s, leading, rows_of(codes), 32 * columns_of(scales));
    } else if (is_words && columns_of(scales) == 8 * columns_of(codes)) {
        p->bits = 4;
        p->type_name = "INT 4-bit";
        set_matrices(p, s, leading, columns_of(scales), rows_of(codes));
    }
    return set_undecodable(p, "Quark's narrow formats have no decoder");
}

const scheme scheme_quark = {
    .methods = (const char *const[]){"quark", NULL},
    .parts =
        (const part_name[]){
            {"weight", PART_CODES}, {"weight_scale", PART_SCALES}, {"weight_zero_point", PART_ZEROS}, {NULL}},
    .describe = describe,
};
