/* ggml's types whose codes are entries of a grid, 4 or 8 values long. A block has 256 values as 8 rows of 32,
 * one half, and a small factor for each group that stands for factor + 1/2. */
#include "codec/grids.h"
#include "codec/kernels/unpack.h"

/* What a tile needs beside its grid entries. */
typedef struct {
    stored_scales scales;
    tile_bits signs;
} side_data;

/* Some types store 7 signs of 8. The last one makes the number of negative values even. */
INLINE void complete_signs(tile_bits signs, size_t blocks) {
    for (size_t i = 0; i < 32 * blocks; i += VECTOR_BYTES) {
        vbyte seven = LOAD(vbyte, signs + i), parity = seven ^ seven << 4;
        parity ^= parity << 2;
        STORE(vbyte, signs + i, seven | ((parity ^ parity << 1) & 0x80));
    }
}

/* value = scale x (factor + 1/2) x unit x entry x sign */
INLINE void finish_signed(code_tile *tile, const side_data *side, size_t blocks, size_t group, float unit) {
    start_tile(tile, 256 * blocks, group, TILE_SCALED);
    for (size_t i = 0; i < 256 * blocks; i += VECTOR_BYTES) {
        vchar negative = vload_bits(side->signs + i / 8);
        STORE(vchar, tile->codes + i, (LOAD(vchar, tile->codes + i) ^ negative) - negative);
    }
    widen_products(tile->scales, &side->scales, 256 / group * blocks, 0.5f, unit);
}

/* One word for a row: four times 7 signs, then its factor. */
INLINE void keep_row_word(side_data *side, size_t row, const uint8_t bytes[4]) {
    uint32_t word = LOAD(uint32_t, bytes);
    STORE(uint32_t, side->signs + 4 * row, (uint32_t)spread_fields(word & 0x0FFFFFFF, 7));
    side->scales.factors[row] = (int8_t)(word >> 28);
}

/* A nibble for each of 8 groups. */
INLINE void keep_factors(side_data *side, size_t group, const uint8_t nibbles[4]) {
    STORE(uint64_t, side->scales.factors + group, spread_fields(LOAD(uint32_t, nibbles), 4));
}

typedef struct {
    half scale;
    struct {
        uint8_t indexes[4], word[4];
    } rows[8];
} iq2_xxs_block;
BLOCK_SIZE(iq2_xxs_block, 66);

static void unpack_iq2_xxs(code_tile *tile, const void *stored, size_t blocks) {
    const iq2_xxs_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 8, b->scale);
        for (size_t row = 0; row < 8; row++) {
            keep_row_word(&side, 8 * i + row, b->rows[row].word);
            for (size_t j = 0; j < 4; j++)
                STORE(uint64_t, tile->codes + 256 * i + 32 * row + 8 * j,
                      iq2_xxs_grid[b->rows[row].indexes[j]]);
        }
    }
    complete_signs(side.signs, blocks);
    finish_signed(tile, &side, blocks, 32, 0.25f);
}

/* An entry has an index of 9 bits, then 7 signs. */
typedef struct {
    half scale;
    uint8_t entries[32][2], factors[8];
} iq2_xs_block;
BLOCK_SIZE(iq2_xs_block, 74);

static void unpack_iq2_xs(code_tile *tile, const void *stored, size_t blocks) {
    const iq2_xs_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 16, b->scale);
        keep_factors(&side, 16 * i, b->factors);
        keep_factors(&side, 16 * i + 8, b->factors + 4);
        for (size_t j = 0; j < 32; j++) {
            uint16_t entry = LOAD(uint16_t, b->entries[j]);
            side.signs[32 * i + j] = (uint8_t)(entry >> 9);
            STORE(uint64_t, tile->codes + 256 * i + 8 * j, iq2_xs_grid[entry & 511]);
        }
    }
    complete_signs(side.signs, blocks);
    finish_signed(tile, &side, blocks, 16, 0.25f);
}

/* An index has 10 bits: a byte of `low`, and two bits of its row's `high`. */
typedef struct {
    half scale;
    uint8_t low[8][4], signs[32], high[8], factors[8];
} iq2_s_block;
BLOCK_SIZE(iq2_s_block, 82);

static void unpack_iq2_s(code_tile *tile, const void *stored, size_t blocks) {
    const iq2_s_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 16, b->scale);
        keep_factors(&side, 16 * i, b->factors);
        keep_factors(&side, 16 * i + 8, b->factors + 4);
        memcpy(side.signs + 32 * i, b->signs, 32);
        for (size_t row = 0; row < 8; row++)
            for (size_t j = 0, high = b->high[row]; j < 4; j++)
                STORE(uint64_t, tile->codes + 256 * i + 32 * row + 8 * j,
                      iq2_s_grid[b->low[row][j] | (high << (8 - 2 * j) & 0x300)]);
    }
    finish_signed(tile, &side, blocks, 16, 0.25f);
}

typedef struct {
    half scale;
    uint8_t indexes[8][8], words[8][4];
} iq3_xxs_block;
BLOCK_SIZE(iq3_xxs_block, 98);

static void unpack_iq3_xxs(code_tile *tile, const void *stored, size_t blocks) {
    const iq3_xxs_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 8, b->scale);
        for (size_t row = 0; row < 8; row++) {
            keep_row_word(&side, 8 * i + row, b->words[row]);
            for (size_t j = 0; j < 8; j++)
                STORE(uint32_t, tile->codes + 256 * i + 32 * row + 4 * j, iq3_xxs_grid[b->indexes[row][j]]);
        }
    }
    complete_signs(side.signs, blocks);
    finish_signed(tile, &side, blocks, 32, 0.5f);
}

/* An index has 9 bits: a byte of `low`, and one bit of its row's `high`. */
typedef struct {
    half scale;
    uint8_t low[8][8], high[8], signs[32], factors[4];
} iq3_s_block;
BLOCK_SIZE(iq3_s_block, 110);

static void unpack_iq3_s(code_tile *tile, const void *stored, size_t blocks) {
    const iq3_s_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 8, b->scale);
        keep_factors(&side, 8 * i, b->factors);
        memcpy(side.signs + 32 * i, b->signs, 32);
        for (size_t row = 0; row < 8; row++)
            for (size_t j = 0, high = b->high[row]; j < 8; j++)
                STORE(uint32_t, tile->codes + 256 * i + 32 * row + 4 * j,
                      iq3_s_grid[b->low[row][j] | (high << (8 - j) & 0x100)]);
    }
    finish_signed(tile, &side, blocks, 32, 2);
}

/* value = scale x (factor + 1/2) x 2 x (entry + sign / 8). Counted in eighths, that is an integer code. */
INLINE void finish_shifted(code_tile *tile, const side_data *side, size_t blocks, size_t group) {
    start_tile(tile, 256 * blocks, group, TILE_SCALED);
    for (size_t i = 0; i < 256 * blocks; i += VECTOR_BYTES)
        STORE(vbyte, tile->codes + i,
              (LOAD(vbyte, tile->codes + i) << 3) + (vbyte)(vload_bits(side->signs + i / 8) | 1));
    widen_products(tile->scales, &side->scales, 256 / group * blocks, 0.5f, 2.0f / 8);
}

/* An index has 11 bits. A row's word has the top three of its four indexes, a 3-bit factor, and a sign. */
typedef struct {
    half scale;
    uint8_t low[8][4], words[8][2];
} iq1_s_block;
BLOCK_SIZE(iq1_s_block, 50);

static void unpack_iq1_s(code_tile *tile, const void *stored, size_t blocks) {
    const iq1_s_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&side.scales, i, 8, b->scale);
        for (size_t row = 0; row < 8; row++) {
            uint32_t word = LOAD(uint16_t, b->words[row]);
            side.scales.factors[8 * i + row] = (int8_t)(word >> 12 & 7);
            STORE(uint32_t, side.signs + 32 * i + 4 * row, -(word >> 15));
            for (size_t j = 0; j < 4; j++)
                STORE(uint64_t, tile->codes + 256 * i + 32 * row + 8 * j,
                      iq1_s_grid[b->low[row][j] | (word >> 3 * j & 7) << 8]);
        }
    }
    finish_shifted(tile, &side, blocks, 32);
}

/* Each entry has a nibble in `high`: the top three bits of its index, and a sign. Each word has the 3-bit
 * factors of four groups of 16, then a nibble of the block's half. */
typedef struct {
    uint8_t low[4][8], high[4][4], words[4][2];
} iq1_m_block;
BLOCK_SIZE(iq1_m_block, 56);

static void unpack_iq1_m(code_tile *tile, const void *stored, size_t blocks) {
    const iq1_m_block *b = stored;
    side_data side;
    for (size_t i = 0; i < blocks; i++, b++) {
        half scale = {0};
        for (size_t part = 0; part < 4; part++) {
            uint32_t word = LOAD(uint16_t, b->words[part]);
            uint64_t high = spread_fields(LOAD(uint32_t, b->high[part]), 4);
            scale[part / 2] |= (uint8_t)(word >> 12 << 4 * (part % 2));
            STORE(uint32_t, side.scales.factors + 16 * i + 4 * part,
                  (uint32_t)spread_fields(word & 0x0FFF, 3));
            STORE(uint64_t, side.signs + 32 * i + 8 * part, (high >> 3 & 0x0101010101010101) * 0xFF);
            for (size_t j = 0; j < 8; j++)
                STORE(uint64_t, tile->codes + 256 * i + 64 * part + 8 * j,
                      iq1_s_grid[b->low[part][j] | (high >> 8 * j & 7) << 8]);
        }
        keep_half(&side.scales, i, 16, scale);
    }
    finish_shifted(tile, &side, blocks, 16);
}

unpacker_table ISA(codebook_unpackers) = {
    [TYPE_IQ1_S] = unpack_iq1_s,   [TYPE_IQ1_M] = unpack_iq1_m, [TYPE_IQ2_XXS] = unpack_iq2_xxs,
    [TYPE_IQ2_XS] = unpack_iq2_xs, [TYPE_IQ2_S] = unpack_iq2_s, [TYPE_IQ3_XXS] = unpack_iq3_xxs,
    [TYPE_IQ3_S] = unpack_iq3_s,
};
