/* The 4-bit formats of NVIDIA's ModelOpt. Its FP8 and INT8 are in scaled.c.
 *
 *     NVFP4   weight U8 [outputs, inputs / 2], weight_scale E4M3, times weight_scale_2
 *     MXFP4   the same codes, and weight_scale E8M0 as U8
 *     AWQ     weight U8 [outputs / 2, inputs] of signed nibbles, weight_scale
 * [outputs, groups] */
#include "packing/scheme.h"

static bool describe_awq(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES];
    p->type_name = "INT 4-bit";
    p->bits = 4;
    p->order = ORDER_OUTPUT_PAIRS;
    p->code = CODE_SIGNED;
    set_matrices(p, s, codes->shape.rank - 2, 2 * rows_of(codes), columns_of(codes));
    if (!p->part[PART_SCALES])
        return set_missing(p, "weight_scale");
    fit_scales(p, s);
    p->part[PART_GLOBAL_SCALE] = NULL; /* in W4A8 it serves the kernel, and is already in the scales */
    return true;
}

static bool describe_fp4(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    bool has_global = p->part[PART_GLOBAL_SCALE], is_bytes = has_type(scales, TYPE_U8);
    if (scales && !str_ends(codes->name, "weight") && rows_of(scales) != rows_of(codes)) {
        p->type_name = "NVFP4";
        p->parameters = 2 * elements_of(codes);
        return set_undecodable(p, "its experts are packed across their rows");
    }
    bool is_mx = is_bytes && !has_global;
    if (!scales || (!is_mx && !has_global))
        set_missing(p, scales ? "weight_scale_2" : "weight_scale");
    set_fp4(p, s, is_mx ? TYPE_F8_E8M0 : is_bytes ? TYPE_F8_E4M3 : p->scale_type, is_mx ? 32 : 16);
    return true;
}

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    bool has_global = p->part[PART_GLOBAL_SCALE],
         is_named = method_is(s, "modelopt") && str_ends(codes->name, "weight");
    if (!has_type(codes, TYPE_U8) || codes->shape.rank < 2 || !(scales || has_global || is_named))
        return false;
    if (!scales && (has_global || str_ends(s->config->format, "FP4")))
        return describe_fp4(p, s);
    if (!scales)
        return str_ends(s->config->format, "_AWQ") ? describe_awq(p, s) : set_unknown(p);
    if (scales->type->block_bytes > 1 && rows_of(scales) == 2 * rows_of(codes))
        return describe_awq(p, s);
    return scales->type->block_bytes == 1 || has_global ? describe_fp4(p, s) : set_unknown(p);
}

const scheme scheme_modelopt = {
    .methods = (const char *const[]){"modelopt", NULL},
    .parts = (const part_name[]){{"weight", PART_CODES},
                                 {"weight_scale", PART_SCALES},
                                 {"weight_scale_2", PART_GLOBAL_SCALE},
                                 {"", PART_CODES},
                                 {"_weight_scale", PART_SCALES},
                                 {"_weight_scale_2", PART_GLOBAL_SCALE},
                                 {NULL}},
    .describe = describe,
};
