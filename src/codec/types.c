#include "codec/types.h"

#include "base/checked.h"

/* A row is: name, number in GGUF, values in a block, bytes in a block. */
#define STANDARD(name, gguf_id, values, bytes, number)                                                       \
    [TYPE_##name] = {#name, TYPE_##name, gguf_id, values, bytes, 0, number, ORIGIN_STANDARD}
#define FLOAT(...) STANDARD(__VA_ARGS__, NUMBER_FLOAT)
#define INTEGER(...) STANDARD(__VA_ARGS__, NUMBER_INTEGER)
#define QUANTIZED(...) STANDARD(__VA_ARGS__, NUMBER_QUANTIZED)

const type_info type_table[TYPE_COUNT] = {
    FLOAT(BF16, 30, 1, 2),
    FLOAT(F32, 0, 1, 4),
    FLOAT(F16, 1, 1, 2),
    FLOAT(F64, 28, 1, 8),
    FLOAT(C64, NOT_IN_GGUF, 1, 8),
    FLOAT(F8_E4M3, NOT_IN_GGUF, 1, 1),
    FLOAT(F8_E5M2, NOT_IN_GGUF, 1, 1),
    FLOAT(F8_E4M3FNUZ, NOT_IN_GGUF, 1, 1),
    FLOAT(F8_E5M2FNUZ, NOT_IN_GGUF, 1, 1),
    FLOAT(F8_E8M0, NOT_IN_GGUF, 1, 1),
    FLOAT(F6_E2M3, NOT_IN_GGUF, 4, 3),
    FLOAT(F6_E3M2, NOT_IN_GGUF, 4, 3),
    FLOAT(F4, NOT_IN_GGUF, 2, 1),
    INTEGER(BOOL, NOT_IN_GGUF, 1, 1),
    INTEGER(U8, NOT_IN_GGUF, 1, 1),
    INTEGER(I8, 24, 1, 1),
    INTEGER(U16, NOT_IN_GGUF, 1, 2),
    INTEGER(I16, 25, 1, 2),
    INTEGER(U32, NOT_IN_GGUF, 1, 4),
    INTEGER(I32, 26, 1, 4),
    INTEGER(U64, NOT_IN_GGUF, 1, 8),
    INTEGER(I64, 27, 1, 8),
    QUANTIZED(Q4_0, 2, 32, 18),
    QUANTIZED(Q4_1, 3, 32, 20),
    QUANTIZED(Q5_0, 6, 32, 22),
    QUANTIZED(Q5_1, 7, 32, 24),
    QUANTIZED(Q8_0, 8, 32, 34),
    QUANTIZED(Q8_1, 9, 32, 36),
    QUANTIZED(Q1_0, 41, 128, 18),
    QUANTIZED(Q2_0, 42, 64, 18),
    QUANTIZED(Q2_K, 10, 256, 84),
    QUANTIZED(Q3_K, 11, 256, 110),
    QUANTIZED(Q4_K, 12, 256, 144),
    QUANTIZED(Q5_K, 13, 256, 176),
    QUANTIZED(Q6_K, 14, 256, 210),
    QUANTIZED(Q8_K, 15, 256, 292),
    QUANTIZED(IQ1_S, 19, 256, 50),
    QUANTIZED(IQ1_M, 29, 256, 56),
    QUANTIZED(IQ2_XXS, 16, 256, 66),
    QUANTIZED(IQ2_XS, 17, 256, 74),
    QUANTIZED(IQ2_S, 22, 256, 82),
    QUANTIZED(IQ3_XXS, 18, 256, 98),
    QUANTIZED(IQ3_S, 21, 256, 110),
    QUANTIZED(IQ4_NL, 20, 32, 18),
    QUANTIZED(IQ4_XS, 23, 256, 136),
    QUANTIZED(TQ1_0, 34, 256, 54),
    QUANTIZED(TQ2_0, 35, 256, 66),
    QUANTIZED(MXFP4, 39, 32, 17),
    QUANTIZED(NVFP4, 40, 64, 36),
};

#define REMOVED(name, gguf_id, values, bytes)                                                                \
    { #name, TYPE_FOREIGN, gguf_id, values, bytes, 0, NUMBER_QUANTIZED, ORIGIN_REMOVED }
#define IK_LLAMA(name, gguf_id, values, bytes, row_bytes)                                                    \
    { #name, TYPE_FOREIGN, gguf_id, values, bytes, row_bytes, NUMBER_QUANTIZED, ORIGIN_IK_LLAMA }

/* Ollama and bitnet.cpp gave some removed numbers other meanings, so those rows claim no size. */
static const type_info foreign_types[] = {
    REMOVED(Q4_2, 4, 1, 0),
    REMOVED(Q4_3, 5, 1, 0),
    REMOVED(Q4_0_4_4, 31, 32, 18),
    REMOVED(Q4_0_4_8, 32, 32, 18),
    REMOVED(Q4_0_8_8, 33, 32, 18),
    REMOVED(IQ4_NL_4_4, 36, 1, 0),
    REMOVED(IQ4_NL_4_8, 37, 1, 0),
    REMOVED(IQ4_NL_8_8, 38, 1, 0),
    IK_LLAMA(Q6_0, 133, 32, 26, 0),
    IK_LLAMA(IQ1_BN, 134, 64, 13, 2),
    IK_LLAMA(IQ2_BN, 135, 64, 16, 4),
    IK_LLAMA(IQ2_K, 137, 256, 76, 0),
    IK_LLAMA(IQ3_K, 138, 256, 110, 0),
    IK_LLAMA(IQ4_K, 139, 256, 144, 0),
    IK_LLAMA(IQ5_K, 140, 256, 176, 0),
    IK_LLAMA(IQ6_K, 141, 256, 212, 0),
    IK_LLAMA(IQ4_KS, 144, 256, 136, 4),
    IK_LLAMA(IQ2_KS, 145, 256, 70, 2),
    IK_LLAMA(IQ4_KSS, 146, 256, 128, 4),
    IK_LLAMA(Q8_KV, 151, 32, 32, 8),
    IK_LLAMA(IQ5_KS, 152, 256, 168, 4),
    IK_LLAMA(IQ2_KT, 153, 256, 68, 4),
    IK_LLAMA(IQ3_KT, 154, 256, 100, 4),
    IK_LLAMA(IQ4_KT, 155, 256, 128, 4),
    IK_LLAMA(IQ3_KS, 156, 256, 102, 2),
    IK_LLAMA(IQ2_KL, 157, 256, 86, 2),
    IK_LLAMA(IQ1_KT, 158, 256, 56, 4),
    IK_LLAMA(Q4_0_R8, 202, 32, 18, 0),
    IK_LLAMA(Q5_0_R4, 206, 32, 22, 0),
    IK_LLAMA(Q8_0_R8, 208, 32, 34, 0),
    IK_LLAMA(Q2_K_R4, 210, 256, 84, 0),
    IK_LLAMA(Q3_K_R4, 211, 256, 110, 0),
    IK_LLAMA(Q4_K_R4, 212, 256, 144, 0),
    IK_LLAMA(Q5_K_R4, 213, 256, 176, 0),
    IK_LLAMA(Q6_K_R4, 214, 256, 210, 0),
    IK_LLAMA(IQ2_XXS_R4, 216, 256, 66, 0),
    IK_LLAMA(IQ2_XS_R4, 217, 256, 74, 0),
    IK_LLAMA(IQ3_XXS_R4, 218, 256, 98, 0),
    IK_LLAMA(IQ1_S_R4, 219, 32, 6, 2),
    IK_LLAMA(IQ4_NL_R4, 220, 32, 18, 0),
    IK_LLAMA(IQ3_S_R4, 221, 256, 110, 0),
    IK_LLAMA(IQ2_S_R4, 222, 256, 82, 0),
    IK_LLAMA(IQ4_XS_R8, 223, 256, 136, 0),
    IK_LLAMA(IQ1_M_R4, 229, 32, 7, 2),
    IK_LLAMA(BF16_R16, 230, 1, 2, 0),
    IK_LLAMA(Q6_0_R4, 233, 32, 26, 0),
    IK_LLAMA(IQ2_BN_R4, 335, 64, 16, 4),
    IK_LLAMA(IQ2_K_R4, 337, 256, 76, 0),
    IK_LLAMA(IQ3_K_R4, 338, 256, 110, 0),
    IK_LLAMA(IQ4_K_R4, 339, 256, 144, 0),
    IK_LLAMA(IQ5_K_R4, 340, 256, 176, 0),
    IK_LLAMA(IQ4_KS_R4, 344, 256, 136, 4),
    IK_LLAMA(IQ5_KS_R4, 352, 256, 168, 4),
    IK_LLAMA(MXFP4_R8, 353, 32, 17, 0),
    IK_LLAMA(Q8_KV_R8, 398, 32, 32, 4),
    IK_LLAMA(Q8_K_R8, 399, 256, 258, 0),
};

const type_info *type_by_name(str name) {
    if (name.size >= sizeof type_table->name)
        return NULL;
    for (const type_info *type = type_table; type < type_table + TYPE_COUNT; type++)
        if (type->name[name.size] == '\0' && str_is(name, type->name))
            return type;
    return NULL;
}

static const type_info *find_gguf_id(const type_info *table, size_t count, uint32_t gguf_id) {
    for (size_t i = 0; i < count && gguf_id != NOT_IN_GGUF; i++)
        if (table[i].gguf_id == gguf_id)
            return &table[i];
    return NULL;
}

const type_info *type_by_gguf_id(uint32_t gguf_id) {
    const type_info *type = find_gguf_id(type_table, TYPE_COUNT, gguf_id);
    return type ? type : find_gguf_id(foreign_types, COUNT_OF(foreign_types), gguf_id);
}

const type_info *type_unknown(arena *a, str name, uint32_t gguf_id) {
    type_info *type = NEW(a, type_info);
    *type = (type_info){.id = TYPE_FOREIGN,
                        .gguf_id = gguf_id,
                        .block_values = 1,
                        .number = NUMBER_QUANTIZED,
                        .origin = ORIGIN_UNKNOWN};
    memcpy(type->name, name.data, MIN_OF(name.size, sizeof type->name - 1));
    return type;
}

uint64_t type_bytes(const type_info *type, shape s) {
    uint64_t elements = shape_elements(s);
    if (type->block_values == 1 && type->block_bytes > 0)
        return count_mul(elements, type->block_bytes);
    if (type->block_bytes == 0 || elements == UNKNOWN_COUNT || elements % type->block_values != 0)
        return UNKNOWN_COUNT;
    uint64_t rows = s.rank > 0 ? shape_elements((shape){s.dims, s.rank - 1}) : 1;
    return count_add(count_mul(elements / type->block_values, type->block_bytes),
                     count_mul(rows, type->row_bytes));
}

const char *file_type_name(uint64_t file_type) {
    enum { GUESSED = 1024 };
    static const char names[][16] = {
        [0] = "F32",       [1] = "F16",     [2] = "Q4_0",    [3] = "Q4_1",       [4] = "Q4_1_SOME_F16",
        [5] = "Q4_2",      [6] = "Q4_3",    [7] = "Q8_0",    [8] = "Q5_0",       [9] = "Q5_1",
        [10] = "Q2_K",     [11] = "Q3_K_S", [12] = "Q3_K_M", [13] = "Q3_K_L",    [14] = "Q4_K_S",
        [15] = "Q4_K_M",   [16] = "Q5_K_S", [17] = "Q5_K_M", [18] = "Q6_K",      [19] = "IQ2_XXS",
        [20] = "IQ2_XS",   [21] = "Q2_K_S", [22] = "IQ3_XS", [23] = "IQ3_XXS",   [24] = "IQ1_S",
        [25] = "IQ4_NL",   [26] = "IQ3_S",  [27] = "IQ3_M",  [28] = "IQ2_S",     [29] = "IQ2_M",
        [30] = "IQ4_XS",   [31] = "IQ1_M",  [32] = "BF16",   [33] = "Q4_0_4_4",  [34] = "Q4_0_4_8",
        [35] = "Q4_0_8_8", [36] = "TQ1_0",  [37] = "TQ2_0",  [38] = "MXFP4_MOE", [39] = "NVFP4",
        [40] = "Q1_0",     [41] = "Q2_0",
    };
    file_type &= ~(uint64_t)GUESSED;
    return file_type < COUNT_OF(names) ? names[file_type] : NULL;
}
