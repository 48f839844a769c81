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
    if (is_bytes && has_type(scales, TYPE_U8)) {
        set_fp4(p, s, TYPE_F8_E8M0, 32);
    } else if (is_words && columns_of(scales) == 8 * columns_of(codes)) {
        p->bits = 4;
        p->type_name = "INT 4-bit";
        set_matrices(p, s, codes->shape.rank - 2, columns_of(scales), rows_of(codes));
    } else {
        return set_unknown(p);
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
