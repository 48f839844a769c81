/* What the unpackers of ggml's types share. Each moves the bits of its blocks to where they belong, and
 * leaves what is the same for every code or scale to passes over the whole tile, at the full vector width. */
#ifndef ASSAY_CODEC_KERNELS_UNPACK_H
#define ASSAY_CODEC_KERNELS_UNPACK_H

#include "codec/kernels.h"
#include "codec/vector.h"

/* Blocks are made of bytes, so that any address will do. */
typedef uint8_t half[2];

#define BLOCK_SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " is " #bytes " bytes")

INLINE void start_tile(code_tile *tile, size_t count, size_t group, tile_kind kind) {
    tile->count = count;
    tile->group = group;
    tile->kind = kind;
}

/* ---- Codes ---- */

typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef uint32_t words4 __attribute__((vector_size(16)));

typedef enum { NIBBLES, BYTES } code_width;

INLINE vbyte load_codes(code_width width, const uint8_t *row, const uint8_t *next, size_t column) {
    return width == BYTES ? vload_rows(row, next, column) : vload_nibble_rows(row, next, column);
}

/* The codes of `rows` rows of 32 that lie `stride` bytes apart, less `bias`. */
INLINE void unpack_spaced_rows(int8_t *out, const uint8_t *row, size_t rows, size_t stride, uint8_t bias,
                               code_width width) {
    for (; rows >= 2; rows -= 2, row += 2 * stride, out += 64)
        for (size_t at = 0; at < 64; at += VECTOR_BYTES)
            STORE(vbyte, out + at, load_codes(width, row + at / 32 * stride, row + stride, at % 32) - bias);
    for (size_t at = 0; at < 32 * rows; at += VECTOR_BYTES)
        STORE(vbyte, out + at, load_codes(width, row, row, at) - bias);
}

/* Up to 8 fields of `width` bits, the first of them lowest, as one byte each. */
INLINE uint64_t spread_fields(uint64_t x, unsigned width) {
    uint64_t one = (1u << width) - 1, two = one | one << width, four = two | two << 2 * width;
    uint64_t in_halves = 0x0000000100000001, in_quarters = 0x0001000100010001;
    x = (x & four) | (x >> 4 * width) << 32;
    x = (x & two * in_halves) | (x >> 2 * width & two * in_halves) << 16;
    return (x & one * in_quarters) | (x >> width & one * in_quarters) << 8;
}

static const int8_t iq4_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};

/* Replaces each code by its entry in `table`. */
INLINE void translate_codes(code_tile *tile, const int8_t table[16]) {
    for (size_t i = 0, count = tile->count; i < count; i += VECTOR_BYTES)
        STORE(vchar, tile->codes + i, vlookup(table, LOAD(vbyte, tile->codes + i)));
}

/* A bit for each code of a tile. */
typedef uint8_t tile_bits[TILE_VALUES / 8 + TILE_SLACK];

/* ---- Scales ---- */

/* For each group of a tile, the half that its block has, and a small factor of its own. */
typedef struct {
    _Alignas(64) uint16_t halves[TILE_GROUPS + TILE_SLACK];
    int8_t factors[TILE_GROUPS + TILE_SLACK];
} stored_scales;

INLINE void keep_half(stored_scales *s, size_t block, size_t groups_in_block, const half scale) {
    uint16_t bits = LOAD(uint16_t, scale);
    for (size_t i = 0; i < groups_in_block; i++)
        s->halves[block * groups_in_block + i] = bits;
}

/* out = half */
INLINE void widen_halves(float *out, const stored_scales *s, size_t groups) {
    for (size_t i = 0; i < groups; i += LANES)
        vstore(out + i, vload_f16(s->halves + i));
}

/* out = half x (factor + bias) x unit, which a float holds exactly. */
INLINE void widen_products(float *out, const stored_scales *s, size_t groups, float bias, float unit) {
    for (size_t i = 0; i < groups; i += LANES)
        vstore(out + i, vload_f16(s->halves + i) * (to_float(vload_i8(s->factors + i)) + bias) * unit);
}

#endif
