#include "analysis/gram.h"

#include "codec/vector.h"

/* A block of the result stays in registers while the panel's rows pass. */
enum { BLOCK_ROWS = 4, BLOCK_VECTORS = 2, BLOCK_COLUMNS = BLOCK_VECTORS * DOUBLE_LANES };

/* The panel is kept as strips of BLOCK_COLUMNS columns, so that each is contiguous whatever the rank. */
INLINE double *panel_column(double *panel, size_t column) {
    return panel + column / BLOCK_COLUMNS * BLOCK_COLUMNS * GRAM_PANEL_ROWS + column % BLOCK_COLUMNS;
}

static void fill_strip(double *restrict strip, const float *restrict from, size_t rows, size_t columns,
                       const thin_matrix *m) {
    if (columns == BLOCK_COLUMNS && m->column_stride == 1) {
        for (size_t row = 0; row < rows; row++)
            for (size_t v = 0; v < BLOCK_COLUMNS; v += DOUBLE_LANES)
                STORE(vdouble, strip + row * BLOCK_COLUMNS + v,
                      vload_widened(from + row * m->row_stride + v));
        return;
    }
    if (columns < BLOCK_COLUMNS)
        memset(strip, 0, rows * BLOCK_COLUMNS * sizeof *strip);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            strip[row * BLOCK_COLUMNS + column] = from[row * m->row_stride + column * m->column_stride];
}

INLINE void add_block(double *gram, size_t width, const double *left, const double *right, size_t rows) {
    vdouble sums[BLOCK_ROWS][BLOCK_VECTORS];
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        for (size_t v = 0; v < BLOCK_VECTORS; v++)
            sums[i][v] = LOAD(vdouble, gram + i * width + v * DOUBLE_LANES);
    for (size_t row = 0; row < rows; row++, left += BLOCK_COLUMNS, right += BLOCK_COLUMNS)
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            for (size_t v = 0; v < BLOCK_VECTORS; v++)
                sums[i][v] += left[i] * LOAD(vdouble, right + v * DOUBLE_LANES);
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        for (size_t v = 0; v < BLOCK_VECTORS; v++)
            STORE(vdouble, gram + i * width + v * DOUBLE_LANES, sums[i][v]);
}

void ISA(gram_add)(double *gram, double *panel, thin_matrix m) {
    size_t width = gram_width(m.rank);
    for (size_t first = 0; first < m.rows; first += GRAM_PANEL_ROWS) {
        size_t rows = MIN_OF(m.rows - first, GRAM_PANEL_ROWS);
        for (size_t j = 0; j < m.rank; j += BLOCK_COLUMNS) {
            size_t columns = MIN_OF(m.rank - j, BLOCK_COLUMNS);
            double *strip = panel_column(panel, j);
            fill_strip(strip, m.values + first * m.row_stride + j * m.column_stride, rows, columns, &m);
            for (size_t i = 0; i < j + columns; i += BLOCK_ROWS)
                add_block(gram + i * width + j, width, panel_column(panel, i), strip, rows);
        }
    }
}
