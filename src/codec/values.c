#include "codec/values.h"

#include "base/bytes.h"
#include "codec/kernels.h"

static convert_fn *converter_of(const type_info *type) {
    return (*ISA_CHOOSE(plain_converters))[type->id];
}

static widen_fn *widener_of(type_id id) {
    return (*ISA_CHOOSE(plain_wideners))[id];
}

static unpack_fn *unpacker_of(const type_info *type) {
    unpack_fn *unpack = (*ISA_CHOOSE(block_unpackers))[type->id];
    unpack = unpack ? unpack : (*ISA_CHOOSE(superblock_unpackers))[type->id];
    return unpack ? unpack : (*ISA_CHOOSE(codebook_unpackers))[type->id];
}

const char *type_undecodable(const type_info *type) {
    switch (type->origin) {
    case ORIGIN_REMOVED: return "ggml has removed this type";
    case ORIGIN_IK_LLAMA: return "assay has no decoder for the types of ik_llama.cpp";
    case ORIGIN_UNKNOWN: return "its type is unknown";
    case ORIGIN_STANDARD: break;
    }
    if (type->id == TYPE_C64)
        return "its values are complex numbers";
    if (type->id == TYPE_F6_E2M3 || type->id == TYPE_F6_E3M2)
        return "safetensors does not say how 6-bit values are packed into bytes";
    return type_is_wide(type) || converter_of(type) || unpacker_of(type) ? NULL : "its type has no decoder";
}

bool type_is_wide(const type_info *type) {
    return type->id == TYPE_F64 || (type->number == NUMBER_INTEGER && type->block_bytes >= 4);
}

bool type_is_long_integer(const type_info *type) {
    return type->id == TYPE_I64 || type->id == TYPE_U64;
}

static const char *at_value(const type_info *type, const void *stored, size_t index) {
    return (const char *)stored + index / type->block_values * type->block_bytes;
}

static void decode_narrowed(const type_info *type, const void *stored, size_t count, float *out) {
    double batch[BATCH_VALUES];
    for (size_t done = 0, n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        widener_of(type->id)(batch, at_value(type, stored, done), n);
        for (size_t i = 0; i < n; i++)
            out[done + i] = (float)batch[i];
    }
}

static void decode_tiles(const type_info *type, const void *stored, size_t count, float *out) {
    code_tile tile;
    for (size_t done = 0, n; (n = MIN_OF(count - done, TILE_VALUES)) > 0; done += n) {
        unpacker_of(type)(&tile, at_value(type, stored, done), n / type->block_values);
        decode_codes(&tile, out + done);
    }
}

void decode_floats(const type_info *type, const void *stored, size_t count, float *out) {
    if (type->number == NUMBER_QUANTIZED)
        decode_tiles(type, stored, count, out);
    else if (type_is_wide(type))
        decode_narrowed(type, stored, count, out);
    else
        converter_of(type)(out, stored, count);
}

static void decode_widened(const type_info *type, const void *stored, size_t count, double *out) {
    float batch[BATCH_VALUES];
    for (size_t done = 0, n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        decode_floats(type, at_value(type, stored, done), n, batch);
        widener_of(TYPE_F32)(out + done, batch, n);
    }
}

void decode_doubles(const type_info *type, const void *stored, size_t count, double *out) {
    if (widener_of(type->id))
        widener_of(type->id)(out, stored, count);
    else
        decode_widened(type, stored, count, out);
}

/* Without its low bits the integer fits a double, and so lies an exact distance from the rounded one. */
static double rest_of_integer(type_id id, uint64_t bits, double rounded) {
    uint64_t low = bits % 2048, high = bits - low;
    return (id == TYPE_I64 ? (double)(int64_t)high : (double)high) - rounded + (double)low;
}

void decode_exact(const type_info *type, const void *stored, size_t count, exact_value *out) {
    double batch[BATCH_VALUES];
    bool has_rests = type_is_long_integer(type);
    for (size_t done = 0, n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        const char *at = at_value(type, stored, done);
        decode_doubles(type, at, n, batch);
        for (size_t i = 0; i < n; i++)
            out[done + i] = (exact_value){
                batch[i], has_rests ? rest_of_integer(type->id, load_le64(at + 8 * i), batch[i]) : 0};
    }
}

static void measure_tiles(moments *m, const type_info *type, const void *stored, size_t count) {
    code_tile tile;
    for (size_t done = 0, n; (n = MIN_OF(count - done, TILE_VALUES)) > 0; done += n) {
        unpacker_of(type)(&tile, at_value(type, stored, done), n / type->block_values);
        measure_codes(m, &tile);
    }
}

static void measure_in_place(moments *m, reduce_fn *reduce, const type_info *type, const void *stored,
                             size_t count) {
    for (size_t done = 0, n; (n = MIN_OF(count - done, TILE_VALUES)) > 0; done += n)
        reduce(m, at_value(type, stored, done), n);
}

static void measure_converted(moments *m, const type_info *type, const void *stored, size_t count) {
    _Alignas(64) union {
        float floats[BATCH_VALUES];
        double doubles[BATCH_VALUES];
    } batch;
    for (size_t done = 0, n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        if (type_is_wide(type)) {
            widener_of(type->id)(batch.doubles, at_value(type, stored, done), n);
            ISA_CHOOSE(reduce_f64)(m, batch.doubles, n);
        } else {
            converter_of(type)(batch.floats, at_value(type, stored, done), n);
            measure_floats(m, batch.floats, n);
        }
    }
}

void measure_stored(moments *m, const type_info *type, const void *stored, size_t count) {
    switch (type->id) {
    case TYPE_F64: measure_in_place(m, ISA_CHOOSE(reduce_f64), type, stored, count); break;
    case TYPE_F32: measure_in_place(m, ISA_CHOOSE(reduce_f32), type, stored, count); break;
    case TYPE_F16: measure_in_place(m, ISA_CHOOSE(reduce_f16), type, stored, count); break;
    case TYPE_BF16: measure_in_place(m, ISA_CHOOSE(reduce_bf16), type, stored, count); break;
    default: (type->number == NUMBER_QUANTIZED ? measure_tiles : measure_converted)(m, type, stored, count);
    }
}

void measure_floats(moments *m, const float *values, size_t count) {
    measure_stored(m, &type_table[TYPE_F32], values, count);
}

void decode_codes(const code_tile *tile, float *out) {
    ISA_CHOOSE(expand_codes)(out, tile, 0, tile->count);
}

void measure_codes(moments *m, const code_tile *tile) {
    ISA_CHOOSE(reduce_codes)(m, tile);
}
