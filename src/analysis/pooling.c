#include "analysis/pooling.h"

#include <math.h>

#include "base/checked.h"
#include "packing/buffer.h"

typedef struct {
    pooled *grid;
    uint64_t rows, row, column; /* of the matrix: how many there are, and where the next value is */
    size_t rows_done;           /* of the grid */
    cell_sums *sums;            /* of the row after those */
} pooling;

/* The first of `extent` places that belongs to `cell` of `cells`. */
static uint64_t cell_start(size_t cell, size_t cells, uint64_t extent) {
    return divide_up(cell * extent, cells);
}

static pooled_cell finished(const cell_sums *s, uint64_t count) {
    pooled_cell cell = {0};
    for (size_t i = 0; i < POOL_LANES; i++) {
        cell.mean += s->values[i];
        cell.rms += s->squares[i];
        cell.max_abs = MAX_OF(cell.max_abs, s->max_abs[i]);
        cell.finite += s->finite[i];
    }
    double finite = cell.finite > 0 ? (double)cell.finite : NAN;
    return (pooled_cell){cell.mean / finite, sqrt(cell.rms / finite), cell.finite > 0 ? cell.max_abs : NAN,
                         cell.finite, count - cell.finite};
}

static void finish_row(pooling *p) {
    pooled *grid = p->grid;
    uint64_t height = p->row - cell_start(p->rows_done, grid->rows, p->rows), start = 0;
    for (size_t i = 0; i < grid->columns; i++) {
        cell_sums *s = &p->sums[i];
        grid->cells[p->rows_done * grid->columns + i] = finished(s, height * (s->end - start));
        start = s->end;
        *s = (cell_sums){.end = s->end};
    }
    p->rows_done++;
}

static assay_status add_values(void *context, const void *batch, size_t count, assay_error *err) {
    (void)err;
    pooling *p = context;
    const double *values = batch;
    uint64_t columns = p->sums[p->grid->columns - 1].end;
    for (size_t n; count > 0; count -= n, values += n) {
        uint64_t left = (cell_start(p->rows_done + 1, p->grid->rows, p->rows) - p->row) * columns - p->column;
        n = MIN_OF(count, left);
        ISA_CHOOSE(add_to_cells)(p->sums, p->grid->columns, p->column, values, n);
        p->row += (p->column + n) / columns;
        p->column = (p->column + n) % columns;
        if (n == left)
            finish_row(p);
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

    uint64_t breadth = s->shape.rank > 0 ? s->shape.dims[s->shape.rank - 1] : 1;
    pooling p = {out, .rows = breadth > 0 ? shape_elements(s->shape) / breadth : 0};
    *out = (pooled){MIN_OF(rows, p.rows), MIN_OF(columns, breadth)};
    out->cells = NEW_ARRAY(a, pooled_cell, out->rows * out->columns);
    p.sums = buffer_room(a, &(buffer){0}, out->columns * sizeof *p.sums);
    for (size_t i = 0; i < out->columns; i++)
        p.sums[i] = (cell_sums){.end = cell_start(i + 1, out->columns, breadth)};
    return slice_read(a, s, VALUES_DOUBLE, add_values, &p, err);
}
