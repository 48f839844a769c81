/* The packed formats of compressed-tensors. Those with a code to a byte are in scaled.c.
 *
 *     integers   weight_packed I32 [outputs, inputs x bits / 32], weight_scale, weight_shape, and
 *                optionally weight_zero_point (packed down each column) and weight_g_idx
 *     NVFP4      weight_packed U8 [outputs, inputs / 2], weight_scale E4M3, divided by weight_global_scale
 *     MXFP4      the same codes, and weight_scale E8M0 as U8
 */
#include "packing/scheme.h"

static bool describe_fp4(packed *p, survey *s) {
    const tensor *scales = p->part[PART_SCALES];
    bool is_mx = scales ? has_type(scales, TYPE_U8) || has_type(scales, TYPE_F8_E8M0)
                        : str_contains(s->config->format, "mxfp4");

    if (!scales || (!is_mx && !p->part[PART_GLOBAL_SCALE]))
        set_missing(p, scales ? "weight_global_scale" : "weight_scale");
    set_fp4(p, s, is_mx ? TYPE_F8_E8M0 : p->scale_type, is_mx ? 32 : 16);
    return true;
}

/* Before release 0.18 no code straddled two words, which differs for 3, 5, 6 and 7 bits. */
static uint64_t words_for(uint64_t codes, uint64_t bits, code_order order) {
    return order == ORDER_STREAM ? divide_up(codes * bits, 32) : divide_up(codes, 32 / bits);
}

static bool try_bits(packed *p, uint64_t inputs, uint64_t bits) {
    static const code_order orders[] = {ORDER_STREAM, ORDER_WHOLE_WORDS};
    for (size_t i = 0; i < COUNT_OF(orders) && bits > 0 && bits <= MAX_CODE_BITS; i++) {
        if (words_for(inputs, bits, orders[i]) == columns_of(p->part[PART_CODES])) {
            p->bits = (unsigned)bits;
            p->order = orders[i];
            p->inputs = inputs;
            return true;
        }
    }
    return false;
}

/* The header shows only the product of bits and group size. It is enough if the config has one such pair, and
 * no word is partly filled. */
static bool size_by_config(packed *p, const quant_config *config) {
    const tensor *scales = p->part[PART_SCALES];
    unsigned found = 0;
    for (size_t i = 0; scales && i < config->groups.count; i++) {
        const quant_group *g = &config->groups.items[i];
        uint64_t inputs = count_mul(g->group_size, columns_of(scales));
        bool fills_words = count_mul(inputs, g->bits) == 32 * columns_of(p->part[PART_CODES]);
        if (g->block_key || !fills_words || 32 % g->bits != 0 || !try_bits(p, inputs, g->bits))
            continue;
        if (found > 0 && found != p->bits)
            return false;
        found = p->bits;
    }
    return found > 0;
}

static bool size_by_inputs(packed *p, const quant_config *config, uint64_t inputs) {
    static const uint64_t likeliest_first[] = {4, 8, 2, 3, 6, 5, 7, 1};
    for (size_t i = 0; i < config->groups.count; i++)
        if (try_bits(p, inputs, config->groups.items[i].bits))
            return true;
    for (size_t i = 0; i < COUNT_OF(likeliest_first); i++)
        if (try_bits(p, inputs, likeliest_first[i]))
            return true;
    return false;
}

static bool find_size(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *index = p->part[PART_GROUP_INDEX];
    shape recorded;
    if (index ? size_by_inputs(p, s->config, elements_of(index)) : size_by_config(p, s->config))
        return true;
    if (!p->part[PART_RECORD])
        set_missing(p, "weight_shape");
    else if (!read_shape_record(p, s, &recorded))
        set_undecodable(p, "its weight_shape can't be read");
    else if (size_by_inputs(p, s->config, recorded.dims[recorded.rank - 1]))
        return true;
    else
        set_misfit(p, s, codes, "which can't hold the %s that its weight_shape states",
                   shape_text(s->arena, recorded));
    p->bits = 0;
    return false;
}

static void describe_integers(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *zeros = p->part[PART_ZEROS],
                 *index = p->part[PART_GROUP_INDEX];
    if (!p->part[PART_SCALES])
        set_missing(p, "weight_scale");
    if (!find_size(p, s))
        return;
    set_matrices(p, s, codes->shape.rank - 2, rows_of(codes), p->inputs);
    p->code = CODE_CENTERED;
    if (p->missing)
        return;
    fit_scales(p, s);
    if (p->undecodable)
        return;
    if (has_type(zeros, TYPE_I32))
        expect_extents(p, s, PART_ZEROS, words_for(packed_output_blocks(p), p->bits, p->order),
                       packed_input_blocks(p));
    else /* early releases left them unpacked */
        expect_elements(p, s, PART_ZEROS, elements_of(p->part[PART_SCALES]));
    expect_elements(p, s, PART_GROUP_INDEX, p->inputs);
    if (index && index->type->number != NUMBER_INTEGER)
        set_misfit(p, s, index, "where integers belong");
}

static bool describe(packed *p, survey *s) {
    static const char *const names[] = NAMES_BY_BITS("INT");
    const tensor *codes = p->part[PART_CODES];
    p->global_divides = true;
    if (p->part[PART_TABLE] || codes->shape.rank < 2 ||
        !(has_type(codes, TYPE_U8) || has_type(codes, TYPE_I32)))
        return set_unknown(p);
    if (has_type(codes, TYPE_U8))
        return describe_fp4(p, s);
    if (str_starts(s->config->format, "marlin-24"))
        set_undecodable(p, "its codes are sparse, and arranged for one GPU kernel");
    else
        describe_integers(p, s);
    p->type_name = names[p->bits];
    return true;
}

const scheme scheme_compressed_tensors = {
    .methods = (const char *const[]){"compressed-tensors", NULL},
    .parts = (const part_name[]){{"weight_packed", PART_CODES},
                                 {"weight_scale", PART_SCALES},
                                 {"weight_zero_point", PART_ZEROS},
                                 {"weight_g_idx", PART_GROUP_INDEX},
                                 {"weight_global_scale", PART_GLOBAL_SCALE},
                                 {"weight_shape", PART_RECORD},
                                 {"weight_codebook", PART_TABLE},
                                 {"scale_packed", PART_OTHER},
                                 {"meta", PART_OTHER, .everyday = true},
                                 {NULL}},
    .describe = describe,
};
