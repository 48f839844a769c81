/* Where the codes, scales and zeros of a run are, in the packings whose lines are outputs. */
#ifndef ASSAY_PACKING_OUTPUT_LAYOUT_H
#define ASSAY_PACKING_OUTPUT_LAYOUT_H

#include "packing/unpacker.h"

#define TILE_LINES 128 /* cuBLAS's tiles of scales */
#define TILE_COLUMNS 4

static inline bool has_packed_zeros(const packed *p) {
    return p->code == CODE_CENTERED && p->part[PART_ZEROS] && p->part[PART_ZEROS]->type->id == TYPE_I32;
}

/* Other FP8 than E4M3 is rare enough to leave to the decoders of types. */
static inline const type_info *type_of_codes(const packed *p) {
    if (p->code == CODE_FLOAT8)
        return p->float8 == TYPE_F8_E4M3 ? NULL : &type_table[p->float8];
    return p->order == ORDER_OF_TYPE ? p->part[PART_CODES]->type : NULL;
}

static inline range scaled_by(range r, uint64_t factor) {
    return (range){r.start * factor, r.end * factor};
}

static inline range code_bytes(const unpacker *u, run r) {
    const output_state *s = &u->by_output;
    uint64_t row = (r.matrix * u->lines + r.line) >> (s->lines_in_row - 1);
    uint64_t end = MIN_OF(s->row_bytes, divide_up(r.column + r.count, s->unit_codes) * s->unit_bytes);
    return (range){row * s->row_bytes + r.column / s->unit_codes * s->unit_bytes, row * s->row_bytes + end};
}

/* The blocks that a run touches, along its line; then as elements of the scales. */
static inline range blocks_of(const unpacker *u, run r) {
    const output_state *s = &u->by_output;
    return u->groups ? (range){0, s->blocks_across}
                     : (range){r.column / s->block_columns, (r.column + r.count - 1) / s->block_columns + 1};
}

static inline range elements_of_blocks(const unpacker *u, run r, range blocks) {
    const output_state *s = &u->by_output;
    uint64_t matrix = u->p->scales_shared ? 0 : r.matrix;
    uint64_t first = (matrix * s->blocks_down + r.line / s->block_lines) * s->blocks_across;
    return (range){first + blocks.start, first + blocks.end};
}

static inline range tile_bytes(const unpacker *u, run r) {
    uint64_t size = TILE_LINES * round_up(u->by_output.blocks_across, TILE_COLUMNS);
    return scaled_by((range){r.line / TILE_LINES, r.line / TILE_LINES + 1}, size);
}

/* Packed zeros are a stream of bits down each column. */
static inline uint64_t first_bit_of_zeros(const unpacker *u, run r) {
    uint64_t index = r.line / u->by_output.block_lines, bits = u->p->bits, in_word = 32 / bits;
    return u->p->order == ORDER_STREAM ? index * bits : index / in_word * 32 + index % in_word * bits;
}

static inline range packed_zero_bytes(const unpacker *u, run r) {
    uint64_t bit = first_bit_of_zeros(u, r),
             start = u->p->part[PART_ZEROS]->bytes / u->p->matrices * r.matrix;
    range rows =
        scaled_by((range){bit / 32, divide_up(bit + u->p->bits, 32)}, 4 * u->by_output.blocks_across);
    return (range){start + rows.start, start + rows.end};
}

static inline range nested_elements(const unpacker *u, range scales) {
    return (range){scales.start / u->p->nested_block, (scales.end - 1) / u->p->nested_block + 1};
}

/* The first two steps of a line_decoder. */
assay_status output_layout_open(unpacker *u);
assay_status output_layout_prepare(unpacker *u, run first, run last, bool downward);

#endif
