/* GPTQ, which auto-round writes too.
 *
 *     qweight [inputs x bits / 32, outputs]    a stream of bits down each column
 *     qzeros  [groups, outputs x bits / 32]    a stream along each row
 *     scales  [groups, outputs]
 *     g_idx   [inputs]                         optional
 */
#include "packing/scheme.h"

static uint64_t words_for(const tensor *words, uint64_t codes, unsigned bits) {
    return divide_up(codes * bits, 8 * (uint64_t)words->type->block_bytes);
}

static bool bits_fit(const packed *p, uint64_t bits) {
    const tensor *codes = p->part[PART_CODES], *zeros = p->part[PART_ZEROS],
                 *index = p->part[PART_GROUP_INDEX];
    return bits >= 2 && bits <= MAX_CODE_BITS &&
           (index ? words_for(codes, elements_of(index), (unsigned)bits) == rows_of(codes)
                  : !zeros || words_for(zeros, columns_of(codes), (unsigned)bits) == columns_of(zeros));
}

/* The shapes tell, unless the tensors that do so are missing. 0 if nothing does. */
static unsigned find_bits(const packed *p, uint64_t stated) {
    if (bits_fit(p, stated))
        return (unsigned)stated;
    for (unsigned bits = MAX_CODE_BITS; bits >= 2 && (p->part[PART_ZEROS] || p->part[PART_GROUP_INDEX]);
         bits--)
        if (bits_fit(p, bits))
            return bits;
    return 0;
}

static bool stores_zeros_less_one(const survey *s) {
    const quant_config *q = s->config;
    if (!method_is(s, "auto-round"))
        return !str_starts(q->format, "gptq_v2");
    str format = q->format.data ? q->format : datum_string(datum_get(q->settings, "backend"));
    return str_contains(format, "gptq") && !str_contains(format, "gptqmodel");
}

/* Marlin and BitBLAS arrange the codes for their kernels. */
static bool describe_kernel_layout(packed *p, uint64_t bits) {
    if (bits > 0 && bits <= MAX_CODE_BITS) {
        p->bits = (unsigned)bits;
        p->parameters = p->part[PART_CODES]->bytes * 8 / bits;
    }
    return set_undecodable(p, "its codes are arranged for one GPU kernel");
}

static void describe_standard(packed *p, survey *s, const quant_group *stated) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES], *zeros = p->part[PART_ZEROS],
                 *index = p->part[PART_GROUP_INDEX];
    if (!scales || !zeros)
        set_missing(p, scales ? "qzeros" : "scales");
    p->bits = find_bits(p, stated->bits);
    if (p->bits == 0) {
        set_misfit(p, s, codes, "which fits the other tensors of its module at no number of bits");
        return;
    }
    uint64_t inputs = index ? elements_of(index) : rows_of(codes) * 8 * codes->type->block_bytes / p->bits;
    set_matrices(p, s, 0, columns_of(codes), inputs);
    p->order = ORDER_GPTQ;
    p->zeros_less_one = stores_zeros_less_one(s);
    if (!scales)
        return;
    p->block_outputs = 1;
    p->block_inputs = block_size(inputs, rows_of(scales), stated->group_size > 0 ? stated->group_size : 128);
    /* With an index the groups may be of any size, but there must be as many as the scales have. */
    if (p->block_inputs == 0 && index)
        p->block_inputs = block_size(inputs, rows_of(scales), divide_up(inputs, rows_of(scales)));
    if (p->block_inputs == 0)
        set_misfit(p, s, scales, "which doesn't divide %s into groups", plural(s->arena, inputs, "input"));
    expect_extents(p, s, PART_SCALES, rows_of(scales), p->outputs);
    if (zeros)
        expect_extents(p, s, PART_ZEROS, rows_of(scales), words_for(zeros, p->outputs, p->bits));
    if (index && index->type->number != NUMBER_INTEGER)
        set_misfit(p, s, index, "where integers belong");
    if (codes->type->block_bytes != 4 || (zeros && zeros->type->block_bytes != 4))
        set_undecodable(p, "its codes are not packed in 32-bit words");
    if (str_starts(s->config->format, "gptq_p") || (p->bits > 4 && p->bits < 8))
        set_undecodable(p, "its codes are split into bit planes");
}

static bool describe(packed *p, survey *s) {
    static const char *const names[] = NAMES_BY_BITS("GPTQ");
    const tensor *codes = p->part[PART_CODES];
    bool is_marlin = str_starts(s->config->format, "marlin") ||
                     datum_bool_or(datum_get(s->config->settings, "is_marlin_format"), false);
    bool for_kernel = is_marlin || str_starts(s->config->format, "bitblas");
    if (codes->type->number != NUMBER_INTEGER || (!str_ends(codes->name, "qweight") && !is_marlin))
        return false;
    quant_group stated = s->config->groups.count > 0 ? s->config->groups.items[0] : (quant_group){0};
    if (for_kernel)
        describe_kernel_layout(p, stated.bits);
    else if (has_rank(codes, 2))
        describe_standard(p, s, &stated);
    else
        set_undecodable(p, "its codes are not a matrix");
    p->type_name = names[p->bits];
    return true;
}

const scheme scheme_gptq = {
    .methods = (const char *const[]){"gptq", "auto-round", NULL},
    .parts = (const part_name[]){{"qweight", PART_CODES},
                                 {"scales", PART_SCALES, .everyday = true},
                                 {"qzeros", PART_ZEROS},
                                 {"g_idx", PART_GROUP_INDEX},
                                 {"B", PART_CODES}, /* Marlin's first names */
                                 {"s", PART_OTHER, .everyday = true},
                                 {"zeros", PART_OTHER, .everyday = true},
                                 {NULL}},
    .replaces_conv1d = true,
    .describe = describe,
};
