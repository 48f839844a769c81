/* ggml's types with short blocks, and one scale to a block. */
#include "codec/kernels/unpack.h"
#include "codec/minifloat.h"

/* Where the parts of the first block are. Every block is one row of 32 codes. */
typedef struct {
    size_t stride;
    const uint8_t *scale, *offset; /* halves; `offset` may be NULL */
    const uint8_t *codes;
    uint8_t bias;
    code_width width;
} short_blocks;

/* Stores are scarce, so four halves share one. */
INLINE void keep_halves(stored_scales *s, const uint8_t *first, size_t stride, size_t block, size_t count) {
    uint64_t four = 0;
    for (size_t i = 0; i < count; i++)
        four |= (uint64_t)LOAD(uint16_t, first + (block + i) * stride) << 16 * i;
    STORE(uint64_t, s->halves + block, four);
}

INLINE void unpack_up_to_four(code_tile *tile, stored_scales halves[2], short_blocks b, size_t block,
                              size_t count) {
    unpack_spaced_rows(tile->codes + 32 * block, b.codes + block * b.stride, count, b.stride, b.bias,
                       b.width);
    keep_halves(&halves[0], b.scale, b.stride, block, count);
    if (b.offset)
        keep_halves(&halves[1], b.offset, b.stride, block, count);
}

INLINE void unpack_short_blocks(code_tile *tile, size_t blocks, short_blocks b) {
    stored_scales halves[2];
    size_t block = 0;
    start_tile(tile, 32 * blocks, 32, b.offset ? TILE_OFFSETS : TILE_SCALED);
    for (; block + 4 <= blocks; block += 4)
        unpack_up_to_four(tile, halves, b, block, 4);
    unpack_up_to_four(tile, halves, b, block, blocks % 4);
    widen_halves(tile->scales, &halves[0], blocks);
    if (b.offset)
        widen_halves(tile->shifts, &halves[1], blocks);
}

/* value = scale x (nibble - 8) */
typedef struct {
    half scale;
    uint8_t nibbles[16];
} q4_0_block;
BLOCK_SIZE(q4_0_block, 18);

static void unpack_q4_0(code_tile *tile, const void *stored, size_t blocks) {
    const q4_0_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, NULL, b->nibbles, 8, NIBBLES});
}

/* The block of Q4_0, with value = scale x iq4_levels[nibble]. */
static void unpack_iq4_nl(code_tile *tile, const void *stored, size_t blocks) {
    const q4_0_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, NULL, b->nibbles, 0, NIBBLES});
    translate_codes(tile, iq4_levels);
}

/* value = scale x nibble + offset */
typedef struct {
    half scale, offset;
    uint8_t nibbles[16];
} q4_1_block;
BLOCK_SIZE(q4_1_block, 20);

static void unpack_q4_1(code_tile *tile, const void *stored, size_t blocks) {
    const q4_1_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, b->offset, b->nibbles, 0, NIBBLES});
}

INLINE void add_fifth_bits(code_tile *tile, const uint8_t *first, size_t blocks, size_t stride) {
    tile_bits bits;
    for (size_t i = 0; i < blocks; i++)
        memcpy(bits + 4 * i, first + i * stride, 4);
    for (size_t i = 0; i < 32 * blocks; i += VECTOR_BYTES)
        STORE(vbyte, tile->codes + i, LOAD(vbyte, tile->codes + i) + (vbyte)(vload_bits(bits + i / 8) & 16));
}

/* value = scale x (nibble + 16 x bit - 16) */
typedef struct {
    half scale;
    uint8_t bits[4], nibbles[16];
} q5_0_block;
BLOCK_SIZE(q5_0_block, 22);

static void unpack_q5_0(code_tile *tile, const void *stored, size_t blocks) {
    const q5_0_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, NULL, b->nibbles, 16, NIBBLES});
    add_fifth_bits(tile, b->bits, blocks, sizeof *b);
}

/* value = scale x (nibble + 16 x bit) + offset */
typedef struct {
    half scale, offset;
    uint8_t bits[4], nibbles[16];
} q5_1_block;
BLOCK_SIZE(q5_1_block, 24);

static void unpack_q5_1(code_tile *tile, const void *stored, size_t blocks) {
    const q5_1_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, b->offset, b->nibbles, 0, NIBBLES});
    add_fifth_bits(tile, b->bits, blocks, sizeof *b);
}

/* value = scale x code */
typedef struct {
    half scale;
    uint8_t codes[32];
} q8_0_block;
BLOCK_SIZE(q8_0_block, 34);

static void unpack_q8_0(code_tile *tile, const void *stored, size_t blocks) {
    const q8_0_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, NULL, b->codes, 0, BYTES});
}

/* The same, with a sum that only dot products need. */
typedef struct {
    half scale, sum;
    uint8_t codes[32];
} q8_1_block;
BLOCK_SIZE(q8_1_block, 36);

static void unpack_q8_1(code_tile *tile, const void *stored, size_t blocks) {
    const q8_1_block *b = stored;
    unpack_short_blocks(tile, blocks, (short_blocks){sizeof *b, b->scale, NULL, b->codes, 0, BYTES});
}

/* 128 values of bit ? scale : -scale */
typedef struct {
    half scale;
    uint8_t bits[16];
} q1_0_block;
BLOCK_SIZE(q1_0_block, 18);

static void unpack_q1_0(code_tile *tile, const void *stored, size_t blocks) {
    const q1_0_block *b = stored;
    stored_scales scales;
    start_tile(tile, 128 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 4, b->scale);
        for (size_t j = 0; j < 128; j += VECTOR_BYTES)
            STORE(vchar, tile->codes + 128 * i + j, ~vload_bits(b->bits + j / 8) | 1);
    }
    widen_halves(tile->scales, &scales, 4 * blocks);
}

/* 64 values of scale x (pair - 1). A byte holds four consecutive pairs of bits, the first of them lowest. */
typedef struct {
    half scale;
    uint8_t pairs[16];
} q2_0_block;
BLOCK_SIZE(q2_0_block, 18);

static void unpack_q2_0(code_tile *tile, const void *stored, size_t blocks) {
    const q2_0_block *b = stored;
    stored_scales scales;
    start_tile(tile, 64 * blocks, 32, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        keep_half(&scales, i, 2, b->scale);
        for (size_t j = 0; j < 16; j += LANES) {
            vint pairs = vload_u8(b->pairs + j);
            pairs |= pairs << 12;
            STORE(vchar, tile->codes + 64 * i + 4 * j, ((vchar)(pairs | pairs << 6) & 3) - 1);
        }
    }
    widen_halves(tile->scales, &scales, 2 * blocks);
}

/* value = 2^(exponent - 127) x FP4[nibble]. Unlike E8M0, ggml takes an exponent of 255 for a number. */
typedef struct {
    uint8_t exponent, nibbles[16];
} mxfp4_block;
BLOCK_SIZE(mxfp4_block, 17);

static void unpack_mxfp4(code_tile *tile, const void *stored, size_t blocks) {
    const mxfp4_block *b = stored;
    uint8_t exponents[TILE_GROUPS + TILE_SLACK];
    start_tile(tile, 32 * blocks, 32, TILE_SCALED);
    unpack_spaced_rows(tile->codes, b->nibbles, blocks, sizeof *b, 0, NIBBLES);
    translate_codes(tile, fp4_doubled);
    for (size_t i = 0; i < blocks; i++)
        exponents[i] = b[i].exponent;
    for (size_t i = 0; i < blocks; i += LANES) {
        vint e = vload_u8(exponents + i);
        vstore(tile->scales + i, (vfloat)vselect_int(e < 2, (e + 1) << 21, (vint)((vuint)(e - 1) << 23)));
    }
}

/* 64 values of scale x FP4[nibble], in groups of 16: the low nibbles of 8 bytes, then their high ones. A
 * scale is an E4M3 whose sign is ignored, and 0x7F stands for zero. */
typedef struct {
    uint8_t scales[4], nibbles[4][8];
} nvfp4_block;
BLOCK_SIZE(nvfp4_block, 36);

static void unpack_nvfp4(code_tile *tile, const void *stored, size_t blocks) {
    typedef uint64_t longs2 __attribute__((vector_size(16)));
    const nvfp4_block *b = stored;
    uint8_t scales[TILE_GROUPS + TILE_SLACK];
    start_tile(tile, 64 * blocks, 16, TILE_SCALED);
    for (size_t i = 0; i < blocks; i++, b++) {
        memcpy(scales + 4 * i, b->scales, 4);
        for (size_t j = 0; j < 4; j += 2) {
            longs2 low = LOAD(longs2, b->nibbles + j), high = low >> 4;
            STORE(bytes16, tile->codes + 64 * i + 16 * j, ((bytes16)(longs2){low[0], high[0]} & 15));
            STORE(bytes16, tile->codes + 64 * i + 16 * j + 16, ((bytes16)(longs2){low[1], high[1]} & 15));
        }
    }
    translate_codes(tile, fp4_doubled);
    for (size_t i = 0; i < 4 * blocks; i += LANES) {
        vint bytes = vload_u8(scales + i);
        vstore(tile->scales + i, e4m3_as_half(bytes & 0x7F & (bytes != 0x7F)) * 0x1p7f);
    }
}

unpacker_table ISA(block_unpackers) = {
    [TYPE_Q4_0] = unpack_q4_0,   [TYPE_Q4_1] = unpack_q4_1,   [TYPE_Q5_0] = unpack_q5_0,
    [TYPE_Q5_1] = unpack_q5_1,   [TYPE_Q8_0] = unpack_q8_0,   [TYPE_Q8_1] = unpack_q8_1,
    [TYPE_Q1_0] = unpack_q1_0,   [TYPE_Q2_0] = unpack_q2_0,   [TYPE_IQ4_NL] = unpack_iq4_nl,
    [TYPE_MXFP4] = unpack_mxfp4, [TYPE_NVFP4] = unpack_nvfp4,
};
