#include "analysis/diff/strided.h"

#include "base/checked.h"

uint64_t strided_count(const strided *s) {
    uint64_t count = 1;
    for (size_t i = 0; i < s->rank; i++)
        count *= s->axes[i].size;
    return count;
}

strided strided_simplified(const strided *s) {
    strided simple = {.first = s->first};
    for (size_t i = 0; i < s->rank; i++) {
        axis next = s->axes[i];
        if (next.size == 1)
            continue;
        if (simple.rank > 0 && simple.axes[simple.rank - 1].stride == next.size * next.stride)
            next.size *= simple.axes[--simple.rank].size;
        simple.axes[simple.rank++] = next;
    }
    return simple.rank > 0 ? simple : strided_run(s->first, 1);
}

/* A band is `steps` steps along axis `along`, each of `step_values`, at one place of every axis
 * outside it. */
typedef struct {
    size_t along;
    uint64_t step_values, steps, per_axis;
} banding;

static banding banding_of(const strided *s, uint64_t most) {
    banding b = {s->rank - 1, .step_values = 1};
    while (b.along > 0 && b.step_values * s->axes[b.along].size <= most)
        b.step_values *= s->axes[b.along--].size;
    b.steps = most / b.step_values;
    b.per_axis = divide_up(s->axes[b.along].size, b.steps);
    return b;
}

uint64_t strided_band_count(const strided *s, uint64_t most) {
    if (strided_count(s) == 0)
        return 0;
    banding b = banding_of(s, most);
    return strided_count(s) / b.step_values / s->axes[b.along].size * b.per_axis;
}

strided strided_band(const strided *s, uint64_t most, uint64_t index, uint64_t *start) {
    banding b = banding_of(s, most);
    strided band = *s;
    uint64_t outer = index / b.per_axis, step = index % b.per_axis * b.steps, size = s->axes[b.along].size;
    *start = (outer * size + step) * b.step_values;
    band.first += step * s->axes[b.along].stride;
    band.axes[b.along].size = MIN_OF(b.steps, size - step);
    for (size_t i = b.along; i-- > 0; outer /= s->axes[i].size) {
        band.first += outer % s->axes[i].size * s->axes[i].stride;
        band.axes[i].size = 1;
    }
    return strided_simplified(&band);
}

typedef struct {
    weight_reader *reader;
    const weight *weight;
    value_form form;
    char *buffer;
} decoder;

static assay_status fetch(void *context, uint64_t first, size_t count, const char **out, assay_error *err) {
    const decoder *d = context;
    *out = d->buffer;
    return weight_read_as(d->reader, d->weight, d->form, first, count, d->buffer, err);
}

assay_status strided_read(weight_reader *r, const weight *w, const strided *s, value_form form, char *work,
                          void *out, assay_error *err) {
    if (strided_is_run(s))
        return weight_read_as(r, w, form, s->first, (size_t)s->axes[0].size, out, err);
    size_t width = value_bytes(w, form), room = (STRIDED_WORK_BYTES - STAGING_BYTES) / width;
    element_source source = {fetch, &(decoder){r, w, form, work + STAGING_BYTES}, width, room, room, work};
    return gather(&source, s->first, s->axes, s->rank, out, err);
}
