/* A code to a byte, FP8 or INT8, times a scale for the tensor, a row, a group or a block. Many tools write
 * this, each with its own name for the scale; weight_scale_inv multiplies too. */
#include "packing/scheme.h"

static bool is_exponent(const tensor *scales) {
    return has_type(scales, TYPE_U8) || has_type(scales, TYPE_F8_E8M0);
}

void describe_scaled(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    if (has_rank(codes, 3))
        set_matrices(p, s, 1, rows_of(codes), columns_of(codes));
    else
        set_shape(p, codes->shape);
    p->bits = 8;
    p->code = is_float8(codes) ? CODE_FLOAT8 : CODE_SIGNED;
    p->float8 = codes->type->id;
    p->type_name = !is_float8(codes) ? "INT 8-bit" : is_exponent(scales) ? "MXFP8" : "FP8 scaled";
    if (is_float8(codes))
        p->part[PART_ZEROS] = NULL; /* FP8 is symmetric, though early releases saved zeros for it */
    if (!scales)
        return;
    p->scale_type = is_exponent(scales) ? TYPE_F8_E8M0 : p->scale_type;
    fit_scales(p, s);
    expect_elements(p, s, PART_ZEROS, elements_of(scales));
    expect_elements(p, s, PART_GROUP_INDEX, p->inputs);
    if (is_float8(codes) && p->block_outputs > 1 && elements_of(scales) > p->matrices)
        p->type_name = "FP8 blocks";
}

/* DeepSeek-V4 calls its method fp8, and stores its experts as E2M1 in bytes labelled I8. */
static bool is_fp4(const packed *p, const survey *s) {
    const tensor *codes = p->part[PART_CODES];
    return has_type(codes, TYPE_I8) && codes->shape.rank >= 2 &&
           (is_exponent(p->part[PART_SCALES]) || method_is(s, "fp8"));
}

static const char *const methods[] = {"fp8", "fbgemm_fp8", "compressed-tensors", "modelopt", "quark", NULL};

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    if (!is_float8(codes) && !has_type(codes, TYPE_I8))
        return false;
    if (!scales) {
        /* Without a config that calls for scales, it is a plain cast. */
        bool is_weight = codes->shape.rank >= 2 && (is_float8(codes) || str_ends(codes->name, "weight"));
        if (!is_weight || !str_is_any(s->config->loader, methods))
            return false;
        set_missing(p, method_is(s, "fp8") ? "weight_scale_inv" : "weight_scale");
    }
    if (is_fp4(p, s))
        set_fp4(p, s, is_exponent(scales) ? TYPE_F8_E8M0 : p->scale_type, 32);
    else
        describe_scaled(p, s);
    return true;
}

const scheme scheme_scaled = {
    .methods = methods,
    .parts = (const part_name[]){{"weight", PART_CODES},
                                 {"weight_scale", PART_SCALES},
                                 {"weight_scale_inv", PART_SCALES},
                                 {"scale", PART_SCALES, .everyday = true},
                                 {"weight_zero_point", PART_ZEROS},
                                 {"weight_g_idx", PART_GROUP_INDEX},
                                 {"", PART_CODES}, /* experts, stacked in one parameter */
                                 {"_scale", PART_SCALES, .everyday = true},
                                 {"_scale_inv", PART_SCALES},
                                 {"_weight_scale", PART_SCALES},
                                 {NULL}},
    .describe = describe,
};
