/* bitsandbytes.
 *
 *     4 bits   weight [bytes, 1] of any type, the high nibble first, in blocks that run across rows;
 *              weight.quant_map gives each code's number and weight.absmax each block's scale, which may be
 *              a code in turn. The shape is only in the JSON of weight.quant_state.
 *     8 bits   weight I8, times SCB / 127 for each row
 */
#include "base/json.h"
#include "packing/scheme.h"

static bool describe_8_bits(packed *p, survey *s) {
    str layout = read_record(p, s);
    set_shape(p, p->part[PART_CODES]->shape);
    p->type_name = "LLM.int8";
    p->bits = 8;
    p->code = CODE_SIGNED;
    p->scale_divisor = 127;
    p->block_outputs = 1;
    p->block_inputs = p->inputs;
    if (!p->part[PART_SCALES])
        return set_missing(p, "SCB");
    expect_elements(p, s, PART_SCALES, p->outputs);
    if (layout.size > 0 && layout.data[0] != 0)
        set_undecodable(p, "its codes are arranged for one GPU kernel");
    return true;
}

static void expect_scales(packed *p, survey *s, const datum *state) {
    uint64_t blocks = divide_up(p->parameters, p->block_inputs);
    bool is_nested = has_type(p->part[PART_SCALES], TYPE_U8);
    if (is_nested && !(p->part[PART_NESTED_SCALES] && p->part[PART_NESTED_TABLE]))
        set_missing(p, p->part[PART_NESTED_TABLE] ? "weight.nested_absmax" : "weight.nested_quant_map");
    expect_elements(p, s, PART_SCALES, blocks);
    expect_elements(p, s, PART_TABLE, 16);
    if (!is_nested) {
        p->part[PART_NESTED_SCALES] = NULL;
        return;
    }
    p->nested_block = MAX_OF(1, datum_count_or(datum_get(state, "nested_blocksize"), 256));
    expect_elements(p, s, PART_NESTED_TABLE, 256);
    expect_elements(p, s, PART_NESTED_SCALES, divide_up(blocks, p->nested_block));
}

static bool describe_4_bits(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *record = p->part[PART_RECORD];
    p->type_name = !record ? "BNB 4-bit" : str_ends(record->name, "nf4") ? "BNB NF4" : "BNB FP4";
    p->bits = 4;
    p->order = ORDER_HIGH_FIRST;
    p->code = CODE_TABLE;
    p->blocks_wrap = true;
    p->parameters = count_mul(codes->bytes, 2);
    if (!p->part[PART_SCALES] || !p->part[PART_TABLE] || !record)
        set_missing(p, !p->part[PART_SCALES] ? "weight.absmax"
                       : record              ? "weight.quant_map"
                                             : "weight.quant_state");
    str text = read_record(p, s);
    if (!text.data)
        return set_undecodable(p, "its quant_state can't be read");
    const datum *state = json_parse(s->arena, text);
    p->block_outputs = 1;
    p->block_inputs = datum_count_or(datum_get(state, "blocksize"), 0);
    if (p->block_inputs == 0 || !set_stated_shape(p, s, datum_get(state, "shape")))
        return set_misfit(p, s, record, "and doesn't hold JSON with a shape and a blocksize");
    if (divide_up(p->parameters, 2) != codes->bytes)
        set_misfit(p, s, codes, "which can't hold the %s that its quant_state states",
                   shape_text(s->arena, p->shape));
    expect_scales(p, s, state);
    return true;
}

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES];
    bool has_parts = p->part[PART_SCALES] || p->part[PART_RECORD] || p->part[PART_TABLE];
    bool is_column = has_rank(codes, 2) && columns_of(codes) == 1;
    if (has_type(codes, TYPE_I8) && !is_column)
        return has_rank(codes, 2) && (has_parts || method_is(s, "bitsandbytes")) && describe_8_bits(p, s);
    bool is_flat = is_column || (has_rank(codes, 2) && rows_of(codes) == 1);
    return (has_parts ? is_flat : is_column && has_type(codes, TYPE_U8)) && describe_4_bits(p, s);
}

const scheme scheme_bitsandbytes = {
    .methods = (const char *const[]){"bitsandbytes", NULL},
    .parts = (const part_name[]){{"weight", PART_CODES},
                                 {"weight.absmax", PART_SCALES},
                                 {"weight.quant_map", PART_TABLE},
                                 {"weight.nested_absmax", PART_NESTED_SCALES},
                                 {"weight.nested_quant_map", PART_NESTED_TABLE},
                                 {"weight.quant_state.bitsandbytes__nf4", PART_RECORD},
                                 {"weight.quant_state.bitsandbytes__fp4", PART_RECORD},
                                 {"SCB", PART_SCALES},
                                 {"weight_format", PART_RECORD},
                                 {NULL}},
    .replaces_conv1d = true,
    .describe = describe,
};
