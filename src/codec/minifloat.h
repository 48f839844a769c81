/* LANES small floats, widened exactly. For kernels: other code uses decode_floats in values.h. */
#ifndef ASSAY_CODEC_MINIFLOAT_H
#define ASSAY_CODEC_MINIFLOAT_H

#include <math.h>

#include "codec/vector.h"

INLINE vfloat vload_bf16(const void *p) {
    return (vfloat)((vuint)vload_u16(p) << 16);
}

/* Bytes of a sign, 4 bits of exponent and 3 of mantissa, read as halves: so with a bias of 15. */
INLINE vfloat e4m3_as_half(vint bytes) {
    return vfrom_f16((bytes + (bytes & 0x80)) << 7);
}

/* Bias 7; no infinity; all ones after the sign is NaN. */
INLINE vfloat vload_f8_e4m3(const void *p) {
    vint bytes = vload_u8(p);
    return vselect((bytes & 0x7F) == 0x7F, vsplat(NAN), e4m3_as_half(bytes) * 0x1p8f);
}

/* The top byte of a half. */
INLINE vfloat vload_f8_e5m2(const void *p) {
    return vfrom_f16(vload_u8(p) << 8);
}

/* The FNUZ kinds have a bias that is larger by one, no infinity, and NaN in the place of -0. */
INLINE vfloat vload_f8_e4m3fnuz(const void *p) {
    vint bytes = vload_u8(p);
    return vselect(bytes == 0x80, vsplat(NAN), e4m3_as_half(bytes) * 0x1p7f);
}

INLINE vfloat vload_f8_e5m2fnuz(const void *p) {
    vint bytes = vload_u8(p);
    vint beyond_half = (bytes & 0x7C) == 0x7C; /* these are halved by lowering their exponent */
    vfloat value = vfrom_f16((bytes - (beyond_half & 4)) << 8);
    return vselect(bytes == 0x80, vsplat(NAN), vselect(beyond_half, value, value * 0.5f));
}

/* 2^(byte - 127), and NaN for 255. */
INLINE vfloat vload_f8_e8m0(const void *p) {
    vint bytes = vload_u8(p);
    return (vfloat)(bytes << 23 | (((bytes == 0) | (bytes == 255)) & 1 << 22));
}

#endif
