/* Decodes the packings in which a line is one output's weights, and runs of them share a scale. */
#include "base/bytes.h"
#include "codec/values.h"
#include "packing/output_layout.h"

static void unpack_whole_words(int8_t *out, const char *words, size_t count, unsigned bits) {
    for (size_t i = 0; i < count; words += 4)
        for (unsigned shift = 0; shift + bits <= 32; shift += bits)
            out[i++] = (int8_t)((int)(load_le32(words) >> shift & ((1u << bits) - 1)) - (1 << (bits - 1)));
}

static void unpack_integers(unpacker *u, run r, const char *stored, size_t count, int8_t *out) {
    const packed *p = u->p;
    if (p->order == ORDER_OUTPUT_PAIRS)
        u->codes->nibble_of_each(out, stored, count, r.line % 2, u->by_output.nibbles);
    else if (p->order == ORDER_WHOLE_WORDS)
        unpack_whole_words(out, stored, count, p->bits);
    else if (p->bits == 4)
        u->codes->nibbles(out, stored, count, p->order == ORDER_HIGH_FIRST, u->by_output.nibbles);
    else
        u->codes->stream(out, stored, count, p->bits, p->code == CODE_CENTERED ? -(1 << (p->bits - 1)) : 0,
                         false);
}

static assay_status load_numbers(unpacker *u, run r, row_run *out) {
    const packed *p = u->p;
    const type_info *type = type_of_codes(p);
    const char *stored, *numbers = (const char *)u->numbers;
    TRY(unpacker_fetch(u, PART_CODES, code_bytes(u, r), &stored));
    size_t skipped = r.column % u->by_output.unit_codes, count = skipped + r.count;
    if (type) {
        decode_floats(type, stored, round_up(count, type->block_values), u->numbers);
        *out = (row_run){u->numbers + skipped, NUMBERS_F32};
    } else if (p->code == CODE_FLOAT8) {
        u->codes->e4m3((uint16_t *)u->numbers, stored, count);
        *out = (row_run){numbers + 2 * skipped, NUMBERS_E4M3};
    } else {
        bool as_stored = p->bits == 8 && p->code != CODE_CENTERED;
        if (!as_stored)
            unpack_integers(u, r, stored, count, (int8_t *)u->numbers);
        *out = (row_run){(as_stored ? stored : numbers) + skipped,
                         p->code == CODE_TABLE      ? NUMBERS_IN_TABLE
                         : p->code == CODE_UNSIGNED ? NUMBERS_U8
                                                    : NUMBERS_I8,
                         u->by_output.table};
    }
    return ASSAY_OK;
}

/* Within a tile, the lines 32 apart are side by side. */
static assay_status load_tiled_scales(unpacker *u, run r, range blocks) {
    const char *tiles;
    TRY(unpacker_fetch(u, PART_SCALES, tile_bytes(u, r), &tiles));
    const char *line = tiles + r.line % 32 * 16 + r.line % TILE_LINES / 32 * TILE_COLUMNS;
    char bytes[TILE_VALUES / 16 + 3 * TILE_COLUMNS], *end = bytes;
    for (uint64_t tile = blocks.start / TILE_COLUMNS; tile * TILE_COLUMNS < blocks.end;
         tile++, end += TILE_COLUMNS)
        memcpy(end, line + tile * TILE_LINES * TILE_COLUMNS, TILE_COLUMNS);
    decode_floats(&type_table[u->p->scale_type], bytes + blocks.start % TILE_COLUMNS,
                  blocks.end - blocks.start, u->scales);
    return ASSAY_OK;
}

/* Each scale is itself a code, with a table, blocks and an offset. */
static assay_status load_nested_scales(unpacker *u, range elements) {
    const output_state *s = &u->by_output;
    range outer = nested_elements(u, elements);
    const char *codes;
    TRY(unpacker_fetch(u, PART_SCALES, elements, &codes));
    TRY(unpacker_floats(u, PART_NESTED_SCALES, u->p->part[PART_NESTED_SCALES]->type, outer, u->zeros));
    float *scales = u->scales, offset = s->nested_offset;
    for (uint64_t at = elements.start, block = outer.start; at < elements.end; block++) {
        size_t count = MIN_OF(elements.end, count_mul(block + 1, u->p->nested_block)) - at;
        float factor = u->zeros[block - outer.start];
        for (size_t i = 0; i < count; i++)
            scales[i] = s->nested_table[(uint8_t)codes[i]] * factor + offset;
        at += count, codes += count, scales += count;
    }
    return ASSAY_OK;
}

static assay_status apply_global(unpacker *u, uint64_t matrix, size_t count) {
    const packed *p = u->p;
    const tensor *global = p->part[PART_GLOBAL_SCALE];
    output_state *s = &u->by_output;
    if (global && s->global_of != matrix) {
        uint64_t at = shape_elements(global->shape) > 1 ? matrix : 0;
        u->read_limits[PART_GLOBAL_SCALE] = global->bytes;
        TRY(unpacker_floats(u, PART_GLOBAL_SCALE, global->type, (range){at, at + 1}, &s->global));
        s->global_of = matrix;
    }
    float factor = (p->code == CODE_E2M1 ? 0.5f : 1) * (p->global_divides ? 1 : s->global);
    float divisor = p->global_divides ? s->global : p->scale_divisor > 0 ? p->scale_divisor : 1;
    if (factor != 1 || divisor != 1)
        u->values->multiply(u->scales, count, factor, divisor);
    return ASSAY_OK;
}

static assay_status load_scales(unpacker *u, run r, range blocks, range elements) {
    const packed *p = u->p;
    if (!p->part[PART_SCALES])
        u->scales[0] = 1;
    else if (p->scales_tiled)
        TRY(load_tiled_scales(u, r, blocks));
    else if (p->nested_block > 0)
        TRY(load_nested_scales(u, elements));
    else
        TRY(unpacker_floats(u, PART_SCALES, &type_table[p->scale_type], elements, u->scales));
    if (p->part[PART_OFFSETS])
        TRY(unpacker_floats(u, PART_OFFSETS, p->part[PART_OFFSETS]->type, elements, u->offsets));
    return apply_global(u, r.matrix, blocks.end - blocks.start);
}

static assay_status load_zeros(unpacker *u, run r, range blocks, range elements) {
    const packed *p = u->p;
    if (!has_packed_zeros(p))
        return unpacker_floats(u, PART_ZEROS, p->part[PART_ZEROS]->type, elements, u->zeros);
    const char *words;
    TRY(unpacker_fetch(u, PART_ZEROS, packed_zero_bytes(u, r), &words));
    word_field field =
        field_in(words + 4 * blocks.start, 4 * u->by_output.blocks_across, first_bit_of_zeros(u, r), p->bits);
    u->values->field(u->zeros, &field, blocks.end - blocks.start, -(1 << (p->bits - 1)));
    return ASSAY_OK;
}

static assay_status decode(unpacker *u, run r, float *out) {
    const packed *p = u->p;
    range blocks = blocks_of(u, r), elements = elements_of_blocks(u, r, blocks);
    row_run row;
    TRY(load_numbers(u, r, &row));
    TRY(load_scales(u, r, blocks, elements));
    row.count = r.count;
    row.scales = u->scales;
    row.group = u->by_output.block_columns;
    row.first_group = row.group - (r.column - blocks.start * row.group);
    row.zeros = p->part[PART_ZEROS] ? u->zeros : NULL;
    row.offsets = u->offsets;
    row.groups = u->groups ? u->groups + r.column : NULL;
    row.group_count = blocks.end - blocks.start;
    if (p->part[PART_ZEROS])
        TRY(load_zeros(u, r, blocks, elements));
    u->values->row(out, &row);
    return ASSAY_OK;
}

/* From one number for each block of the run to one for each group of the tile. */
static void repeat_for_tile(const unpacker *u, run r, const code_tile *tile, const float *of_blocks,
                            float *of_tile) {
    unsigned shift = tile->group == 16 ? 4 : 5;
    size_t block = u->by_output.block_columns;
    float *out = of_tile + (tile->count >> shift);
    u->values->repeat(out, of_blocks, (block - r.column % block) >> shift, block >> shift, r.count >> shift);
}

static assay_status add_to_tile(unpacker *u, run r, code_tile *tile) {
    range blocks = blocks_of(u, r), elements = elements_of_blocks(u, r, blocks);
    const char *stored;
    TRY(unpacker_fetch(u, PART_CODES, code_bytes(u, r), &stored));
    unpack_integers(u, r, stored, r.count, tile->codes + tile->count);
    TRY(load_scales(u, r, blocks, elements));
    repeat_for_tile(u, r, tile, u->scales, tile->scales);
    if (tile->kind == TILE_ZEROS)
        TRY(load_zeros(u, r, blocks, elements));
    if (tile->kind != TILE_SCALED)
        repeat_for_tile(u, r, tile, tile->kind == TILE_ZEROS ? u->zeros : u->offsets, tile->shifts);
    tile->count += r.count;
    return ASSAY_OK;
}

const line_decoder output_lines = {output_layout_open, output_layout_prepare, decode, add_to_tile};
