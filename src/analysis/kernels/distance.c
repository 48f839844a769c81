#include "analysis/distance.h"
#include "codec/vector.h"

/* Two sets of sums, so that each multiply-add need not wait for the one before. */
enum { WAYS = 2 };

size_t ISA(distance_of_floats)(distance *out, const float *a, const float *b, size_t count) {
    vfloat largest[WAYS] = {0}, dd[WAYS] = {0}, aa[WAYS] = {0}, bb[WAYS] = {0}, ab[WAYS] = {0};
    count -= count % (WAYS * LANES);
    for (size_t i = 0; i < count; i += WAYS * LANES) {
        for (size_t way = 0; way < WAYS; way++) {
            vfloat x = vload(a + i + way * LANES), y = vload(b + i + way * LANES), d = x - y;
            largest[way] = vmax(largest[way], vabs(d));
            dd[way] = vadd_product(dd[way], d, d);
            aa[way] = vadd_product(aa[way], x, x);
            bb[way] = vadd_product(bb[way], y, y);
            ab[way] = vadd_product(ab[way], x, y);
        }
    }
    vfloat most = vmax(largest[0], largest[1]),
           sums[] = {dd[0] + dd[1], aa[0] + aa[1], bb[0] + bb[1], ab[0] + ab[1]};
    distance total = {.count = count};
    for (size_t lane = 0; lane < LANES; lane++) {
        total.max_abs = MAX_OF(total.max_abs, (double)most[lane]);
        total.difference_squares += (double)sums[0][lane];
        total.a_squares += (double)sums[1][lane];
        total.b_squares += (double)sums[2][lane];
        total.products += (double)sums[3][lane];
    }
    *out = total;
    return count;
}

size_t ISA(distance_of_doubles)(distance *out, const double *a, const double *b, size_t count) {
    vdouble largest = {0}, dd = {0}, aa = {0}, bb = {0}, ab = {0};
    vlong finite = {0}, unlike = {0};
    count -= count % DOUBLE_LANES;
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        vdouble x = LOAD(vdouble, a + i), y = LOAD(vdouble, b + i);
        vlong both = x * 0 == y * 0, equal = x == y, x_is_nan = vis_nan(x), y_is_nan = vis_nan(y);
        finite -= both;
        unlike -= ~(both | equal | (x_is_nan & y_is_nan));
        x = (vdouble)((vlong)x & both);
        y = (vdouble)((vlong)y & both);
        largest = max_f64(abs_f64(x - y), largest);
        dd += (x - y) * (x - y);
        aa += x * x;
        bb += y * y;
        ab += x * y;
    }
    *out = (distance){0};
    for (size_t i = 0; i < DOUBLE_LANES; i++)
        distance_merge(out, &(distance){(uint64_t)finite[i], (uint64_t)unlike[i], largest[i], dd[i], aa[i],
                                        bb[i], ab[i]});
    return count;
}
