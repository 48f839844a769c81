#include "analysis/pooling.h"

#include "codec/vector.h"

INLINE void add_run(cell_sums *cell, const double *values, size_t count) {
    static const double places[POOL_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    vdouble sum = LOAD(vdouble, cell->values), squares = LOAD(vdouble, cell->squares),
            largest = LOAD(vdouble, cell->max_abs), left = (double)(int64_t)count - LOAD(vdouble, places);
    vlong finite = LOAD(vlong, cell->finite);
    for (size_t i = 0; i < count; i += DOUBLE_LANES, left -= DOUBLE_LANES) {
        vdouble x = LOAD(vdouble, values + i);
        vlong counts = x * 0 < left; /* a NaN, unless x is finite */
        x = (vdouble)((vlong)x & counts);
        finite -= counts;
        sum += x;
        squares += x * x;
        largest = max_f64(abs_f64(x), largest);
    }
    STORE(vdouble, cell->values, sum);
    STORE(vdouble, cell->squares, squares);
    STORE(vdouble, cell->max_abs, largest);
    STORE(vlong, cell->finite, finite);
}

void ISA(add_to_cells)(cell_sums *cells, size_t cell_count, uint64_t column, const double *values,
                       size_t count) {
    cell_sums *cell = cells;
    while (cell->end <= column)
        cell++;
    for (size_t n; count > 0; count -= n, values += n) {
        n = MIN_OF(count, cell->end - column);
        add_run(cell, values, n);
        column += n;
        if (++cell == cells + cell_count)
            cell = cells, column = 0;
    }
}
