/* Holds each build of the kernels for packed weights to the definitions, one value at a time. Whole weights
 * are compared with their quantizers' in tests/cli/test_packed_values.py.
 *
 * tools/test-neon.sh cross-compiles this file, so it can't use cmocka. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/values.h"
#include "packing/kernels.h"

enum { COUNT = 1000, ROOM = COUNT + 128 }; /* COUNT is no multiple of a vector */

static uint8_t stored[8 * ROOM];
static int8_t codes[ROOM];
static float scales[ROOM], shifts[ROOM], values[ROOM];
static int failures;

/* `holds` may use i. */
#define EXPECT_EACH(holds)                                                                                   \
    for (size_t i = 0; i < COUNT; i++)                                                                       \
        if (!(holds) && failures++ < 20)                                                                     \
    fprintf(stderr, "line %d on %s: wrong at %zu\n", __LINE__, isa_name(isa_current()), i)

static void fill_inputs(void) {
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof stored; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        stored[i] = (uint8_t)(state >> 40);
    }
    for (size_t i = 0; i < ROOM; i++) {
        scales[i] = (float)(stored[i] - 100) / 777;
        shifts[i] = (float)(stored[ROOM + i] % 16);
    }
}

static int field_at(const uint8_t *bytes, size_t first_bit, unsigned bits) {
    return (bytes[first_bit / 8] | bytes[first_bit / 8 + 1] << 8) >> first_bit % 8 & ((1 << bits) - 1);
}

static void bits_unpack_in_their_order(const code_kernels *k) {
    static const int8_t table[16] = {5, -3, 9, 0, 1, 77, -128, 127, 2, 3, 4, 6, 7, 8, 10, 11};
    static const size_t awq_places[8] = {0, 4, 1, 5, 2, 6, 3, 7};
    for (unsigned bits = 1; bits <= 8; bits++) {
        k->stream(codes, stored, COUNT, bits, -(1 << (bits - 1)), false);
        EXPECT_EACH(codes[i] == field_at(stored, i * bits, bits) - (1 << (bits - 1)));
        k->stream(codes, stored, COUNT, bits, 1, true);
        EXPECT_EACH((uint8_t)codes[i] == (field_at(stored, i * bits, bits) + 1) % (1 << bits));
    }
    for (size_t high = 0; high < 2; high++) {
        k->nibbles(codes, stored, COUNT, high, table);
        EXPECT_EACH(codes[i] == table[field_at(stored, 4 * (i ^ high), 4)]);
        k->nibble_of_each(codes, stored, COUNT, high, table);
        EXPECT_EACH(codes[i] == table[field_at(stored, 8 * i + 4 * high, 4)]);
    }
    k->awq_nibbles(codes, stored, COUNT, NULL);
    EXPECT_EACH(codes[i] == field_at(stored, i / 8 * 32 + 4 * awq_places[i % 8], 4));
}

static void rows_scale_by_groups_of_any_size(const value_kernels *k) {
    static const size_t groups[] = {1, 5, 16, 32, 64, 128, 300, 5000};
    for (const size_t *size = groups; size < groups + COUNT_OF(groups); size++) {
        size_t group = *size, before = group / 3;
        row_run run = {stored, NUMBERS_I8, shifts, COUNT, group, group - before, scales, shifts, shifts};
        k->row(values, &run);
        EXPECT_EACH(values[i] ==
                    ((int8_t)stored[i] - shifts[(before + i) / group]) * scales[(before + i) / group]);
        run.form = NUMBERS_U8;
        k->row(values, &run);
        EXPECT_EACH(fabsf(values[i] -
                          (stored[i] * scales[(before + i) / group] + shifts[(before + i) / group])) < 1e-5f);
        run.form = NUMBERS_IN_TABLE;
        k->row(values, &run);
        EXPECT_EACH(values[i] == shifts[stored[i] % 16] * scales[(before + i) / group]);
        k->repeat(values, scales, group - before, group, COUNT);
        EXPECT_EACH(values[i] == scales[(before + i) / group]);
    }
}

static void fp8_widens_as_its_type_does(const code_kernels *unpack, const value_kernels *k) {
    uint16_t halves[ROOM];
    float wanted[COUNT];
    decode_floats(&type_table[TYPE_F8_E4M3], stored, COUNT, wanted);
    unpack->e4m3(halves, stored, COUNT);
    k->row(values, &(row_run){halves, NUMBERS_E4M3, NULL, COUNT, COUNT, COUNT, (const float[]){1, 1}});
    EXPECT_EACH(isnan(wanted[i]) ? isnan(values[i]) : values[i] == wanted[i]);
}

static int straddling_field(size_t word) {
    return stored[4 * word + 3] >> 6 | (stored[4 * (ROOM + word)] & 1) << 2;
}

static void columns_take_a_field_of_each_word(const value_kernels *k) {
    const char *words = (const char *)stored;
    column_run run = {NULL, {words, words + 4 * ROOM, 30, 3}, COUNT, (const int8_t *)stored, scales};
    k->column(values, &run);
    EXPECT_EACH(values[i] == (float)(straddling_field(i) - stored[i]) * scales[i]);
    k->field(values, &(word_field){words, NULL, 12, 4}, COUNT, -8);
    EXPECT_EACH(values[i] == (float)(field_at(stored, 32 * i + 12, 4) - 8));
}

static void reordered_inputs_take_the_scales_of_their_groups(const value_kernels *k) {
    uint32_t indexes[ROOM];
    for (uint32_t size = 1; size < 700; size += 31) {
        for (size_t i = 0; i < ROOM; i++)
            indexes[i] = (uint32_t)(stored[i] * i) % size;
        k->row(values,
               &(row_run){stored, NUMBERS_I8, NULL, COUNT, 1, 1, scales, shifts, NULL, indexes, size});
        EXPECT_EACH(values[i] == ((int8_t)stored[i] - shifts[indexes[i]]) * scales[indexes[i]]);
    }
}

static void sums_go_on_from_batch_to_batch(const sum_kernels *k) {
    _Alignas(64) char room[RUNNING_SUMS_BYTES];
    running_sums *sums = (void *)room;
    moments got = {0}, wanted = {0};
    k->begin(sums);
    k->add(sums, scales, 64);
    k->add(sums, scales + 64, 960);
    measure_floats(&wanted, scales, 1024);
    failures += !k->end(sums, &got) || got.zeros != wanted.zeros || got.min != wanted.min ||
                got.max != wanted.max || fabs(moments_l2(&got) / moments_l2(&wanted) - 1) > 1e-6 ||
                fabs(got.sum_abs / wanted.sum_abs - 1) > 1e-6;
}

int main(void) {
    fill_inputs();
    for (isa set = ISA_BASELINE; isa_use(set); set++) {
        const value_kernels *k = ISA_CHOOSE(packed_values);
        bits_unpack_in_their_order(ISA_CHOOSE(packed_codes));
        rows_scale_by_groups_of_any_size(k);
        fp8_widens_as_its_type_does(ISA_CHOOSE(packed_codes), k);
        columns_take_a_field_of_each_word(k);
        reordered_inputs_take_the_scales_of_their_groups(k);
        sums_go_on_from_batch_to_batch(ISA_CHOOSE(packed_sums));
        printf("%s ", isa_name(set));
    }
    printf("compared, with %d failures\n", failures);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
