/* The compiler's vector types at the native width, and the few operations that C's operators can't express.
 * For files in a kernels/ folder only: see isa.h. A comparison gives -1 or 0 in each lane, and a cast between
 * vector types keeps the bits. */
#ifndef ASSAY_CODEC_VECTOR_H
#define ASSAY_CODEC_VECTOR_H

#include "base/common.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the kernels load stored numbers as they are");

#if defined(VECTOR_AVX512)
#define ISA(name) name##_avx512
#define VECTOR_BYTES 64
#elif defined(VECTOR_AVX2)
#define ISA(name) name##_avx2
#define VECTOR_BYTES 32
#elif defined(VECTOR_NEON)
#define ISA(name) name##_neon
#define VECTOR_BYTES 16
#else
#define ISA(name) name##_baseline
#define VECTOR_BYTES 16
#endif

enum { LANES = VECTOR_BYTES / 4, DOUBLE_LANES = LANES / 2, PARTS = VECTOR_BYTES / 16 };

#define INLINE static inline __attribute__((always_inline))

typedef float vfloat __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vint __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vuint __attribute__((vector_size(VECTOR_BYTES)));
typedef double vdouble __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vlong __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vshort __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vushort __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vchar __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vbyte __attribute__((vector_size(VECTOR_BYTES)));

/* Any vector or number, at any address. */
#define LOAD(type, address) (((const struct __attribute__((packed, may_alias)) { type at; } *)(address))->at)
#define STORE(type, address, value)                                                                          \
    (((struct __attribute__((packed, may_alias)) { type at; } *)(address))->at = (value))

/* ---- What each instruction set defines ---- */

/* LANES stored numbers, widened. */
INLINE vint vload_u8(const void *p);
INLINE vint vload_i8(const void *p);
INLINE vint vload_u16(const void *p);
INLINE vfloat vload_f16(const void *p);

INLINE vfloat vfrom_f16(vint bits); /* of the low 16 bits */
INLINE vdouble vload_widened(const float *p);

/* What these give for a NaN depends on the processor. */
INLINE vfloat vmin(vfloat a, vfloat b);
INLINE vfloat vmax(vfloat a, vfloat b);

/* These give `b` if `a` is a NaN, which must be a quiet one. */
INLINE vdouble min_f64(vdouble a, vdouble b);
INLINE vdouble max_f64(vdouble a, vdouble b);

INLINE vuint min_u32(vuint a, vuint b);
INLINE vushort min_u16(vushort a, vushort b);
INLINE vushort max_u16(vushort a, vushort b);
INLINE vshort max_i16(vshort a, vshort b);
INLINE vbyte min_u8(vbyte a, vbyte b);
INLINE vchar min_i8(vchar a, vchar b);
INLINE vchar max_i8(vchar a, vchar b);
INLINE vbyte abs_i8(vchar a);

/* sum + a x b, rounded once or twice: for sums, never for decoded values. */
INLINE vfloat vadd_product(vfloat sum, vfloat a, vfloat b);

/* The same for the two BF16 numbers in each lane. Subnormal ones may count as zero. */
INLINE vfloat vadd_bf16_products(vfloat sum, vushort a, vushort b);

/* These add the four bytes in each lane to it. */
INLINE vint vadd_four_i8(vint sum, vchar bytes);
INLINE vint vadd_four_u8(vint sum, vbyte bytes);

/* The same for their squares, in two steps: the second needs the sums of the bytes and of
 * their magnitudes. */
INLINE vint vadd_four_squares(vint partial, vchar bytes);
INLINE vint vfinish_squares(vint partial, vint sum, vint magnitudes);

/* A vector is PARTS parts of four lanes, and moving lanes is quickest within a part. Each part gets every
 * second lane of that part of `a`, then of `b`. */
INLINE vint veven_lanes(vint a, vint b);
INLINE vint vodd_lanes(vint a, vint b);

/* Every second part of `a` and `b` in a row. */
INLINE vint veven_parts(vint a, vint b);
INLINE vint vodd_parts(vint a, vint b);

/* Deals the lanes to the parts like cards: lane j of part k is v[j x PARTS + k]. */
INLINE vfloat vdeal(vfloat v);

/* Blocks come as rows of 32 bytes, or of 32 nibbles: the low ones of 16 bytes, then the high ones. These load
 * from `column` of a row on, and only a vector that is wider than a row goes on into `next`. */
INLINE vbyte vload_rows(const uint8_t *row, const uint8_t *next, size_t column);
INLINE vbyte vload_nibble_rows(const uint8_t *row, const uint8_t *next, size_t column);

/* table[index] for each byte, all below 16. */
INLINE vchar vlookup(const int8_t table[16], vbyte indexes);

/* VECTOR_BYTES bits, the lowest of each byte first, as bytes of -1 or 0. */
INLINE vchar vload_bits(const void *p);

/* ---- Built on those ---- */

INLINE vfloat vload(const void *p) {
    return LOAD(vfloat, p);
}

INLINE void vstore(float *p, vfloat v) {
    STORE(vfloat, p, v);
}

/* Subtracting zero keeps the sign of -0, where adding it would not. */
INLINE vfloat vsplat(float x) {
    return x - (vfloat){0};
}

INLINE vfloat to_float(vint v) {
    return __builtin_convertvector(v, vfloat);
}

INLINE vfloat vabs(vfloat v) {
    return (vfloat)((vint)v & INT32_MAX);
}

INLINE vdouble abs_f64(vdouble v) {
    return (vdouble)((vlong)v & INT64_MAX);
}

INLINE vlong vis_nan(vdouble v) {
    return v != v; /* NOLINT(misc-redundant-expression) */
}

INLINE vint vselect_int(vint mask, vint yes, vint no) {
    return (mask & yes) | (~mask & no);
}

INLINE vfloat vselect(vint mask, vfloat yes, vfloat no) {
    return (vfloat)vselect_int(mask, (vint)yes, (vint)no);
}

#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
#include "codec/vector_x86.h"
#elif defined(VECTOR_NEON)
#include "codec/vector_neon.h"
#else
#include "codec/vector_baseline.h"
#endif

#if VECTOR_BYTES <= 32
INLINE vbyte vload_rows(const uint8_t *row, const uint8_t *next, size_t column) {
    (void)next;
    return LOAD(vbyte, row + column);
}
#endif

#if VECTOR_BYTES == 16
INLINE vbyte vload_nibble_rows(const uint8_t *row, const uint8_t *next, size_t column) {
    (void)next;
    return column == 0 ? LOAD(vbyte, row) & 15 : LOAD(vbyte, row) >> 4;
}

INLINE vint veven_parts(vint a, vint b) {
    (void)b;
    return a;
}

INLINE vint vodd_parts(vint a, vint b) {
    (void)a;
    return b;
}

INLINE vfloat vdeal(vfloat v) {
    return v;
}

INLINE vint vfinish_squares(vint partial, vint sum, vint magnitudes) {
    (void)sum, (void)magnitudes;
    return partial;
}
#endif

#ifndef VECTOR_HAS_BF16
INLINE vfloat vadd_bf16_products(vfloat sum, vushort a, vushort b) {
    vfloat low = (vfloat)((vuint)a << 16) * (vfloat)((vuint)b << 16);
    return sum + vadd_product(low, (vfloat)((vuint)a & 0xFFFF0000), (vfloat)((vuint)b & 0xFFFF0000));
}
#endif

#endif
