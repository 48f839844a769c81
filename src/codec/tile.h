/* Most quantized values are scale x code + offset, with a small integer code and one scale to a group. A
 * decoder only unpacks those into a tile, which fits the fastest cache. From there the values can be had, or
 * be measured on the bytes, without ever forming them. */
#ifndef ASSAY_CODEC_TILE_H
#define ASSAY_CODEC_TILE_H

#include "base/common.h"

#define TILE_VALUES 16384
#define TILE_GROUPS (TILE_VALUES / 16)
#define TILE_SLACK 64 /* so that a vector may be stored at the last item */

/* Keep it on the stack, and uninitialized: an arena would not align it. */
typedef struct {
    size_t count;     /* of codes: whole groups */
    size_t group;     /* 16 or 32. For a larger group, repeat its scale */
    bool has_offsets; /* then no code may be negative */
    _Alignas(64) int8_t codes[TILE_VALUES + TILE_SLACK];
    float scales[TILE_GROUPS + TILE_SLACK];
    float offsets[TILE_GROUPS + TILE_SLACK];
} code_tile;

#endif
