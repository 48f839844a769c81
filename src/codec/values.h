/* Stored bytes to values, and values to moments, on the best instruction set at hand. Bytes may be at any
 * address. Every `measure_` function adds to `m`. */
#ifndef ASSAY_CODEC_VALUES_H
#define ASSAY_CODEC_VALUES_H

#include "codec/moments.h"
#include "codec/tile.h"
#include "codec/types.h"

/* Why its values can't be had as real numbers; NULL if they can. */
const char *type_undecodable(const type_info *type);

/* Whether a float can't hold every value: F64, and integers of 32 and 64 bits. */
bool type_is_wide(const type_info *type);

/* Whether a double can't either. */
bool type_is_long_integer(const type_info *type);

/* Any value of any type, as the sum of the nearest double and what that lacks of a 64-bit integer. */
typedef struct {
    double rounded, rest;
} exact_value;

/* `count` is of values, in whole blocks of a type that can be decoded, in little-endian order. */
void decode_floats(const type_info *type, const void *stored, size_t count, float *out);
void decode_doubles(const type_info *type, const void *stored, size_t count, double *out);
void decode_exact(const type_info *type, const void *stored, size_t count, exact_value *out);
void measure_stored(moments *m, const type_info *type, const void *stored, size_t count);

void measure_floats(moments *m, const float *values, size_t count);

/* The product is rounded to a float before the offset is added. */
void decode_codes(const code_tile *tile, float *out);
void measure_codes(moments *m, const code_tile *tile);

#endif
