/* A box of elements is halved until one fetch holds it. */
#include "packing/gather.h"

#include "base/shape.h"

/* Elements of a transposed row that are copied together, so that their lines stay cached. */
#define BLOCK 16

/* Steps along one axis, with their strides in elements on both sides. */
typedef struct {
    uint64_t size, from, to;
} edge;

typedef struct {
    edge edges[MAX_RANK];
    size_t rank;
} box;

static inline void copy_sized(edge rows, edge columns, size_t width, const char *in, char *out) {
    uint64_t block = columns.from > rows.from && rows.size > 1 ? BLOCK : columns.size;
    for (uint64_t start = 0; start < columns.size; start += block)
        for (uint64_t row = 0; row < rows.size; row++)
            for (uint64_t i = start, end = MIN_OF(start + block, columns.size); i < end; i++)
                memcpy(out + (row * rows.to + i * columns.to) * width,
                       in + (row * rows.from + i * columns.from) * width, width);
}

/* With the width as a constant, an element is one load and one store. */
static void copy_matrix(edge rows, edge columns, size_t width, const char *in, char *out) {
    if (columns.from == 1 && columns.to == 1) {
        for (uint64_t row = 0; row < rows.size; row++)
            memcpy(out + row * rows.to * width, in + row * rows.from * width, columns.size * width);
        return;
    }
    switch (width) {
    case 1: copy_sized(rows, columns, 1, in, out); break;
    case 2: copy_sized(rows, columns, 2, in, out); break;
    case 4: copy_sized(rows, columns, 4, in, out); break;
    default: copy_sized(rows, columns, width, in, out);
    }
}

static void copy_edges(const edge *e, size_t rank, size_t width, const char *in, char *out) {
    if (rank == 2)
        copy_matrix(e[0], e[1], width, in, out);
    for (uint64_t i = 0; rank > 2 && i < e->size; i++)
        copy_edges(e + 1, rank - 1, width, in + i * e->from * width, out + i * e->to * width);
}

static void copy_box(const box *b, size_t width, const char *in, char *out) {
    edge edges[2 + MAX_RANK];
    size_t end = 2;
    edges[0] = edges[1] = (edge){.size = 1};
    for (size_t i = 0; i < b->rank; i++)
        if (b->edges[i].size > 1)
            edges[end++] = b->edges[i];
    size_t rank = MAX_OF(end - 2, 2);
    copy_edges(edges + end - rank, rank, width, in, out);
}

typedef struct {
    const element_source *source;
    box *box;
    bool may_stage;
    assay_error *err;
} gatherer;

static assay_status gather_box(gatherer g, uint64_t first, char *out);

/* Rows that come one to a fetch and leave as columns would each touch a cache line for every element. So they
 * are first collected in their own order, and turned together. */
static assay_status gather_staged(gatherer g, uint64_t first, char *out) {
    box collected = *g.box, turned = *g.box;
    for (size_t i = 0; i < turned.rank; i++) {
        uint64_t stride = 1, own = g.box->edges[i].from;
        for (size_t j = 0; j < turned.rank; j++)
            if (g.box->edges[j].from < own || (g.box->edges[j].from == own && j > i))
                stride *= g.box->edges[j].size;
        collected.edges[i].to = turned.edges[i].from = stride;
    }
    TRY(gather_box((gatherer){g.source, &collected, false, g.err}, first, g.source->staging));
    copy_box(&turned, g.source->width, g.source->staging, out);
    return ASSAY_OK;
}

static assay_status gather_halves(gatherer g, edge *along, uint64_t first, char *out) {
    uint64_t size = along->size, half = size / 2;
    along->size = half;
    TRY(gather_box(g, first, out));
    along->size = size - half;
    TRY(gather_box(g, first + half * along->from, out + half * along->to * g.source->width));
    along->size = size;
    return ASSAY_OK;
}

static assay_status gather_box(gatherer g, uint64_t first, char *out) {
    const element_source *source = g.source;
    edge *widest = &(edge){.size = 1};
    uint64_t span = 1, count = 1;
    for (edge *e = g.box->edges; e < g.box->edges + g.box->rank; e++) {
        span += (e->size - 1) * e->from;
        count *= e->size;
        widest = e->size > 1 && e->from > widest->from ? e : widest;
    }
    uint64_t step_span = span - (widest->size - 1) * widest->from;
    if (span <= source->longest && widest->from <= step_span + source->worth_gap) {
        const char *in;
        TRY(source->fetch(source->context, first, (size_t)span, &in, g.err));
        copy_box(g.box, source->width, in, out);
        return ASSAY_OK;
    }
    if (g.may_stage && widest->to < count / widest->size && count * source->width <= STAGING_BYTES)
        return gather_staged(g, first, out);
    return gather_halves(g, widest, first, out);
}

assay_status gather(const element_source *source, uint64_t first, const axis *axes, size_t rank, void *out,
                    assay_error *err) {
    box b = {.rank = rank};
    for (uint64_t i = rank, stride = 1; i-- > 0; stride *= axes[i].size)
        b.edges[i] = (edge){axes[i].size, axes[i].stride, stride};
    return gather_box((gatherer){source, &b, true, err}, first, out);
}
