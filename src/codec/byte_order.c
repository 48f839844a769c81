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

static void reverse(uint8_t *bytes, size_t width) {
    for (size_t i = 0; i < width / 2; i++) {
        uint8_t kept = bytes[i];
        bytes[i] = bytes[width - 1 - i];
        bytes[width - 1 - i] = kept;
    }
}

void swap_blocks(const type_info *type, void *stored, size_t size) {
    const field *fields = block_fields[type->id];
    bool one_number = type->block_values == 1 && fields[0].width == 0;
    for (uint8_t *block = stored, *end = block + size; block < end; block += type->block_bytes) {
        if (one_number)
            reverse(block, type->block_bytes);
        for (size_t i = 0; i < COUNT_OF(*block_fields) && fields[i].width > 0; i++)
            reverse(block + fields[i].offset, fields[i].width);
    }
}
