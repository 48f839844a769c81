/* MLX.
 *
 *     weight U32 [outputs, inputs x bits / 32]    a stream of bits along each row
 *     scales, biases [outputs, groups]            value = scale x code + bias
 *
 * Its float modes have scales of one byte and no biases. */
#include "packing/scheme.h"

/* The header shows only the product of bits and group size, which is enough to tell these apart. */
static const struct {
    const char *name;
    unsigned bits, group_size;
    code_kind code;
    type_id scale_type;
} float_modes[] = {
    {"MXFP4", 4, 32, CODE_E2M1, TYPE_F8_E8M0},
    {"MXFP8", 8, 32, CODE_FLOAT8, TYPE_F8_E8M0},
    {"NVFP4", 4, 16, CODE_E2M1, TYPE_F8_E4M3},
};

static void choose_float_mode(packed *p, uint64_t group_bits) {
    for (size_t i = 0; i < COUNT_OF(float_modes); i++) {
        if (group_bits != float_modes[i].bits * float_modes[i].group_size)
            continue;
        p->type_name = float_modes[i].name;
        p->bits = float_modes[i].bits;
        p->code = float_modes[i].code;
        p->float8 = TYPE_F8_E4M3;
        p->part[PART_OFFSETS] = NULL;
        p->scale_type = float_modes[i].scale_type;
    }
}

/* The settings split the product. Without ones that fit, it is known only if one split is possible. */
static unsigned affine_bits(const quant_group *stated, uint64_t group_bits) {
    if (stated->bits > 0 && stated->bits <= MAX_CODE_BITS &&
        (group_bits == 0 || count_mul(stated->bits, stated->group_size) == group_bits))
        return (unsigned)stated->bits;
    unsigned found = 0, splits = 0;
    for (uint64_t group = 32; group <= 128; group *= 2)
        if (group_bits % group == 0 && group_bits / group >= 2 && group_bits / group <= MAX_CODE_BITS)
            found = (unsigned)(group_bits / group), splits++;
    return splits == 1 ? found : 0;
}

static quant_group stated_for(const survey *s) {
    if (!method_is(s, "mlx"))
        return (quant_group){0};
    return quant_group_read(quant_config_of_module(s->config, s->module), s->config->groups.items[0]);
}

static bool describe(packed *p, survey *s) {
    static const char *const names[] = NAMES_BY_BITS("MLX");
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    if (!has_type(codes, TYPE_U32) || codes->shape.rank < 2 || !(scales || method_is(s, "mlx")))
        return false;
    uint64_t row_bits = 32 * columns_of(codes);
    uint64_t group_bits = scales ? block_size(row_bits, columns_of(scales), 0) : 0;
    if (!scales || (!has_type(scales, TYPE_U8) && !p->part[PART_OFFSETS]))
        set_missing(p, scales ? "biases" : "scales");
    p->type_name = names[0];
    if (scales && group_bits == 0)
        return set_misfit(p, s, scales, "which doesn't divide the rows of its weight into groups");
    if (has_type(scales, TYPE_U8)) {
        choose_float_mode(p, group_bits);
    } else {
        quant_group stated = stated_for(s);
        p->bits = affine_bits(&stated, group_bits);
        p->type_name = names[p->bits];
    }
    if (p->bits == 0)
        return set_undecodable(p, "its shapes fit several numbers of bits, and no config says which");
    set_matrices(p, s, codes->shape.rank - 2, rows_of(codes), row_bits / p->bits);
    if (!scales)
        return true;
    p->block_outputs = 1;
    p->block_inputs = group_bits / p->bits;
    expect_extents(p, s, PART_SCALES, p->outputs, columns_of(scales));
    expect_extents(p, s, PART_OFFSETS, p->outputs, columns_of(scales));
    return true;
}

const scheme scheme_mlx = {
    .methods = (const char *const[]){"mlx", NULL},
    .parts = (const part_name[]){{"weight", PART_CODES},
                                 {"scales", PART_SCALES, .everyday = true},
                                 {"biases", PART_OFFSETS, .everyday = true},
                                 {NULL}},
    .describe = describe,
};
