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

/* A band is `steps` steps along axis `along`, each of `step_values`, at one place of every axis outside it.
 */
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
    float *buffer;
    size_t room;
    uint64_t out_strides[MAX_AXES];
    assay_error *err;
} gatherer;

static void copy_axes(const gatherer *g, const strided *s, size_t at, const float *from, float *to) {
    axis a = s->axes[at];
    if (at + 1 == s->rank && a.stride == 1) {
        memcpy(to, from, a.size * sizeof *to);
        return;
    }
    for (uint64_t i = 0; i < a.size; i++, from += a.stride, to += g->out_strides[at]) {
        if (at + 1 == s->rank)
            *to = *from;
        else
            copy_axes(g, s, at + 1, from, to);
    }
}

/* Halves the axis with the longest stride until what is left lies close enough together for one read. */
static assay_status gather(const gatherer *g, strided s, float *out) {
    uint64_t span = 1;
    size_t widest = 0;
    for (size_t i = 0; i < s.rank; i++) {
        span += (s.axes[i].size - 1) * s.axes[i].stride;
        if (s.axes[i].size > 1 && (s.axes[widest].size == 1 || s.axes[i].stride > s.axes[widest].stride))
            widest = i;
    }
    if (span <= g->room) {
        TRY(weight_read(g->reader, g->weight, s.first, (size_t)span, g->buffer, g->err));
        copy_axes(g, &s, 0, g->buffer, out);
        return ASSAY_OK;
    }
    strided rest = s;
    uint64_t half = s.axes[widest].size /= 2;
    rest.axes[widest].size -= half;
    rest.first += half * s.axes[widest].stride;
    TRY(gather(g, s, out));
    return gather(g, rest, out + half * g->out_strides[widest]);
}

assay_status strided_read(weight_reader *r, const weight *w, const strided *s, float *buffer, size_t room,
                          float *out, assay_error *err) {
    if (strided_is_run(s))
        return weight_read(r, w, s->first, (size_t)s->axes[0].size, out, err);
    gatherer g = {r, w, buffer, room, .err = err};
    for (uint64_t i = s->rank, stride = 1; i-- > 0; stride *= s->axes[i].size)
        g.out_strides[i] = stride;
    return gather(&g, *s, out);
}
