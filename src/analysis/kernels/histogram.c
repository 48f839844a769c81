#include "analysis/histogram.h"

#include <math.h>

#include "codec/vector.h"

/* Neighbours are counted in separate tables, so that an increment need not wait for the one before. */
enum { TABLES = 4, BATCH = 1024, NOT_FINITE = HISTOGRAM_BINS };

/* Two different floats are far enough apart that the number of a bin fits 31 bits. */
typedef struct {
    float per_unit[2]; /* two factors, since one float may not hold their product */
    int32_t first;
} binning;

INLINE vint bins_of(binning b, vfloat x) {
    vint finite = vabs(x) < INFINITY;
    vfloat scaled = (vfloat)(finite & (vint)(x * b.per_unit[0] * b.per_unit[1]));
    vint bin = __builtin_convertvector(scaled, vint);
    bin += (scaled < to_float(bin)) | ((scaled == 0) & (x < 0));
    return vselect_int(finite, bin - b.first, (vint){0} + NOT_FINITE);
}

void ISA(count_floats)(histogram *h, const float *values, size_t count) {
    int half = h->exponent / 2;
    binning b = {{ldexpf(1, -half), ldexpf(1, half - h->exponent)}, (int32_t)h->first};
    uint32_t tables[TABLES][NOT_FINITE + 1] = {0};
    _Alignas(64) int32_t bins[BATCH];
    for (size_t done = 0, n; (n = MIN_OF(count - done, BATCH)) > 0; done += n) {
        size_t end = 0;
        for (; end + LANES <= n; end += LANES)
            STORE(vint, bins + end, bins_of(b, vload(values + done + end)));
        if (end < n) {
            vfloat rest = vsplat(NAN);
            memcpy(&rest, values + done + end, (n - end) * sizeof *values);
            STORE(vint, bins + end, bins_of(b, rest));
        }
        for (size_t i = 0; i < n; i += TABLES)
            for (size_t table = 0; table < TABLES; table++)
                tables[table][bins[i + table]]++;
    }
    for (size_t table = 0; table < TABLES; table++)
        for (size_t bin = 0; bin < h->used; bin++)
            h->counts[bin] += tables[table][bin];
}
