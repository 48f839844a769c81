#include "analysis/update_norm.h"

#include <math.h>

#include "analysis/gram.h"
#include "base/checked.h"
#include "base/progress.h"

#define MAX_LORA_RANK 2048
#define TILE_FLOATS (1 * MIB)    /* of a factor, read at a time */
#define GRAM_DOUBLES (512 * KIB) /* of each factor, for as many experts as fit */

struct norm_worker {
    arena *arena;
    weight_reader *reader;
    float *tile;
    double *panel, *grams;
    size_t gram_capacity;
};

/* Some of a pair's experts, each with a Gram matrix of `size` doubles. */
typedef struct {
    const lora_pair *pair;
    size_t first, count, size;
} expert_range;

norm_worker *norm_worker_make(arena *a) {
    norm_worker *w = NEW(a, norm_worker);
    *w = (norm_worker){a, weight_reader_make(a), arena_alloc_unzeroed(a, TILE_FLOATS, sizeof(float)),
                       arena_alloc_unzeroed(a, GRAM_PANEL_ROWS * MAX_LORA_RANK, sizeof(double))};
    return w;
}

const char *pair_unmeasurable(const lora_pair *pair) {
    static const char *const reasons[] = {[PAIR_HALF] = "one factor is missing",
                                          [PAIR_MISFIT] = "A and B don't fit each other",
                                          [PAIR_UNUSUAL] = "its update is not a plain product"};
    if (pair->state != PAIR_WHOLE)
        return reasons[pair->state];
    if (pair->rank > MAX_LORA_RANK || count_mul(pair->rank, pair->experts) > TILE_FLOATS)
        return "its rank is over the limit of 2,048";
    if (pair->alpha && (shape_elements(pair->alpha->shape) != 1 || weight_undecodable(pair->alpha)))
        return "its alpha is not a readable number";
    const char *why = weight_undecodable(pair->a.weight);
    return why ? why : weight_undecodable(pair->b.weight);
}

/* Reads positions `start` to `start + m->rows` along the factor's length, for one expert or, where they are
 * interleaved, for all. */
static assay_status read_tile(norm_worker *w, const lora_pair *pair, const lora_factor *f, size_t expert,
                              uint64_t start, thin_matrix *m, assay_error *err) {
    uint64_t base = expert * pair->rank * f->length;
    if (f->layout != FACTOR_RANK_FIRST) {
        m->column_stride = f->layout == FACTOR_EXPERTS_LAST ? (size_t)pair->experts : 1;
        m->row_stride = m->rank * m->column_stride;
        uint64_t first = (f->layout == FACTOR_EXPERTS_LAST ? 0 : base) + start * m->row_stride;
        return weight_read(w->reader, f->weight, first, m->rows * m->row_stride, w->tile, err);
    }
    m->row_stride = 1;
    m->column_stride = m->rows;
    if (m->rows == f->length)
        return weight_read(w->reader, f->weight, base, m->rank * m->rows, w->tile, err);
    for (size_t i = 0; i < m->rank; i++)
        TRY(weight_read(w->reader, f->weight, base + i * f->length + start, m->rows, w->tile + i * m->rows,
                        err));
    return ASSAY_OK;
}

static assay_status add_factor(norm_worker *w, const expert_range *range, const lora_factor *f, double *grams,
                               assay_error *err) {
    const lora_pair *pair = range->pair;
    gram_fn *add = ISA_CHOOSE(gram_add);
    bool interleaved = f->layout == FACTOR_EXPERTS_LAST;
    size_t per_tile = interleaved ? range->count : 1;
    size_t rows = TILE_FLOATS / (size_t)MAX_OF(pair->rank * (interleaved ? pair->experts : 1), 1);
    for (size_t e = 0; e < range->count; e += per_tile) {
        for (uint64_t start = 0; start < f->length; start += rows) {
            thin_matrix m = {.rows = (size_t)MIN_OF(f->length - start, rows), .rank = (size_t)pair->rank};
            TRY(read_tile(w, pair, f, range->first + e, start, &m, err));
            for (size_t k = 0; k < per_tile; k++) {
                m.values = w->tile + (interleaved ? range->first + k : 0);
                add(grams + (e + k) * range->size, w->panel, m);
            }
            TRY(progress_poll(err));
        }
    }
    return ASSAY_OK;
}

static double entrywise_product(const double *a, const double *b, size_t rank) {
    size_t width = gram_width(rank);
    double sum = 0;
    for (size_t i = 0; i < rank; i++, a += width, b += width) {
        sum += a[i] * b[i];
        for (size_t j = i + 1; j < rank; j++)
            sum += 2 * a[j] * b[j];
    }
    return sum;
}

static assay_status add_square(norm_worker *w, const expert_range *range, double *square, assay_error *err) {
    size_t doubles = range->count * range->size;
    if (2 * doubles > w->gram_capacity) {
        w->grams = arena_grow(w->arena, w->grams, w->gram_capacity, 2 * doubles, sizeof *w->grams);
        w->gram_capacity = 2 * doubles;
    }
    double *of_a = memset(w->grams, 0, 2 * doubles * sizeof *w->grams), *of_b = of_a + doubles;
    TRY(add_factor(w, range, &range->pair->a, of_a, err));
    TRY(add_factor(w, range, &range->pair->b, of_b, err));
    for (size_t at = 0; at < doubles; at += range->size)
        *square += entrywise_product(of_a + at, of_b + at, (size_t)range->pair->rank);
    return ASSAY_OK;
}

assay_status pair_measure(norm_worker *w, const lora_pair *pair, maybe_real *scale, double *norm,
                          assay_error *err) {
    float alpha = 0;
    if (pair->alpha)
        TRY(weight_read(w->reader, pair->alpha, 0, 1, &alpha, err));
    *scale = alpha != 0 ? (maybe_real){(double)alpha / (double)pair->rank, true} : pair->scale;

    size_t width = gram_width((size_t)pair->rank), group = MAX_OF(GRAM_DOUBLES / (width * width), 1);
    double square = 0;
    for (size_t first = 0; first < pair->experts; first += group) {
        expert_range range = {pair, first, (size_t)MIN_OF(pair->experts - first, group), width * width};
        TRY(add_square(w, &range, &square, err));
    }
    *norm = square < 0 ? 0 : sqrt(square); /* rounding can take a vanishing update below zero */
    return ASSAY_OK;
}
