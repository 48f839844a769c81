/* What the files in kernels/ give to values.c, and to each other. */
#ifndef ASSAY_CODEC_KERNELS_H
#define ASSAY_CODEC_KERNELS_H

#include "codec/isa.h"
#include "codec/values.h"

/* A type has one of these two, or neither. */
typedef void convert_fn(float *out, const void *stored, size_t count);
typedef void unpack_fn(code_tile *tile, const void *stored, size_t blocks);

/* For F32 and the wide types. */
typedef void widen_fn(double *out, const void *stored, size_t count);

typedef widen_fn *const widener_table[TYPE_COUNT];
typedef convert_fn *const converter_table[TYPE_COUNT];
typedef unpack_fn *const unpacker_table[TYPE_COUNT];

ISA_DECLARE(extern widener_table, plain_wideners);
ISA_DECLARE(extern converter_table, plain_converters);
ISA_DECLARE(extern unpacker_table, block_unpackers);
ISA_DECLARE(extern unpacker_table, superblock_unpackers);
ISA_DECLARE(extern unpacker_table, codebook_unpackers);

/* Each takes up to TILE_VALUES values. */
typedef void reduce_fn(moments *m, const void *values, size_t count);
ISA_DECLARE(reduce_fn, reduce_f64);
ISA_DECLARE(reduce_fn, reduce_f32);
ISA_DECLARE(reduce_fn, reduce_f16);
ISA_DECLARE(reduce_fn, reduce_bf16);

typedef void reduce_codes_fn(moments *m, const code_tile *tile);
ISA_DECLARE(reduce_codes_fn, reduce_codes);

/* `count` values from `first` on, both in whole groups. */
typedef void expand_codes_fn(float *out, const code_tile *tile, size_t first, size_t count);
ISA_DECLARE(expand_codes_fn, expand_codes);

/* How many values to hold as floats or doubles at a time, on the stack. */
#define BATCH_VALUES 2048

#endif
