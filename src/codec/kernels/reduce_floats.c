/* Moments of F32, F16 and BF16, straight from the stored bytes. */
#include "codec/kernels/sums.h"
#include "codec/minifloat.h"

/* This many vectors are in flight, each with sums of its own, so that no addition waits for the last. */
enum { STREAMS = VECTOR_BYTES == 64 ? 4 : 2, STEP_BYTES = STREAMS * VECTOR_BYTES };

INLINE void add_floats(float_sums *sums, vfloat x) {
    sums->values += x;
    sums->magnitudes += vabs(x);
    sums->squares = vadd_product(sums->squares, x, x);
}

INLINE void carry_streams(tile_sums *totals, float_sums parts[STREAMS]) {
    for (int s = 1; s < STREAMS; s++) {
        parts[0].values += parts[s].values;
        parts[0].magnitudes += parts[s].magnitudes;
        parts[0].squares += parts[s].squares;
    }
    carry(totals, parts[0]);
}

/* Weights of both signs nearly cancel, so rounding errors would be large beside their sum. Each is therefore
 * split into a head of 8 bits, which adds almost without error, and a tail whose errors are 256 times
 * smaller. */
INLINE void add_split(float_sums *sums, vfloat *tails, vfloat x) {
    vfloat head = (vfloat)((vuint)x & 0xFFFF0000);
    sums->values += head;
    *tails += vadd_product(x, head, vsplat(-1));
    sums->magnitudes += vabs(x);
    sums->squares = vadd_product(sums->squares, x, x);
}

static bool sum_f32(moments *m, const char *at, size_t steps) {
    tile_sums totals = NO_SUMS;
    for (size_t left = steps, n; (n = MIN_OF(left, FLOAT_TERMS)) > 0; left -= n) {
        float_sums parts[STREAMS] = {0};
        vfloat tails[2] = {0};
        for (const char *end = at + n * STEP_BYTES; at < end; at += STEP_BYTES) {
            vfloat min = vload(at), max = min;
            for (int s = 0; s < STREAMS; s++) {
                vfloat x = vload(at + s * VECTOR_BYTES);
                add_split(&parts[s], &tails[s / 2], x);
                min = s > 0 ? vmin(min, x) : min;
                max = s > 0 ? vmax(max, x) : max;
                totals.nonzero += min_u32((vuint)vabs(x), (vuint){0} + 1);
            }
            totals.min = vmin(totals.min, min);
            totals.max = vmax(totals.max, max);
        }
        carry_streams(&totals, parts);
        totals.values = add_widened(totals.values, tails[0] + tails[1]);
    }
    return accept_sums(m, &totals, steps * STEP_BYTES / sizeof(float));
}

void ISA(reduce_f32)(moments *m, const void *values, size_t count) {
    size_t steps = count * sizeof(float) / STEP_BYTES;
    size_t done = steps > 0 && sum_f32(m, values, steps) ? steps * STEP_BYTES / sizeof(float) : 0;
    for (size_t n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        _Alignas(64) double batch[BATCH_VALUES];
        ISA(plain_wideners)[TYPE_F32](batch, (const char *)values + done * sizeof(float), n);
        ISA(reduce_f64)(m, batch, n);
    }
}

INLINE void add_f16(float_sums *sums, const char *at) {
    add_floats(sums, vload_f16(at));
    add_floats(sums, vload_f16(at + VECTOR_BYTES / 2));
}

INLINE void add_bf16(float_sums *sums, const char *at) {
    vushort x = LOAD(vushort, at), ones = (vushort){0} + 0x3F80;
    sums->values = vadd_bf16_products(sums->values, x, ones);
    sums->magnitudes = vadd_bf16_products(sums->magnitudes, x & 0x7FFF, ones);
    sums->squares = vadd_bf16_products(sums->squares, x, x);
}

/* The range is found on the bits, which are twice as many to a vector as floats. Given values of both signs,
 * the greatest as a signed integer is the maximum, and the greatest as an unsigned one is the minimum. */
INLINE bool sum_halves(moments *m, const char *at, size_t steps, void add(float_sums *, const char *),
                       vfloat load(const void *)) {
    tile_sums totals = NO_SUMS;
    vushort lowest = {0}, nonzero = {0};
    vshort highest = (vshort){0} + INT16_MIN;
    for (size_t left = steps, n; (n = MIN_OF(left, FLOAT_TERMS / 2)) > 0; left -= n) {
        float_sums parts[STREAMS] = {0};
        for (const char *end = at + n * STEP_BYTES; at < end; at += STEP_BYTES) {
            vushort low = LOAD(vushort, at);
            vshort high = (vshort)low;
            for (int s = 0; s < STREAMS; s++) {
                vushort bits = LOAD(vushort, at + s * VECTOR_BYTES);
                add(&parts[s], at + s * VECTOR_BYTES);
                low = s > 0 ? max_u16(low, bits) : low;
                high = s > 0 ? max_i16(high, (vshort)bits) : high;
                nonzero += min_u16(bits & 0x7FFF, (vushort){0} + 1);
            }
            lowest = max_u16(lowest, low);
            highest = max_i16(highest, high);
        }
        carry_streams(&totals, parts);
    }
    totals.min = vmin(load(&lowest), load((const char *)&lowest + VECTOR_BYTES / 2));
    totals.max = vmax(load(&highest), load((const char *)&highest + VECTOR_BYTES / 2));
    totals.nonzero = ((vuint)nonzero & 0xFFFF) + ((vuint)nonzero >> 16);
    bool both_signs = fold(totals.min, vmin) < 0 && fold(totals.max, vmax) > 0;
    return both_signs && accept_sums(m, &totals, steps * STEP_BYTES / 2);
}

/* What follows the whole steps if those were `summed`, and otherwise everything. */
static void reduce_rest(moments *m, type_id type, const char *values, size_t count, bool summed) {
    _Alignas(64) float batch[BATCH_VALUES];
    size_t done = summed ? count - count % (STEP_BYTES / 2) : 0;
    for (size_t n; (n = MIN_OF(count - done, BATCH_VALUES)) > 0; done += n) {
        ISA(plain_converters)[type](batch, values + 2 * done, n);
        ISA(reduce_f32)(m, batch, n);
    }
}

void ISA(reduce_f16)(moments *m, const void *values, size_t count) {
    reduce_rest(m, TYPE_F16, values, count,
                sum_halves(m, values, 2 * count / STEP_BYTES, add_f16, vload_f16));
}

void ISA(reduce_bf16)(moments *m, const void *values, size_t count) {
    reduce_rest(m, TYPE_BF16, values, count,
                sum_halves(m, values, 2 * count / STEP_BYTES, add_bf16, vload_bf16));
}
