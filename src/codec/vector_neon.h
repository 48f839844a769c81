/* vector.h for NEON. */
#ifndef ASSAY_CODEC_VECTOR_NEON_H
#define ASSAY_CODEC_VECTOR_NEON_H

#include <arm_neon.h>

#define LANEWISE(type, name, native, operation)                                                              \
    INLINE type name(type a, type b) {                                                                       \
        return (type)operation((native)a, (native)b);                                                        \
    }

LANEWISE(vfloat, vmin, float32x4_t, vminq_f32)
LANEWISE(vfloat, vmax, float32x4_t, vmaxq_f32)
LANEWISE(vdouble, min_f64, float64x2_t, vminnmq_f64)
LANEWISE(vdouble, max_f64, float64x2_t, vmaxnmq_f64)
LANEWISE(vuint, min_u32, uint32x4_t, vminq_u32)
LANEWISE(vushort, min_u16, uint16x8_t, vminq_u16)
LANEWISE(vushort, max_u16, uint16x8_t, vmaxq_u16)
LANEWISE(vshort, max_i16, int16x8_t, vmaxq_s16)
LANEWISE(vbyte, min_u8, uint8x16_t, vminq_u8)
LANEWISE(vchar, min_i8, int8x16_t, vminq_s8)
LANEWISE(vchar, max_i8, int8x16_t, vmaxq_s8)
LANEWISE(vint, veven_lanes, int32x4_t, vuzp1q_s32)
LANEWISE(vint, vodd_lanes, int32x4_t, vuzp2q_s32)

INLINE vint vload_u8(const void *p) {
    return (vint)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(LOAD(uint32_t, p)))));
}

INLINE vint vload_i8(const void *p) {
    return (vint)vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(LOAD(uint32_t, p)))));
}

INLINE vint vload_u16(const void *p) {
    return (vint)vmovl_u16(LOAD(uint16x4_t, p));
}

INLINE vfloat vload_f16(const void *p) {
    return (vfloat)vcvt_f32_f16(vreinterpret_f16_u16(LOAD(uint16x4_t, p)));
}

INLINE vfloat vfrom_f16(vint bits) {
    return (vfloat)vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32((int32x4_t)bits)));
}

INLINE vdouble vload_widened(const float *p) {
    return (vdouble)vcvt_f64_f32(LOAD(float32x2_t, p));
}

INLINE vbyte abs_i8(vchar a) {
    return (vbyte)vabsq_s8((int8x16_t)a);
}

INLINE vfloat vadd_product(vfloat sum, vfloat a, vfloat b) {
    return (vfloat)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
}

INLINE vint vadd_four_i8(vint sum, vchar bytes) {
    return (vint)vpadalq_s16((int32x4_t)sum, vpaddlq_s8((int8x16_t)bytes));
}

INLINE vint vadd_four_u8(vint sum, vbyte bytes) {
    return (vint)vpadalq_u16((uint32x4_t)sum, vpaddlq_u8((uint8x16_t)bytes));
}

INLINE vint vadd_four_squares(vint partial, vchar bytes) {
    int8x16_t b = (int8x16_t)bytes;
    int16x8_t low = vmull_s8(vget_low_s8(b), vget_low_s8(b)), high = vmull_high_s8(b, b);
    return (vint)vpadalq_u16((uint32x4_t)partial, vpaddq_u16((uint16x8_t)low, (uint16x8_t)high));
}

INLINE vchar vlookup(const int8_t table[16], vbyte indexes) {
    return (vchar)vqtbl1q_s8(vld1q_s8(table), (uint8x16_t)indexes);
}

INLINE vchar vload_bits(const void *p) {
    const uint8_t *bytes = p;
    uint8x16_t bit_of_lane = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    return (vchar)vtstq_u8(vcombine_u8(vdup_n_u8(bytes[0]), vdup_n_u8(bytes[1])), bit_of_lane);
}

#endif
