#include "analysis/distance.h"
#include "codec/vector.h"

/* Two sets of sums, so that each multiply-add need not wait for the one before. */
enum { WAYS = 2 };

size_t ISA(distance_of_vectors)(distance *out, const float *a, const float *b, size_t count) {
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
