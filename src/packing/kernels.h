/* The inner loops of decoding, which every scheme shares. Stored bits become numbers, one to a byte or two,
 * and then meet their scales. All of these read and write up to a vector past the end of each array. */
#ifndef ASSAY_PACKING_KERNELS_H
#define ASSAY_PACKING_KERNELS_H

#include "codec/isa.h"
#include "codec/moments.h"

/* Each gives `count` codes in their natural order. Where there is a `table`, a nibble becomes its entry. */
typedef struct {
    void (*nibbles)(int8_t *out, const void *stored, size_t count, bool high_first, const int8_t table[16]);
    void (*awq_nibbles)(int8_t *out, const void *stored, size_t count,
                        const int8_t *zeros); /* less any zeros */
    void (*nibble_of_each)(int8_t *out, const void *stored, size_t count, bool high, const int8_t table[16]);

    /* A little-endian stream of fields, each plus `bias`: if it `wraps`, modulo 2^bits. */
    void (*stream)(int8_t *out, const void *stored, size_t count, unsigned bits, int bias, bool wraps);

    /* As halves of 1/256 the value. */
    void (*e4m3)(uint16_t *out, const void *stored, size_t count);
} code_kernels;

typedef enum { NUMBERS_I8, NUMBERS_U8, NUMBERS_IN_TABLE, NUMBERS_E4M3, NUMBERS_F32 } number_form;

/* Consecutive inputs of one output: (number - zero) x scale + offset, with those three for each group. */
typedef struct {
    const void *numbers;
    number_form form;
    const float *table; /* of 16 */
    size_t count;
    size_t group, first_group; /* the run may begin inside one, and so have less of it */
    const float *scales;
    const float *zeros;   /* only with NUMBERS_I8, and may be NULL */
    const float *offsets; /* with NUMBERS_U8, and only then */

    /* Where inputs were reordered, the group of each, out of `group_count`, and so on for a vector more.
     * Otherwise NULL. */
    const uint32_t *groups;
    size_t group_count;
} row_run;

/* A field at the same place in each of many 32-bit words. It may go on in the words of `more`. */
typedef struct {
    const char *words, *more;
    unsigned shift, bits;
} word_field;

/* One input of consecutive outputs: (code - zero) x scale, with a zero and a scale for each. */
typedef struct {
    const int8_t *codes; /* already less their zeros. NULL if they are in `field` */
    word_field field;
    size_t count;
    const int8_t *zeros; /* unsigned, as the codes are */
    const void *scales;
    bool half_scales; /* else floats */
} column_run;

typedef struct {
    void (*row)(float *out, const row_run *run);
    void (*column)(float *out, const column_run *run);
    void (*field)(float *out, const word_field *field, size_t count, int bias);
    void (*multiply)(float *values, size_t count, float factor, float divisor);

    /* Each of `values` so many times over, the first of them `first_times`, until there are `count`. */
    void (*repeat)(float *out, const float *values, size_t first_times, size_t times, size_t count);
} value_kernels;

typedef struct running_sums running_sums;
#define RUNNING_SUMS_BYTES 512 /* aligned for any vector */

typedef struct {
    void (*begin)(running_sums *sums);
    void (*add)(running_sums *sums, const float *values, size_t count); /* a multiple of 64 */
    bool (*end)(const running_sums *sums, moments *m); /* false, and adds nothing, if they can't be trusted */
} sum_kernels;

ISA_DECLARE(extern const sum_kernels, packed_sums);
ISA_DECLARE(extern const code_kernels, packed_codes);
ISA_DECLARE(extern const value_kernels, packed_values);

#endif
