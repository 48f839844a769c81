/* ggml's types with blocks of 256 values, as 8 rows of 32. The K types have one half for the block, and a
 * small factor for each group. A byte holds bits from the same column of several rows. */
#include "codec/kernels/unpack.h"

/* The widest vector that stays within a row. */
enum { ROW_BYTES = MIN_OF(VECTOR_BYTES, 32) };
typedef uint8_t vrow __attribute__((vector_size(ROW_BYTES)));

/* Field number `index`, of `width` bits, of each byte, moved up to bit `place`. */
INLINE vrow field(const uint8_t *bytes, unsigned width, unsigned index, unsigned place) {
    typedef uint16_t pairs __attribute__((vector_size(ROW_BYTES))); /* x86 can't shift single bytes */
    pairs x = LOAD(pairs, bytes);
    unsigned from = width * index;
    return (vrow)(from > place ? x >> (from - place) : x << (place - from)) &
           (uint8_t)(((1 << width) - 1) << place);
}

/* Two bits of each value: 32 bytes hold rows 0 to 3, and 32 more hold rows 4 to 7. */
INLINE vrow two_bits(const uint8_t bytes[64], unsigned row, unsigned column, unsigned place) {
    return field(bytes + 32 * (row / 4) + column, 2, row % 4, place);
}

/* Four bits of each value: every 32 bytes hold two rows. */
INLINE vrow four_bits(const uint8_t bytes[128], unsigned row, unsigned column) {
    return field(bytes + 32 * (row / 2) + column, 4, row % 2, 0);
}

/* Fills one block's codes with what `codes_at` gives. */
INLINE void unpack_rows(int8_t *out, const void *block,
                        vrow codes_at(const void *, unsigned row, unsigned column)) {
#pragma GCC unroll 16
    for (unsigned at = 0; at < 256; at += ROW_BYTES)
        STORE(vrow, out + at, codes_at(block, at / 32, at % 32));
}

/* value = scale x low nibble of factors x code - min x high nibble of factors, in groups of 16 */
typedef struct {
    uint8_t factors[16], codes[64];
    half scale, min;
} q2_k_block;
BLOCK_SIZE(q2_k_block, 84);

INLINE vrow q2_k_codes(const void *block, unsigned row, unsigned column) {
    return two_bits(((const q2_k_block *)block)->codes, row, column, 0);
}

static void unpack_q2_k(code_tile *tile, const void *stored, size_t blocks) {
    const q2_k_block *b = stored;
    stored_scales scales, mins;
    start_tile(tile, 256 * blocks, 16, TILE_OFFSETS);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 16, b->scale);
        keep_half(&mins, i, 16, b->min);
        STORE(bytes16, scales.factors + 16 * i, LOAD(bytes16, b->factors) & 15);
        STORE(bytes16, mins.factors + 16 * i, LOAD(bytes16, b->factors) >> 4);
        unpack_rows(tile->codes + 256 * i, b, q2_k_codes);
    }
    widen_products(tile->scales, &scales, 16 * blocks, 0, 1);
    widen_products(tile->shifts, &mins, 16 * blocks, 0, -1);
}

/* value = scale x (factor - 32) x (code - 4), in groups of 16. Codes have 3 bits, and factors 6. */
typedef struct {
    uint8_t high[32], low[64], factors_low[8], factors_high[4];
    half scale;
} q3_k_block;
BLOCK_SIZE(q3_k_block, 110);

INLINE vrow q3_k_codes(const void *block, unsigned row, unsigned column) {
    const q3_k_block *b = block;
    return (two_bits(b->low, row, column, 0) | field(b->high + column, 1, row, 2)) - 4;
}

static void unpack_q3_k(code_tile *tile, const void *stored, size_t blocks) {
    const q3_k_block *b = stored;
    stored_scales scales;
    start_tile(tile, 256 * blocks, 16, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 16, b->scale);
        for (unsigned j = 0; j < 4; j++) {
            uint32_t low = LOAD(uint32_t, b->factors_low + 4 * (j % 2)) >> 4 * (j / 2) & 0x0F0F0F0F;
            uint32_t high = LOAD(uint32_t, b->factors_high) >> 2 * j & 0x03030303;
            STORE(uint32_t, scales.factors + 16 * i + 4 * j, low | high << 4);
        }
        unpack_rows(tile->codes + 256 * i, b, q3_k_codes);
    }
    widen_products(tile->scales, &scales, 16 * blocks, -32, 1);
}

/* How Q4_K and Q5_K begin: value = scale x factor x code - min x its own factor, in groups of 32. Factors
 * have 6 bits. Those of groups 0 to 3 are the low bits of `first`; the others have theirs in `last`, and
 * their top two at the top of `first`. */
typedef struct {
    half scale, min;
    uint8_t first[2][4], last[4];
} k_header;

INLINE uint64_t six_bit_factors(const k_header *h, unsigned which) {
    uint32_t first = LOAD(uint32_t, h->first[which]), last = LOAD(uint32_t, h->last) >> 4 * which;
    return (first & 0x3F3F3F3F) | (uint64_t)((last & 0x0F0F0F0F) | (first >> 2 & 0x30303030)) << 32;
}

INLINE void unpack_headed(code_tile *tile, const char *b, size_t blocks, size_t block_bytes,
                          vrow codes_at(const void *, unsigned, unsigned)) {
    stored_scales scales, mins;
    start_tile(tile, 256 * blocks, 32, TILE_OFFSETS);
    for (size_t i = 0; i < blocks; i++, b += block_bytes) {
        const k_header *h = (const void *)b;
        keep_half(&scales, i, 8, h->scale);
        keep_half(&mins, i, 8, h->min);
        STORE(uint64_t, scales.factors + 8 * i, six_bit_factors(h, 0));
        STORE(uint64_t, mins.factors + 8 * i, six_bit_factors(h, 1));
        unpack_rows(tile->codes + 256 * i, b, codes_at);
    }
    widen_products(tile->scales, &scales, 8 * blocks, 0, 1);
    widen_products(tile->shifts, &mins, 8 * blocks, 0, -1);
}

typedef struct {
    k_header header;
    uint8_t codes[128];
} q4_k_block;
BLOCK_SIZE(q4_k_block, 144);

INLINE vrow q4_k_codes(const void *block, unsigned row, unsigned column) {
    return four_bits(((const q4_k_block *)block)->codes, row, column);
}

static void unpack_q4_k(code_tile *tile, const void *stored, size_t blocks) {
    unpack_headed(tile, stored, blocks, sizeof(q4_k_block), q4_k_codes);
}

typedef struct {
    k_header header;
    uint8_t high[32], low[128];
} q5_k_block;
BLOCK_SIZE(q5_k_block, 176);

INLINE vrow q5_k_codes(const void *block, unsigned row, unsigned column) {
    const q5_k_block *b = block;
    return four_bits(b->low, row, column) | field(b->high + column, 1, row, 4);
}

static void unpack_q5_k(code_tile *tile, const void *stored, size_t blocks) {
    unpack_headed(tile, stored, blocks, sizeof(q5_k_block), q5_k_codes);
}

/* value = scale x factor x (code - 32), in groups of 16. In each half of `low`, the low nibbles are two rows
 * and the high ones the next two. */
typedef struct {
    uint8_t low[2][64], high[64];
    int8_t factors[16];
    half scale;
} q6_k_block;
BLOCK_SIZE(q6_k_block, 210);

INLINE vrow q6_k_codes(const void *block, unsigned row, unsigned column) {
    const q6_k_block *b = block;
    vrow low = field(b->low[row / 4] + 32 * (row % 2) + column, 4, row / 2 % 2, 0);
    return (low | two_bits(b->high, row, column, 4)) - 32;
}

static void unpack_q6_k(code_tile *tile, const void *stored, size_t blocks) {
    const q6_k_block *b = stored;
    stored_scales scales;
    start_tile(tile, 256 * blocks, 16, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 16, b->scale);
        memcpy(scales.factors + 16 * i, b->factors, 16);
        unpack_rows(tile->codes + 256 * i, b, q6_k_codes);
    }
    widen_products(tile->scales, &scales, 16 * blocks, 0, 1);
}

/* value = scale x code */
typedef struct {
    uint8_t scale[sizeof(float)], codes[256], sums[32];
} q8_k_block;
BLOCK_SIZE(q8_k_block, 292);

static void unpack_q8_k(code_tile *tile, const void *stored, size_t blocks) {
    const q8_k_block *b = stored;
    start_tile(tile, 256 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        float scale = LOAD(float, b->scale);
        unpack_spaced_rows(tile->codes + 256 * i, b->codes, 8, 32, 0, BYTES);
        for (size_t row = 0; row < 8; row++)
            tile->scales[8 * i + row] = scale;
    }
}

/* value = scale x (factor - 32) x iq4_levels[nibble]. Each row is laid out as in Q4_0, and has a 6-bit
 * factor. */
typedef struct {
    half scale;
    uint8_t factors_high[2], factors_low[4], nibbles[128];
} iq4_xs_block;
BLOCK_SIZE(iq4_xs_block, 136);

static void unpack_iq4_xs(code_tile *tile, const void *stored, size_t blocks) {
    const iq4_xs_block *b = stored;
    stored_scales scales;
    start_tile(tile, 256 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        uint64_t low = spread_fields(LOAD(uint32_t, b->factors_low), 4),
                 high = spread_fields(LOAD(uint16_t, b->factors_high), 2);
        keep_half(&scales, i, 8, b->scale);
        STORE(uint64_t, scales.factors + 8 * i, low | high << 4);
        unpack_spaced_rows(tile->codes + 256 * i, b->nibbles, 8, 16, 0, NIBBLES);
    }
    translate_codes(tile, iq4_levels);
    widen_products(tile->scales, &scales, 8 * blocks, -32, 1);
}

/* value = scale x (code - 1) */
typedef struct {
    uint8_t codes[64];
    half scale;
} tq2_0_block;
BLOCK_SIZE(tq2_0_block, 66);

INLINE vrow tq2_0_codes(const void *block, unsigned row, unsigned column) {
    return two_bits(((const tq2_0_block *)block)->codes, row, column, 0) - 1;
}

static void unpack_tq2_0(code_tile *tile, const void *stored, size_t blocks) {
    const tq2_0_block *b = stored;
    stored_scales scales;
    start_tile(tile, 256 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 8, b->scale);
        unpack_rows(tile->codes + 256 * i, b, tq2_0_codes);
    }
    widen_halves(tile->scales, &scales, 8 * blocks);
}

/* value = scale x (digit - 1). A byte is a fraction of 256 in base 3: multiplying it by 3 brings its next
 * digit to the front. The values are 5 digits of `wide`, then 5 of `narrow`, then 4 of `last`. */
typedef struct {
    uint8_t wide[2][16], narrow[16], last[4];
    half scale;
} tq1_0_block;
BLOCK_SIZE(tq1_0_block, 54);

INLINE void store_five_digits(int8_t *out, size_t stride, bytes16 fractions) {
    for (size_t digit = 0; digit < 5; digit++, fractions += fractions + fractions)
        STORE(bytes16, out + digit * stride, fractions);
}

static void unpack_tq1_0(code_tile *tile, const void *stored, size_t blocks) {
    static const bytes16 powers = {1, 1, 1, 1, 3, 3, 3, 3, 9, 9, 9, 9, 27, 27, 27, 27};
    const tq1_0_block *b = stored;
    stored_scales scales;
    start_tile(tile, 256 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        int8_t *out = tile->codes + 256 * i;
        keep_half(&scales, i, 8, b->scale);
        store_five_digits(out, 32, LOAD(bytes16, b->wide[0]));
        store_five_digits(out + 16, 32, LOAD(bytes16, b->wide[1]));
        store_five_digits(out + 160, 16, LOAD(bytes16, b->narrow));
        STORE(bytes16, out + 240, (bytes16)((words4){0} + LOAD(uint32_t, b->last)) * powers);
    }
    for (size_t i = 0; i < 256 * blocks; i += VECTOR_BYTES) {
        vbyte fractions = LOAD(vbyte, tile->codes + i);
        STORE(vchar, tile->codes + i, (fractions <= 256 / 3) - (fractions > 2 * 256 / 3));
    }
    widen_halves(tile->scales, &scales, 8 * blocks);
}

unpacker_table ISA(superblock_unpackers) = {
    [TYPE_Q2_K] = unpack_q2_k,     [TYPE_Q3_K] = unpack_q3_k,   [TYPE_Q4_K] = unpack_q4_k,
    [TYPE_Q5_K] = unpack_q5_k,     [TYPE_Q6_K] = unpack_q6_k,   [TYPE_Q8_K] = unpack_q8_k,
    [TYPE_IQ4_XS] = unpack_iq4_xs, [TYPE_TQ2_0] = unpack_tq2_0, [TYPE_TQ1_0] = unpack_tq1_0,
};
