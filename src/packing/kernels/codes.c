/* Packed bits to one code a byte. */
#include "codec/vector.h"
#include "packing/kernels.h"

typedef uint64_t vulong __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t half_bytes __attribute__((vector_size(VECTOR_BYTES / 2)));

/* Half a vector of bytes, each in 16 bits. gcc makes several instructions of the portable form. */
INLINE vushort load_widened(const uint8_t *bytes, bool is_signed) {
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    half_vector half = LOAD(half_vector, bytes);
    return (vushort)(is_signed ? X86(cvtepi8_epi16)(half) : X86(cvtepu8_epi16)(half));
#else
    vushort wide = __builtin_convertvector(LOAD(half_bytes, bytes), vushort);
    return is_signed ? (wide ^ 0x80) - 0x80 : wide;
#endif
}

INLINE vbyte load_nibbles(const uint8_t *bytes, bool high_first) {
    vushort x = load_widened(bytes, false);
    return (vbyte)((high_first ? x >> 4 | x << 8 : x | x << 4) & 0x0F0F);
}

static void nibbles(int8_t *out, const void *stored, size_t count, bool high_first, const int8_t table[16]) {
    int8_t entries[16]; /* a copy that `out` can't overlap stays in a register */
    memcpy(entries, table, sizeof entries);
    for (size_t i = 0; i < count; i += VECTOR_BYTES)
        STORE(vchar, out + i, vlookup(entries, load_nibbles((const uint8_t *)stored + i / 2, high_first)));
}

static void nibble_of_each(int8_t *out, const void *stored, size_t count, bool high, const int8_t table[16]) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES) {
        vushort both = LOAD(vushort, (const uint8_t *)stored + i);
        STORE(vchar, out + i, vlookup(table, (vbyte)(high ? both >> 4 : both) & 15));
    }
}

/* Each eight bytes come as 0 2 4 6 1 3 5 7. */
INLINE vulong interleave_halves(vulong x) {
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    static const uint64_t order[] = {0x0703060205010400, 0x0F0B0E0A0D090C08, 0x0703060205010400,
                                     0x0F0B0E0A0D090C08, 0x0703060205010400, 0x0F0B0E0A0D090C08,
                                     0x0703060205010400, 0x0F0B0E0A0D090C08};
    return (vulong)X86(shuffle_epi8)((whole)x, LOAD(whole, order));
#else
    vulong differing = (x ^ x >> 16) & 0x00000000FFFF0000;
    x ^= differing ^ differing << 16;
    differing = (x ^ x >> 8) & 0x0000FF000000FF00;
    return x ^ differing ^ differing << 8;
#endif
}

static void awq_nibbles(int8_t *out, const void *stored, size_t count, const int8_t *zeros) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES) {
        vbyte codes = (vbyte)interleave_halves((vulong)load_nibbles((const uint8_t *)stored + i / 2, false));
        STORE(vbyte, out + i, zeros ? codes - LOAD(vbyte, zeros + i) : codes);
    }
}

/* Eight fields are `bits` bytes, so each lane can start with its own. */
INLINE vulong load_eights(const uint8_t *bytes, unsigned bits) {
#ifdef VECTOR_AVX512
    vulong starts = (vulong){0, 1, 2, 3, 4, 5, 6, 7} * bits;
    vulong pairs = starts / 2 * 0x0001000100010001 + 0x0003000200010000;
    return (vulong)_mm512_permutexvar_epi16((whole)pairs, LOAD(whole, bytes)) >> starts % 2 * 8;
#else
    vulong lanes = {0};
    for (size_t i = 0; i < VECTOR_BYTES / 8; i++)
        lanes[i] = LOAD(uint64_t, bytes + i * bits);
    return lanes;
#endif
}

/* The eight lowest fields of each lane, as a byte each: halves, then quarters, then eighths move apart. */
INLINE vbyte spread(vulong x, unsigned bits) {
    uint64_t four = ((uint64_t)1 << 4 * bits) - 1;
    uint64_t twos = (((uint64_t)1 << 2 * bits) - 1) * 0x0000000100000001;
    uint64_t ones = (((uint64_t)1 << bits) - 1) * 0x0001000100010001;
    x = (x & four) | (x << (32 - 4 * bits) & four << 32);
    x = (x & twos) | (x << (16 - 2 * bits) & twos << 16);
    return (vbyte)((x & ones) | (x << (8 - bits) & ones << 8));
}

static void stream(int8_t *out, const void *stored, size_t count, unsigned bits, int bias, bool wraps) {
    const uint8_t *bytes = stored;
    vbyte added = (vbyte){0} + (uint8_t)bias, kept = (vbyte){0} + (uint8_t)(wraps ? (1 << bits) - 1 : -1);
    for (size_t i = 0; i < count; i += VECTOR_BYTES, bytes += VECTOR_BYTES / 8 * bits) {
        vbyte fields = bits == 8   ? LOAD(vbyte, bytes)
                       : bits == 4 ? load_nibbles(bytes, false)
                                   : spread(load_eights(bytes, bits), bits);
        STORE(vbyte, out + i, (fields + added) & kept);
    }
}

/* The bits move into a half's places, whose bias is larger by 8. That leaves the sign in the top bit of the
 * exponent too. Adding one to the mantissa and comparing that bit clears it, except in the NaN, which
 * carries. */
static void e4m3(uint16_t *out, const void *stored, size_t count) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES / 2) {
        vushort shifted = load_widened((const uint8_t *)stored + i, true) << 7;
        STORE(vushort, out + i, shifted ^ ((shifted + 0x80) & 0x4000));
    }
}

const code_kernels ISA(packed_codes) = {nibbles, awq_nibbles, nibble_of_each, stream, e4m3};
