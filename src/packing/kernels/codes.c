/* Packed bits to one code a byte. */
#include "codec/vector.h"
#include "packing/kernels.h"

typedef uint64_t vulong __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t half_bytes __attribute__((vector_size(VECTOR_BYTES / 2)));

/* Half a vector of bytes, each in 16 bits. gcc makes several instructions of the portable form. */
INLINE vushort load_widened(const uint8_t *bytes) {
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    return (vushort)X86(cvtepu8_epi16)(LOAD(half_vector, bytes));
#else
    return __builtin_convertvector(LOAD(half_bytes, bytes), vushort);
#endif
}

INLINE vbyte load_nibbles(const uint8_t *bytes, bool high_first) {
    vushort x = load_widened(bytes);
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

/* Exchanges the bits of `mask` with those `distance` above them. */
INLINE vulong exchange(vulong x, uint64_t mask, unsigned distance) {
    vulong differing = (x ^ x >> distance) & mask;
    return x ^ differing ^ differing << distance;
}

/* Each eight come as 0 2 4 6 1 3 5 7. */
static void awq_nibbles(int8_t *out, const void *stored, size_t count) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES) {
        vulong codes = (vulong)load_nibbles((const uint8_t *)stored + i / 2, false);
        STORE(vulong, out + i, exchange(exchange(codes, 0x00000000FFFF0000, 16), 0x0000FF000000FF00, 8));
    }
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
    if (bits == 8 || bits == 4) {
        for (size_t i = 0; i < count; i += VECTOR_BYTES)
            STORE(vbyte, out + i,
                  ((bits == 8 ? LOAD(vbyte, bytes + i) : load_nibbles(bytes + i / 2, false)) + added) & kept);
        return;
    }
    /* Eight fields are a whole number of bytes, so they can first be given a lane of their own. */
    for (size_t i = 0; i < count; i += VECTOR_BYTES)
        for (size_t lane = 0; lane < VECTOR_BYTES; lane += 8, bytes += bits)
            STORE(uint64_t, out + i + lane, LOAD(uint64_t, bytes));
    for (size_t i = 0; i < count; i += VECTOR_BYTES)
        STORE(vbyte, out + i, (spread(LOAD(vulong, out + i), bits) + added) & kept);
}

/* The bits move into a half's places, whose bias is larger by 8. Only the NaN carries into the top bit of
 * the exponent when one is added, and it needs that bit. */
static void e4m3(uint16_t *out, const void *stored, size_t count) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES / 2) {
        vushort shifted = load_widened((const uint8_t *)stored + i) << 7;
        vushort carried = (shifted ^ (shifted + 0x80)) & 0x4000;
        STORE(vushort, out + i, (shifted + (shifted & 0x4000)) | carried);
    }
}

const code_kernels ISA(packed_codes) = {nibbles, awq_nibbles, nibble_of_each, stream, e4m3};
