/* The types that store each value on its own. */
#include "codec/kernels.h"
#include "codec/minifloat.h"

INLINE void convert(float *out, const char *stored, size_t count, size_t width, vfloat load(const void *)) {
    for (; count >= LANES; count -= LANES, out += LANES, stored += LANES * width)
        vstore(out, load(stored));
    if (count > 0) {
        char rest[VECTOR_BYTES] = {0};
        memcpy(rest, stored, count * width);
        vfloat values = load(rest);
        memcpy(out, &values, count * sizeof *out);
    }
}

INLINE vfloat load_bool(const void *p) {
    return to_float(-(vload_u8(p) != 0));
}

INLINE vfloat load_u8(const void *p) {
    return to_float(vload_u8(p));
}

INLINE vfloat load_i8(const void *p) {
    return to_float(vload_i8(p));
}

INLINE vfloat load_u16(const void *p) {
    return to_float(vload_u16(p));
}

INLINE vfloat load_i16(const void *p) {
    return to_float((vload_u16(p) ^ 0x8000) - 0x8000);
}

#define CONVERTER(name, width, load)                                                                         \
    static void convert_##name(float *out, const void *stored, size_t count) {                               \
        convert(out, stored, count, width, load);                                                            \
    }

CONVERTER(f32, 4, vload)
CONVERTER(f16, 2, vload_f16)
CONVERTER(bf16, 2, vload_bf16)
CONVERTER(f8_e4m3, 1, vload_f8_e4m3)
CONVERTER(f8_e5m2, 1, vload_f8_e5m2)
CONVERTER(f8_e4m3fnuz, 1, vload_f8_e4m3fnuz)
CONVERTER(f8_e5m2fnuz, 1, vload_f8_e5m2fnuz)
CONVERTER(f8_e8m0, 1, vload_f8_e8m0)
CONVERTER(boolean, 1, load_bool)
CONVERTER(u8, 1, load_u8)
CONVERTER(i8, 1, load_i8)
CONVERTER(u16, 2, load_u16)
CONVERTER(i16, 2, load_i16)

/* Two values to a byte, the low nibble first, as in torch's float4_e2m1fn_x2. */
static void convert_f4(float *out, const void *stored, size_t count) {
    static const float values[16] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6, -0.0f, -0.5f, -1, -1.5f, -2, -3, -4, -6};
    const uint8_t *bytes = stored;
    for (size_t i = 0; i < count / 2; i++) {
        out[2 * i] = values[bytes[i] & 15];
        out[2 * i + 1] = values[bytes[i] >> 4];
    }
}

converter_table ISA(plain_converters) = {
    [TYPE_F32] = convert_f32,
    [TYPE_F16] = convert_f16,
    [TYPE_BF16] = convert_bf16,
    [TYPE_F8_E4M3] = convert_f8_e4m3,
    [TYPE_F8_E5M2] = convert_f8_e5m2,
    [TYPE_F8_E4M3FNUZ] = convert_f8_e4m3fnuz,
    [TYPE_F8_E5M2FNUZ] = convert_f8_e5m2fnuz,
    [TYPE_F8_E8M0] = convert_f8_e8m0,
    [TYPE_F4] = convert_f4,
    [TYPE_BOOL] = convert_boolean,
    [TYPE_U8] = convert_u8,
    [TYPE_I8] = convert_i8,
    [TYPE_U16] = convert_u16,
    [TYPE_I16] = convert_i16,
};

#define WIDENER(name, type)                                                                                  \
    static void widen_##name(double *restrict out, const void *restrict stored, size_t count) {              \
        for (size_t i = 0; i < count; i++)                                                                   \
            out[i] = (double)LOAD(type, (const char *)stored + i * sizeof(type));                            \
    }

WIDENER(f32, float)
WIDENER(f64, double)
WIDENER(u32, uint32_t)
WIDENER(i32, int32_t)
WIDENER(u64, uint64_t)
WIDENER(i64, int64_t)

widener_table ISA(plain_wideners) = {
    [TYPE_F32] = widen_f32, [TYPE_F64] = widen_f64, [TYPE_U32] = widen_u32,
    [TYPE_I32] = widen_i32, [TYPE_U64] = widen_u64, [TYPE_I64] = widen_i64,
};
