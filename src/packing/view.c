#include "packing/view.h"

#include "base/checked.h"

#define BAND_BYTES (2 * MIB)
#define WORTH_SKIPPING (4 * KIB) /* reading a shorter gap costs less than another call */

/* A band has one index on the axes before `axis`, up to `steps` on it, and all of those after it. */
typedef struct {
    size_t axis;
    uint64_t extent, steps, step_elements, bands_across;
} banding;

static banding banding_of(const tensor *t) {
    uint64_t most = BAND_BYTES / t->type->block_bytes;
    banding b = {.axis = t->shape.rank - 1, .step_elements = 1};
    for (; b.axis > 0 && t->shape.dims[b.axis] <= most / b.step_elements; b.axis--)
        b.step_elements *= t->shape.dims[b.axis];
    b.extent = t->shape.dims[b.axis];
    b.steps = most / b.step_elements;
    b.bands_across = divide_up(b.extent, b.steps);
    return b;
}

uint64_t view_band_count(const tensor *t) {
    return view_band_holding(t, shape_elements(t->shape) - 1) + 1;
}

uint64_t view_band_holding(const tensor *t, uint64_t element) {
    banding b = banding_of(t);
    uint64_t step = element / b.step_elements;
    return step / b.extent * b.bands_across + step % b.extent / b.steps;
}

band view_band(const tensor *t, uint64_t index) {
    banding b = banding_of(t);
    uint64_t start = index % b.bands_across * b.steps;
    return (band){(index / b.bands_across * b.extent + start) * b.step_elements,
                  (size_t)(MIN_OF(b.steps, b.extent - start) * b.step_elements)};
}

/* Strides are in bytes. */
typedef struct {
    uint64_t extent, file_stride, out_stride;
} axis;

/* The axes along which `count` elements, the first of a band, vary: the largest stride in the file first. */
static size_t sorted_axes(const tensor *t, uint64_t count, axis out[MAX_RANK]) {
    size_t rank = 0, width = t->type->block_bytes;
    for (uint64_t i = t->shape.rank, inner = 1; inner < count; inner *= t->shape.dims[i]) {
        i--;
        axis next = {MIN_OF(t->shape.dims[i], count / inner), t->strides[i] * width, inner * width};
        if (next.extent == 1)
            continue;
        size_t at = rank++;
        for (; at > 0 && out[at - 1].file_stride < next.file_stride; at--)
            out[at] = out[at - 1];
        out[at] = next;
    }
    return rank;
}

bool view_is_dense(const tensor *t) {
    axis axes[MAX_RANK];
    uint64_t expected = t->type->block_bytes;
    for (size_t i = sorted_axes(t, shape_elements(t->shape), axes); i-- > 0; expected *= axes[i].extent)
        if (axes[i].file_stride != expected)
            return false;
    return true;
}

typedef struct {
    window *window;
    const store_file *file;
    size_t width, rank;
    axis axes[MAX_RANK];
    uint64_t reach[MAX_RANK + 1]; /* from first byte to last, along each axis and those after it */
} gathering;

static void copy_elements(const gathering *g, size_t level, uint64_t steps, const char *in, char *out) {
    const axis *a = &g->axes[level];
    if (level + 1 == g->rank && a->file_stride == g->width && a->out_stride == g->width) {
        memcpy(out, in, steps * g->width);
        return;
    }
    for (uint64_t i = 0; i < steps; i++) {
        if (level + 1 < g->rank)
            copy_elements(g, level + 1, a[1].extent, in + i * a->file_stride, out + i * a->out_stride);
        else
            memcpy(out + i * a->out_stride, in + i * a->file_stride, g->width);
    }
}

/* Whether one step along this axis can be had by one read that wastes little. */
static bool step_is_compact(const gathering *g, size_t level, uint64_t gap) {
    bool compact = g->reach[level + 1] <= best_read_bytes(g->file);
    for (size_t i = level + 1; i < g->rank; i++)
        compact &= g->axes[i].file_stride <= g->reach[i + 1] + gap;
    return compact;
}

static assay_status gather_axis(const gathering *g, size_t level, uint64_t offset, char *out,
                                assay_error *err) {
    const axis *a = &g->axes[level];
    uint64_t gap = MAX_OF(WORTH_SKIPPING, g->file->store->efficient_read_bytes), inner = g->reach[level + 1];
    bool compact = step_is_compact(g, level, gap);
    uint64_t at_once = compact && a->file_stride <= inner + gap
                           ? (best_read_bytes(g->file) - inner) / MAX_OF(a->file_stride, 1) + 1
                           : 1;
    for (uint64_t i = 0, steps; (steps = MIN_OF(at_once, a->extent - i)) > 0; i += steps) {
        const char *in;
        if (compact) {
            TRY(window_fetch(g->window, g->file, offset + i * a->file_stride,
                             (steps - 1) * a->file_stride + inner, &in, err));
            copy_elements(g, level, steps, in, out + i * a->out_stride);
        } else {
            TRY(gather_axis(g, level + 1, offset + i * a->file_stride, out + i * a->out_stride, err));
        }
    }
    return ASSAY_OK;
}

assay_status view_gather(window *w, const tensor *t, band b, char *out, assay_error *err) {
    gathering g = {w, t->container->file, t->type->block_bytes, .axes = {{.extent = 1}}};
    size_t varying = sorted_axes(t, b.count, g.axes);
    g.rank = MAX_OF(varying, 1);
    g.reach[g.rank] = g.width;
    for (size_t i = g.rank; i-- > 0;)
        g.reach[i] = g.reach[i + 1] + (g.axes[i].extent - 1) * g.axes[i].file_stride;

    uint64_t offset = t->offset;
    for (uint64_t i = t->shape.rank, rest = b.first; i-- > 0; rest /= t->shape.dims[i])
        offset += rest % t->shape.dims[i] * t->strides[i] * g.width;
    return gather_axis(&g, 0, offset, out, err);
}
