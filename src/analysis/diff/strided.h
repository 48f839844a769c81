/* A weight's values in another order. Reordering, slicing and transposing all come down to a list of axes. */
#ifndef ASSAY_ANALYSIS_DIFF_STRIDED_H
#define ASSAY_ANALYSIS_DIFF_STRIDED_H

#include "packing/gather.h"
#include "packing/reader.h"

#define MAX_AXES 7

typedef struct {
    uint64_t first;
    axis axes[MAX_AXES]; /* outermost first */
    size_t rank;
} strided;

static inline strided strided_run(uint64_t first, uint64_t count) {
    return (strided){first, {{count, 1}}, 1};
}

uint64_t strided_count(const strided *s);

/* Drops axes of one, and joins those that run on from each other. The result has at least one axis. */
strided strided_simplified(const strided *s);

static inline bool strided_is_run(const strided *simplified) {
    return simplified->rank == 1 && simplified->axes[0].stride == 1;
}

/* `s` divides into bands of at most `most` consecutive places. `*start` is the place where one begins. */
uint64_t strided_band_count(const strided *s, uint64_t most);
strided strided_band(const strided *s, uint64_t most, uint64_t index, uint64_t *start);

/* Reads the values to `out`, working in STRIDED_WORK_BYTES at `work`. */
#define STRIDED_WORK_BYTES (STAGING_BYTES + MIB)
assay_status strided_read(weight_reader *r, const weight *w, const strided *s, value_form form, char *work,
                          void *out, assay_error *err);

#endif
