/* The element types of every format. A type with no decoder is still listed and sized. */
#ifndef ASSAY_CODEC_TYPES_H
#define ASSAY_CODEC_TYPES_H

#include "base/shape.h"

/* clang-format off */
typedef enum {
    TYPE_BF16, TYPE_F32, TYPE_F16, TYPE_F64, TYPE_C64,
    TYPE_F8_E4M3, TYPE_F8_E5M2, TYPE_F8_E4M3FNUZ, TYPE_F8_E5M2FNUZ, TYPE_F8_E8M0,
    TYPE_F6_E2M3, TYPE_F6_E3M2, TYPE_F4,
    TYPE_BOOL, TYPE_U8, TYPE_I8, TYPE_U16, TYPE_I16, TYPE_U32, TYPE_I32, TYPE_U64, TYPE_I64,

    TYPE_Q4_0, TYPE_Q4_1, TYPE_Q5_0, TYPE_Q5_1, TYPE_Q8_0, TYPE_Q8_1, TYPE_Q1_0, TYPE_Q2_0,
    TYPE_Q2_K, TYPE_Q3_K, TYPE_Q4_K, TYPE_Q5_K, TYPE_Q6_K, TYPE_Q8_K,
    TYPE_IQ1_S, TYPE_IQ1_M, TYPE_IQ2_XXS, TYPE_IQ2_XS, TYPE_IQ2_S, TYPE_IQ3_XXS, TYPE_IQ3_S,
    TYPE_IQ4_NL, TYPE_IQ4_XS, TYPE_TQ1_0, TYPE_TQ2_0, TYPE_MXFP4, TYPE_NVFP4,

    TYPE_COUNT,
    TYPE_FOREIGN = TYPE_COUNT /* removed from ggml, from a fork, or never heard of */
} type_id;
/* clang-format on */

typedef enum { NUMBER_FLOAT, NUMBER_INTEGER, NUMBER_QUANTIZED } number_kind;
typedef enum { ORIGIN_STANDARD, ORIGIN_REMOVED, ORIGIN_IK_LLAMA, ORIGIN_UNKNOWN } type_origin;

#define NOT_IN_GGUF UINT32_MAX

typedef struct {
    char name[16];
    type_id id;
    uint32_t gguf_id;
    uint16_t block_values;
    uint16_t block_bytes; /* 0 if the size is unknown */
    uint8_t row_bytes;    /* a scale at the start of each row, in some of ik_llama.cpp's types */
    number_kind number;
    type_origin origin;
} type_info;

extern const type_info type_table[TYPE_COUNT];

/* NULL for a name or number that no table has. */
const type_info *type_by_name(str name);
const type_info *type_by_gguf_id(uint32_t gguf_id);

/* A stand-in for such a type, so that its tensor can still be listed. */
const type_info *type_unknown(arena *a, str name, uint32_t gguf_id);

/* The bytes of a tensor. UNKNOWN_COUNT if the type has no known size, the elements don't fill whole blocks,
 * or the product overflows. */
uint64_t type_bytes(const type_info *type, shape s);

/* The name of a quantization recipe, from GGUF's general.file_type; NULL if unknown. */
const char *file_type_name(uint64_t file_type);

#endif
