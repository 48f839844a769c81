#include "analysis/pooling.h"

#include <math.h>

#include "base/checked.h"

/* Until the end, a cell's `mean` and `rms` hold the sums of its values and of their squares. */
typedef struct {
    pooled *grid;
    uint64_t rows, columns; /* of the matrix */
    uint64_t done;
} pooling;

static void add_to_cell(pooled_cell *cell, const double *values, size_t count) {
    pooled_cell sums = *cell;
    for (size_t i = 0; i < count; i++) {
        double x = isfinite(values[i]) ? values[i] : 0;
        sums.non_finite += isfinite(values[i]) ? 0 : 1;
        sums.mean += x;
        sums.rms += x * x;
        sums.max_abs = MAX_OF(sums.max_abs, fabs(x));
    }
    sums.finite += count - (sums.non_finite - cell->non_finite);
    *cell = sums;
}

static assay_status add_values(void *context, const void *batch, size_t count, assay_error *err) {
    (void)err;
    pooling *p = context;
    const double *values = batch;
    for (size_t n; count > 0; count -= n, values += n, p->done += n) {
        uint64_t row = p->done / p->columns, column = p->done % p->columns;
        size_t cell_row = row * p->grid->rows / p->rows, cell_column = column * p->grid->columns / p->columns;
        n = MIN_OF(count, divide_up((cell_column + 1) * p->columns, p->grid->columns) - column);
        add_to_cell(&p->grid->cells[cell_row * p->grid->columns + cell_column], values, n);
    }
    return ASSAY_OK;
}

static bool parse_side(str *rest, uint64_t *out) {
    str side;
    return str_split(rest, 'x', &side) && str_to_count(side, out) && *out >= 1 && *out <= MAX_POOL_SIDE;
}

assay_status pool_slice(arena *a, const slice *s, const char *size, pooled *out, assay_error *err) {
    uint64_t rows, columns;
    str rest = str_of(size);
    if (!parse_side(&rest, &rows) || !parse_side(&rest, &columns) || rest.data)
        return FAIL(err, ASSAY_USAGE, "--pool takes ROWSxCOLUMNS, each from 1 to %d, such as 64x64",
                    MAX_POOL_SIDE);

    pooling p = {out, .columns = s->shape.rank > 0 ? s->shape.dims[s->shape.rank - 1] : 1};
    p.rows = p.columns > 0 ? shape_elements(s->shape) / p.columns : 0;
    *out = (pooled){MIN_OF(rows, p.rows), MIN_OF(columns, p.columns)};
    out->cells = NEW_ARRAY(a, pooled_cell, out->rows * out->columns);
    TRY(slice_read(a, s, VALUES_DOUBLE, add_values, &p, err));
    for (pooled_cell *cell = out->cells; cell < out->cells + out->rows * out->columns; cell++) {
        double finite = cell->finite > 0 ? (double)cell->finite : NAN;
        cell->mean /= finite;
        cell->rms = sqrt(cell->rms / finite);
        cell->max_abs = cell->finite > 0 ? cell->max_abs : NAN;
    }
    return ASSAY_OK;
}
