/* vector.h in C's operators alone, for any processor. On x86-64 they compile to SSE2. */
#ifndef ASSAY_CODEC_VECTOR_BASELINE_H
#define ASSAY_CODEC_VECTOR_BASELINE_H

#define LANEWISE(type, name, comparison)                                                                     \
    INLINE type name(type a, type b) {                                                                       \
        return (type)vselect_int((vint)(a comparison b), (vint)a, (vint)b);                                  \
    }

LANEWISE(vfloat, vmin, <)
LANEWISE(vfloat, vmax, >)
LANEWISE(vdouble, min_f64, <)
LANEWISE(vdouble, max_f64, >)
LANEWISE(vuint, min_u32, <)
LANEWISE(vushort, min_u16, <)
LANEWISE(vushort, max_u16, >)
LANEWISE(vshort, max_i16, >)
LANEWISE(vbyte, min_u8, <)
LANEWISE(vchar, min_i8, <)
LANEWISE(vchar, max_i8, >)

INLINE vint vload_u8(const void *p) {
    const uint8_t *bytes = p;
    return (vint){bytes[0], bytes[1], bytes[2], bytes[3]};
}

INLINE vint vload_i8(const void *p) {
    return (vload_u8(p) ^ 0x80) - 0x80;
}

INLINE vint vload_u16(const void *p) {
    const char *bytes = p;
    return (vint){LOAD(uint16_t, bytes), LOAD(uint16_t, bytes + 2), LOAD(uint16_t, bytes + 4),
                  LOAD(uint16_t, bytes + 6)};
}

INLINE vfloat vfrom_f16(vint bits) {
    vint magnitude = bits & 0x7FFF;
    vint rebiased = (magnitude << 13) + ((127 - 15) << 23);
    vint normal = rebiased | ((magnitude >= 0x7C00) & 0x7F800000);
    vint subnormal = (vint)(to_float(magnitude) * 0x1p-24f);
    return (vfloat)(vselect_int(magnitude < 0x400, subnormal, normal) | (vint)((vuint)(bits & 0x8000) << 16));
}

INLINE vfloat vload_f16(const void *p) {
    return vfrom_f16(vload_u16(p));
}

INLINE vdouble vload_widened(const float *p) {
    return (vdouble){LOAD(float, p), LOAD(float, p + 1)};
}

INLINE vbyte abs_i8(vchar a) {
    return min_u8((vbyte)a, -(vbyte)a);
}

INLINE vfloat vadd_product(vfloat sum, vfloat a, vfloat b) {
    return sum + a * b;
}

INLINE vint sum_of_halves(vushort pairs) {
    return (vint)(((vuint)pairs & 0xFFFF) + ((vuint)pairs >> 16));
}

INLINE vint vadd_four_u8(vint sum, vbyte bytes) {
    return sum + sum_of_halves(((vushort)bytes & 0xFF) + ((vushort)bytes >> 8));
}

INLINE vint vadd_four_i8(vint sum, vchar bytes) {
    return vadd_four_u8(sum - 4 * 0x80, (vbyte)bytes ^ 0x80);
}

INLINE vint vadd_four_squares(vint partial, vchar bytes) {
    vushort magnitudes = (vushort)abs_i8(bytes), low = magnitudes & 0xFF, high = magnitudes >> 8;
    return partial + sum_of_halves(low * low + high * high);
}

INLINE vint veven_lanes(vint a, vint b) {
    return (vint){a[0], a[2], b[0], b[2]};
}

INLINE vint vodd_lanes(vint a, vint b) {
    return (vint){a[1], a[3], b[1], b[3]};
}

INLINE vchar vlookup(const int8_t table[16], vbyte indexes) {
    vchar found = {0};
    for (int i = 0; i < 16; i++)
        found |= (indexes == (uint8_t)i) & table[i];
    return found;
}

INLINE vchar vload_bits(const void *p) {
    const uint8_t *bytes = p;
    vbyte spread = (vbyte)(vlong){(int64_t)(bytes[0] * UINT64_C(0x0101010101010101)),
                                  (int64_t)(bytes[1] * UINT64_C(0x0101010101010101))};
    return (spread & (vbyte){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128}) != 0;
}

#endif
