/* vector.h for AVX2 and AVX-512. */
#ifndef ASSAY_CODEC_VECTOR_X86_H
#define ASSAY_CODEC_VECTOR_X86_H

#include <immintrin.h>

#ifdef VECTOR_AVX512
#define X86(operation) _mm512_##operation
typedef __m512i whole;
typedef __m256i half_vector;
typedef __m256 half_floats;
#define LOAD_QUARTER(p) LOAD(__m128i, p)
#else
#define X86(operation) _mm256_##operation
typedef __m256i whole;
typedef __m128i half_vector;
typedef __m128 half_floats;
#define LOAD_QUARTER(p) _mm_cvtsi64_si128(LOAD(int64_t, p))
#endif

#define LANEWISE(type, name, operation)                                                                      \
    INLINE type name(type a, type b) {                                                                       \
        return (type)X86(operation)((whole)a, (whole)b);                                                     \
    }

LANEWISE(vuint, min_u32, min_epu32)
LANEWISE(vushort, min_u16, min_epu16)
LANEWISE(vushort, max_u16, max_epu16)
LANEWISE(vshort, max_i16, max_epi16)
LANEWISE(vbyte, min_u8, min_epu8)
LANEWISE(vchar, min_i8, min_epi8)
LANEWISE(vchar, max_i8, max_epi8)

INLINE vint vload_u8(const void *p) {
    return (vint)X86(cvtepu8_epi32)(LOAD_QUARTER(p));
}

INLINE vint vload_i8(const void *p) {
    return (vint)X86(cvtepi8_epi32)(LOAD_QUARTER(p));
}

INLINE vint vload_u16(const void *p) {
    return (vint)X86(cvtepu16_epi32)(LOAD(half_vector, p));
}

INLINE vfloat vload_f16(const void *p) {
    return X86(cvtph_ps)(LOAD(half_vector, p));
}

INLINE vdouble vload_widened(const float *p) {
    return X86(cvtps_pd)(LOAD(half_floats, p));
}

INLINE vfloat vmin(vfloat a, vfloat b) {
    return X86(min_ps)(a, b);
}

INLINE vfloat vmax(vfloat a, vfloat b) {
    return X86(max_ps)(a, b);
}

INLINE vdouble min_f64(vdouble a, vdouble b) {
    return X86(min_pd)(a, b);
}

INLINE vdouble max_f64(vdouble a, vdouble b) {
    return X86(max_pd)(a, b);
}

INLINE vbyte abs_i8(vchar a) {
    return (vbyte)X86(abs_epi8)((whole)a);
}

INLINE vfloat vadd_product(vfloat sum, vfloat a, vfloat b) {
    return X86(fmadd_ps)(a, b, sum);
}

INLINE vint vadd_byte_products(vint sum, vbyte a, vchar b);

INLINE vint vadd_four_i8(vint sum, vchar bytes) {
    return vadd_byte_products(sum, (vbyte){0} + 1, bytes);
}

INLINE vint vadd_four_u8(vint sum, vbyte bytes) {
    return vadd_byte_products(sum, bytes, (vchar){0} + 1);
}

/* One factor must be unsigned, so a negative byte x gives (x + 256) x, which is put right at the end. */
INLINE vint vadd_four_squares(vint partial, vchar bytes) {
    return vadd_byte_products(partial, (vbyte)bytes, bytes);
}

INLINE vint vfinish_squares(vint partial, vint sum, vint magnitudes) {
    return partial + ((magnitudes - sum) << 7);
}

INLINE vint veven_lanes(vint a, vint b) {
    return (vint)X86(shuffle_ps)((vfloat)a, (vfloat)b, 0x88);
}

INLINE vint vodd_lanes(vint a, vint b) {
    return (vint)X86(shuffle_ps)((vfloat)a, (vfloat)b, 0xDD);
}

#ifdef VECTOR_AVX512

INLINE vfloat vfrom_f16(vint bits) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((whole)bits));
}

INLINE vint vadd_byte_products(vint sum, vbyte a, vchar b) {
    return (vint)_mm512_dpbusd_epi32((whole)sum, (whole)a, (whole)b);
}

#define VECTOR_HAS_BF16
INLINE vfloat vadd_bf16_products(vfloat sum, vushort a, vushort b) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

INLINE vint veven_parts(vint a, vint b) {
    return (vint)_mm512_shuffle_i32x4((whole)a, (whole)b, 0x88);
}

INLINE vint vodd_parts(vint a, vint b) {
    return (vint)_mm512_shuffle_i32x4((whole)a, (whole)b, 0xDD);
}

INLINE vfloat vdeal(vfloat v) {
    return _mm512_permutexvar_ps((whole)(vint){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, v);
}

INLINE vchar vlookup(const int8_t table[16], vbyte indexes) {
    return (vchar)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(LOAD(__m128i, table)), (whole)indexes);
}

INLINE vchar vload_bits(const void *p) {
    return (vchar)_mm512_movm_epi8(LOAD(uint64_t, p));
}

INLINE vbyte vload_rows(const uint8_t *row, const uint8_t *next, size_t column) {
    (void)column;
    return (vbyte)_mm512_inserti64x4(_mm512_castsi256_si512(LOAD(__m256i, row)), LOAD(__m256i, next), 1);
}

INLINE vbyte vload_nibble_rows(const uint8_t *row, const uint8_t *next, size_t column) {
    (void)column;
    whole twice =
        _mm512_mask_broadcast_i32x4(_mm512_broadcast_i32x4(LOAD(__m128i, row)), 0xFF00, LOAD(__m128i, next));
    return (vbyte)((vuint)twice >> (vuint){0, 0, 0, 0, 4, 4, 4, 4, 0, 0, 0, 0, 4, 4, 4, 4}) & 15;
}

#else

INLINE vbyte vload_nibble_rows(const uint8_t *row, const uint8_t *next, size_t column) {
    (void)next, (void)column;
    return (vbyte)((vuint)_mm256_broadcastsi128_si256(LOAD(__m128i, row)) >>
                   (vuint){0, 0, 0, 0, 4, 4, 4, 4}) &
           15;
}

INLINE vfloat vfrom_f16(vint bits) {
    whole low = (whole)(bits & 0xFFFF);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

INLINE vint vadd_byte_products(vint sum, vbyte a, vchar b) {
    return sum + (vint)_mm256_madd_epi16(_mm256_maddubs_epi16((whole)a, (whole)b), _mm256_set1_epi16(1));
}

INLINE vint veven_parts(vint a, vint b) {
    return (vint)_mm256_permute2x128_si256((whole)a, (whole)b, 0x20);
}

INLINE vint vodd_parts(vint a, vint b) {
    return (vint)_mm256_permute2x128_si256((whole)a, (whole)b, 0x31);
}

INLINE vfloat vdeal(vfloat v) {
    return _mm256_permutevar8x32_ps(v, (whole)(vint){0, 2, 4, 6, 1, 3, 5, 7});
}

INLINE vchar vlookup(const int8_t table[16], vbyte indexes) {
    return (vchar)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(LOAD(__m128i, table)), (whole)indexes);
}

INLINE vchar vload_bits(const void *p) {
    whole byte_of_lane = (whole)((vlong){0, 1, 2, 3} * 0x0101010101010101);
    vbyte bit_of_lane = (vbyte)_mm256_set1_epi64x((int64_t)0x8040201008040201);
    return ((vbyte)_mm256_shuffle_epi8(_mm256_set1_epi32(LOAD(int32_t, p)), byte_of_lane) & bit_of_lane) ==
           bit_of_lane;
}

#endif
#endif
