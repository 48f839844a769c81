/* Sums that go on from one batch of values to the next. A batch is short, to stay in the fastest cache, and
 * finishing the sums after each would cost a tenth of the time. */
#include "codec/kernels/sums.h"

#include "packing/kernels.h"

struct running_sums {
    tile_sums totals;
    size_t count;
};

_Static_assert(sizeof(running_sums) <= RUNNING_SUMS_BYTES, "callers make room by that size");

static void begin(running_sums *sums) {
    *sums = (running_sums){NO_SUMS};
}

static void add(running_sums *sums, const float *values, size_t count) {
    tile_sums totals = sums->totals;
    for (const float *at = values, *end = at + count; at < end;) {
        float_sums part = {0};
        for (const float *stop = MIN_OF(end, at + 2 * FLOAT_TERMS * LANES); at < stop; at += 4 * LANES) {
            vfloat a = vload(at), b = vload(at + LANES), c = vload(at + 2 * LANES), d = vload(at + 3 * LANES);
            vuint one = (vuint){0} + 1;
            part.values += (a + b) + (c + d);
            part.magnitudes += (vabs(a) + vabs(b)) + (vabs(c) + vabs(d));
            part.squares += vadd_product(vadd_product(vadd_product(a * a, b, b), c, c), d, d);
            totals.min = vmin(totals.min, vmin(vmin(a, b), vmin(c, d)));
            totals.max = vmax(totals.max, vmax(vmax(a, b), vmax(c, d)));
            totals.nonzero += (min_u32((vuint)vabs(a), one) + min_u32((vuint)vabs(b), one)) +
                              (min_u32((vuint)vabs(c), one) + min_u32((vuint)vabs(d), one));
        }
        carry(&totals, part);
    }
    *sums = (running_sums){totals, sums->count + count};
}

static bool end(const running_sums *sums, moments *m) {
    return accept_sums(m, &sums->totals, sums->count);
}

const sum_kernels ISA(packed_sums) = {begin, add, end};
