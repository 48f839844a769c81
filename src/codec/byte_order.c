#include "codec/byte_order.h"

typedef struct {
    uint8_t offset, width;
} field;

static const field block_fields[TYPE_COUNT][3] = {
    [TYPE_C64] = {{0, 4}, {4, 4}},
    [TYPE_Q4_0] = {{0, 2}},
    [TYPE_Q4_1] = {{0, 2}, {2, 2}},
    [TYPE_Q5_0] = {{0, 2}, {2, 4}},
    [TYPE_Q5_1] = {{0, 2}, {2, 2}, {4, 4}},
    [TYPE_Q8_0] = {{0, 2}},
    [TYPE_Q8_1] = {{0, 2}},
    [TYPE_Q1_0] = {{0, 2}},
    [TYPE_Q2_0] = {{0, 2}},
    [TYPE_Q2_K] = {{80, 2}, {82, 2}},
    [TYPE_Q3_K] = {{108, 2}},
    [TYPE_Q4_K] = {{0, 2}, {2, 2}},
    [TYPE_Q5_K] = {{0, 2}, {2, 2}},
    [TYPE_Q6_K] = {{208, 2}},
    [TYPE_Q8_K] = {{0, 4}},
    [TYPE_IQ4_NL] = {{0, 2}},
    [TYPE_IQ4_XS] = {{0, 2}, {2, 2}},
    [TYPE_TQ1_0] = {{52, 2}},
    [TYPE_TQ2_0] = {{64, 2}},
};

bool type_is_swappable(const type_info *type) {
    return type->id < TYPE_IQ1_S || type->id > TYPE_IQ3_S;
}

#define REVERSER(bits)                                                                                       \
    static void reverse_##bits(char *at, size_t count, size_t stride) {                                      \
        for (uint##bits##_t number; count > 0; count--, at += stride) {                                      \
            memcpy(&number, at, sizeof number);                                                              \
            number = __builtin_bswap##bits(number);                                                          \
            memcpy(at, &number, sizeof number);                                                              \
        }                                                                                                    \
    }

REVERSER(16)
REVERSER(32)
REVERSER(64)

static void reverse_field(const type_info *type, field f, char *stored, size_t size) {
    if (f.width > 1 && size > 0)
        (f.width == 2   ? reverse_16
         : f.width == 4 ? reverse_32
                        : reverse_64)(stored + f.offset, size / type->block_bytes, type->block_bytes);
}

void swap_blocks(const type_info *type, void *stored, size_t size) {
    const field *fields = block_fields[type->id];
    if (type->block_values == 1 && fields[0].width == 0)
        reverse_field(type, (field){0, (uint8_t)type->block_bytes}, stored, size);
    for (size_t i = 0; i < COUNT_OF(*block_fields); i++)
        reverse_field(type, fields[i], stored, size);
}
