#include "format/pytorch/dtypes.h"

static const torch_dtype dtypes[] = {
    {"float32", "FloatStorage", 4, TYPE_F32},
    {"bfloat16", "BFloat16Storage", 2, TYPE_BF16},
    {"float16", "HalfStorage", 2, TYPE_F16},
    {"float64", "DoubleStorage", 8, TYPE_F64},
    {"int64", "LongStorage", 8, TYPE_I64},
    {"int32", "IntStorage", 4, TYPE_I32},
    {"int16", "ShortStorage", 2, TYPE_I16},
    {"int8", "CharStorage", 1, TYPE_I8},
    {"uint8", "ByteStorage", 1, TYPE_U8},
    {"uint8", "storage.UntypedStorage", 1, TYPE_U8},
    {"bool", "BoolStorage", 1, TYPE_BOOL},
    {"complex64", "ComplexFloatStorage", 8, TYPE_C64},
    {"uint16", NULL, 2, TYPE_U16},
    {"uint32", NULL, 4, TYPE_U32},
    {"uint64", NULL, 8, TYPE_U64},
    {"float8_e4m3fn", NULL, 1, TYPE_F8_E4M3},
    {"float8_e5m2", NULL, 1, TYPE_F8_E5M2},
    {"float8_e4m3fnuz", NULL, 1, TYPE_F8_E4M3FNUZ},
    {"float8_e5m2fnuz", NULL, 1, TYPE_F8_E5M2FNUZ},
    {"float8_e8m0fnu", NULL, 1, TYPE_F8_E8M0},
    {"float4_e2m1fn_x2", NULL, 1, TYPE_F4},
    {"complex128", "ComplexDoubleStorage", 16, TYPE_FOREIGN},
    {"complex32", NULL, 4, TYPE_FOREIGN},
    {"bcomplex32", NULL, 4, TYPE_FOREIGN},
    {"float8_e5m3fnu", NULL, 1, TYPE_FOREIGN},
    {"qint8", "QInt8Storage", 1, TYPE_FOREIGN},
    {"quint8", "QUInt8Storage", 1, TYPE_FOREIGN},
    {"qint32", "QInt32Storage", 4, TYPE_FOREIGN},
    {"bits1x8", NULL, 1, TYPE_FOREIGN},
    {"bits2x4", NULL, 1, TYPE_FOREIGN},
    {"bits4x2", NULL, 1, TYPE_FOREIGN},
    {"bits8", NULL, 1, TYPE_FOREIGN},
    {"bits16", NULL, 2, TYPE_FOREIGN},
};

const torch_dtype *torch_dtype_find(str global) {
    if (!str_cut_prefix(&global, "torch."))
        return NULL;
    str_cut_prefix(&global, "cuda.");
    str_cut_prefix(&global, "sparse.");
    for (const torch_dtype *d = dtypes; d < dtypes + COUNT_OF(dtypes); d++)
        if ((d->storage && str_is(global, d->storage)) || str_is(global, d->name))
            return d;
    return NULL;
}

const type_info *torch_dtype_info(arena *a, const torch_dtype *dtype) {
    if (dtype->type != TYPE_FOREIGN)
        return &type_table[dtype->type];
    type_info *sized = arena_copy(a, type_unknown(a, str_of(dtype->name), NOT_IN_GGUF), 1, sizeof *sized);
    sized->block_bytes = dtype->bytes;
    return sized;
}
