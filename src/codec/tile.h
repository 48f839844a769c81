/* Most quantized values are scale x code + offset, with a small integer code and one scale to a group. A
 * decoder only unpacks those into a tile, which fits the fastest cache. From there the values can be had, or
 * be measured on the bytes, without ever forming them. */
#ifndef ASSAY_CODEC_TILE_H
#define ASSAY_CODEC_TILE_H

#include "base/common.h"

#define TILE_VALUES 16384
#define TILE_GROUPS (TILE_VALUES / 16)
#define TILE_SLACK 64 /* so that a vector may be stored at the last item */

/* Twice the value of each FP4 (E2M1) code, so that they can be a tile's codes, under half the scale. */
static const int8_t fp4_doubled[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

typedef enum {
    TILE_SCALED,  /* scale x code */
    TILE_OFFSETS, /* scale x code + shift, and no code is negative */
    TILE_ZEROS    /* scale x (code - shift), and a shift is itself a code */
} tile_kind;

/* Keep it on the stack, and uninitialized: an arena would not align it. */
typedef struct {
    size_t count; /* of codes: whole groups */
    size_t group; /* 16 or 32. For a larger group, repeat its scale */
    tile_kind kind;
    _Alignas(64) int8_t codes[TILE_VALUES + TILE_SLACK];
    float scales[TILE_GROUPS + TILE_SLACK];
    float shifts[TILE_GROUPS + TILE_SLACK];
} code_tile;

#endif
