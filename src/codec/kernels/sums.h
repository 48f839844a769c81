/* The quick way to moments: plain sums, in floats, over one tile. They are precise enough for ordinary
 * weights, and it can be told afterwards whether they were. If not, the tile is measured again in doubles. */
#ifndef ASSAY_CODEC_KERNELS_SUMS_H
#define ASSAY_CODEC_KERNELS_SUMS_H

#include <math.h>

#include "codec/kernels.h"
#include "codec/vector.h"

typedef struct {
    vfloat values, magnitudes, squares;
} float_sums;

/* Start one as NO_SUMS. */
typedef struct {
    vdouble values, magnitudes, squares;
    vfloat min, max;
    vuint nonzero;
} tile_sums;

#define NO_SUMS ((tile_sums){.min = vsplat(INFINITY), .max = vsplat(-INFINITY)})

/* A lane of float_sums takes at most this many terms, so that rounding can't cost it more than 2e-6. */
#define FLOAT_TERMS 64

INLINE vdouble add_widened(vdouble total, vfloat part) {
    float lanes[LANES];
    vstore(lanes, part);
    return total + (vload_widened(lanes) + vload_widened(lanes + DOUBLE_LANES));
}

INLINE void carry(tile_sums *totals, float_sums part) {
    totals->values = add_widened(totals->values, part.values);
    totals->magnitudes = add_widened(totals->magnitudes, part.magnitudes);
    totals->squares = add_widened(totals->squares, part.squares);
}

INLINE double total_of(vdouble lanes) {
    double total = 0;
    for (int i = 0; i < DOUBLE_LANES; i++)
        total += lanes[i];
    return total;
}

INLINE float fold(vfloat v, vfloat combine(vfloat, vfloat)) {
    for (int parts = PARTS; parts > 1; parts /= 2)
        v = combine((vfloat)veven_parts((vint)v, (vint)v), (vfloat)vodd_parts((vint)v, (vint)v));
    for (int lanes = 4; lanes > 1; lanes /= 2)
        v = combine((vfloat)veven_lanes((vint)v, (vint)v), (vfloat)vodd_lanes((vint)v, (vint)v));
    return v[0];
}

INLINE vfloat vplus(vfloat a, vfloat b) {
    return a + b;
}

/* Adds the sums of `count` values to `m`, unless they can't be trusted: a value is not finite, squares leave
 * a float's range, or the mean is so large that subtracting it would leave little but rounding errors. */
INLINE bool accept_sums(moments *m, const tile_sums *sums, size_t count) {
    moments part = {.finite = count,
                    .zeros = count - (size_t)fold(to_float((vint)sums->nonzero), vplus),
                    .min = fold(sums->min, vmin),
                    .max = fold(sums->max, vmax),
                    .sum = total_of(sums->values),
                    .sum_abs = total_of(sums->magnitudes)};
    double squares = total_of(sums->squares);
    part.spread = squares - part.sum * part.sum / (double)count;
    if (!isfinite(part.spread) || (part.zeros < count && (squares < 0x1p-80 || part.spread < squares / 5)))
        return false;
    moments_merge(m, &part);
    return true;
}

#endif
