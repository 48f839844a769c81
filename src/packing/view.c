#include "packing/view.h"

#include "base/checked.h"
#include "packing/gather.h"

#define BAND_BYTES (2 * MIB)
#define TRANSPOSED_BAND_BYTES (8 * MIB) /* each of these takes a read for every row of the storage */

/* A band has one index on the axes before `axis`, up to `steps` on it, and all of those after it. */
typedef struct {
    size_t axis;
    uint64_t extent, steps, step_elements, bands_across;
} banding;

static banding banding_of(const tensor *t) {
    size_t last = t->shape.rank - 1;
    bool transposed = last > 0 && t->strides[last] > t->strides[last - 1];
    uint64_t most = (transposed ? TRANSPOSED_BAND_BYTES : BAND_BYTES) / t->type->block_bytes;
    banding b = {.axis = last, .step_elements = 1};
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

/* Then, in some order, each axis steps over exactly the elements of those before it. */
bool view_is_dense(const tensor *t) {
    for (uint64_t covered = 1, elements = shape_elements(t->shape); covered < elements;) {
        size_t i = 0;
        while (i < t->shape.rank && (t->shape.dims[i] == 1 || t->strides[i] != covered))
            i++;
        if (i == t->shape.rank)
            return false;
        covered *= t->shape.dims[i];
    }
    return true;
}

typedef struct {
    window *window;
    const tensor *tensor;
} storage;

static assay_status fetch(void *context, uint64_t first, size_t count, const char **out, assay_error *err) {
    const storage *s = context;
    size_t width = s->tensor->type->block_bytes;
    return window_fetch(s->window, s->tensor->container->file, s->tensor->offset + first * width,
                        count * width, out, err);
}

/* Returns where in the storage the band's first element is. */
static uint64_t lay_out(const tensor *t, band b, axis axes[MAX_RANK]) {
    uint64_t first = 0;
    for (uint64_t i = t->shape.rank, inner = 1; i-- > 0; inner *= t->shape.dims[i]) {
        axes[i] = (axis){MIN_OF(t->shape.dims[i], divide_up(b.count, inner)), t->strides[i]};
        first += b.first / inner % t->shape.dims[i] * t->strides[i];
    }
    return first;
}

static size_t longest_gap_read(const store_file *file) {
    return MAX_OF(GAP_WORTH_READING, file->store->efficient_read_bytes);
}

static uint64_t band_read_bytes(const tensor *t, band b) {
    axis axes[MAX_RANK];
    lay_out(t, b, axes);
    uint64_t span = 1;
    for (size_t i = 0; i < t->shape.rank; i++)
        span = count_add(span, count_mul(axes[i].size - 1, axes[i].stride));
    return MIN_OF(count_mul(span, t->type->block_bytes),
                  count_mul(b.count, longest_gap_read(t->container->file)));
}

uint64_t view_read_bytes(const tensor *t) {
    uint64_t last = view_band_count(t) - 1;
    return count_add(count_mul(last, band_read_bytes(t, view_band(t, 0))),
                     band_read_bytes(t, view_band(t, last)));
}

assay_status view_gather(window *w, const tensor *t, band b, char *staging, char *out, assay_error *err) {
    axis axes[MAX_RANK];
    uint64_t first = lay_out(t, b, axes);
    const store_file *file = t->container->file;
    size_t width = t->type->block_bytes, gap = longest_gap_read(file);
    element_source source = {fetch,       &(storage){w, t}, width, best_read_bytes(file) / width,
                             gap / width, staging};
    return gather(&source, first, axes, t->shape.rank, out, err);
}
