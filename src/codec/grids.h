/* The codebooks of ggml's IQ types. An entry is 4 or 8 signed bytes, the first of them lowest. */
#ifndef ASSAY_CODEC_GRIDS_H
#define ASSAY_CODEC_GRIDS_H

#include <stdint.h>

extern const uint64_t iq1_s_grid[2048], iq2_xxs_grid[256], iq2_xs_grid[512], iq2_s_grid[1024];
extern const uint32_t iq3_xxs_grid[256], iq3_s_grid[512];

#endif
