#include "analysis/diff/bands.h"

#include "analysis/diff/converted.h"
#include "base/checked.h"

#define TRANSPOSED_BAND_BYTES (8 * MIB) /* each band of a transpose reads through the whole matrix */
#define RUN_BYTES (DISTANCE_RUN * sizeof(float))

/* The narrowest in which no value of either weight is rounded. */
static value_form form_of(const stretch *s) {
    if (!weight_is_wide(s->source) && !weight_is_wide(s->target))
        return VALUES_FLOAT;
    bool has_long =
        type_is_long_integer(s->source->data->type) || type_is_long_integer(s->target->data->type);
    return has_long ? VALUES_EXACT : VALUES_DOUBLE;
}

/* As many as one read holds: with one more, every worker would outgrow its window. They are whole runs, so
 * that the same floats are summed together wherever the file is. */
static uint64_t values_per_read(const weight *w) {
    const type_info *type = w->data->type;
    size_t width = MAX_OF(2u, (size_t)(type->block_bytes / type->block_values));
    return best_read_bytes(w->data->container->file) / width / DISTANCE_RUN * DISTANCE_RUN;
}

static bool is_remote(const weight *w) {
    return w->data->container->file->store->efficient_read_bytes > 0;
}

static uint64_t band_values(const stretch *s) {
    if (s->order && s->order->rank > 1 && s->order->axes[s->order->rank - 1].stride != 1)
        return TRANSPOSED_BAND_BYTES / value_bytes(s->source, form_of(s));
    uint64_t of_source = values_per_read(s->source), of_target = values_per_read(s->target);
    uint64_t per_read = is_remote(s->source) == is_remote(s->target) ? MIN_OF(of_source, of_target)
                        : is_remote(s->source)                       ? of_source
                                                                     : of_target;
    return MAX_OF(per_read, MAX_OF(weight_band_values(s->source), weight_band_values(s->target)));
}

uint64_t band_count(const stretch *s) {
    strided order = stretch_order(s);
    return strided_band_count(&order, band_values(s));
}

band_places band_at(const stretch *s, uint64_t index) {
    uint64_t start;
    strided order = stretch_order(s), band = strided_band(&order, band_values(s), index, &start);
    return (band_places){{band, strided_run(s->target_first + start, strided_count(&band))}};
}

file_span span_of_places(const weight *w, const strided *places) {
    const tensor *t = w->data;
    if (!strided_is_run(places) || w->packed || t->strides)
        return (file_span){0};
    uint64_t first = places->first / t->type->block_values,
             end = divide_up(places->first + places->axes[0].size, t->type->block_values);
    return (file_span){t->container->file, t->offset + first * t->type->block_bytes,
                       (end - first) * t->type->block_bytes};
}

/* One side of a band, handed out a run at a time. That of a plain weight is decoded only then, so that its
 * values never leave the cache. */
typedef struct {
    weight_reader *reader;
    const weight *weight;
    value_form form;
    uint64_t first;
    char *decoded; /* all of them; NULL if they are still bytes */
} feed;

static assay_status open_feed(band_reader *r, buffer *held, const strided *places, feed *f,
                              assay_error *err) {
    f->first = places->first;
    if (strided_is_run(places) && !f->weight->packed)
        return weight_reader_preload(f->reader, span_of_places(f->weight, places), err);
    f->decoded = buffer_room(r->arena, held, (size_t)strided_count(places) * value_bytes(f->weight, f->form));
    return strided_read(f->reader, f->weight, places, f->form,
                        buffer_room(r->arena, &r->work, STRIDED_WORK_BYTES), f->decoded, err);
}

static assay_status feed_values(const feed *f, size_t done, size_t count, void *spare, void **out,
                                assay_error *err) {
    *out = f->decoded ? f->decoded + done * value_bytes(f->weight, f->form) : spare;
    return f->decoded ? ASSAY_OK
                      : weight_read_as(f->reader, f->weight, f->form, f->first + done, count, spare, err);
}

static assay_status add_run(const stretch *s, const feed feeds[2], size_t done, size_t count, distance *out,
                            assay_error *err) {
    _Alignas(64) union {
        float floats[DISTANCE_RUN];
        double doubles[RUN_BYTES / sizeof(double)];
        exact_value exact[RUN_BYTES / sizeof(exact_value)];
    } spare[2];
    void *values[2];
    for (size_t i = 0; i < 2; i++)
        TRY(feed_values(&feeds[i], done, count, &spare[i], &values[i], err));
    convert_values(s->steps, feeds->form, values[0], count);
    if (feeds->form == VALUES_FLOAT)
        distance_add_floats(out, values[0], values[1], count);
    else if (feeds->form == VALUES_DOUBLE)
        distance_add_doubles(out, values[0], values[1], count);
    else
        distance_add_exact(out, values[0], values[1], count);
    return ASSAY_OK;
}

assay_status band_distance(band_reader *r, const stretch *s, const band_places *band, distance *out,
                           assay_error *err) {
    value_form form = form_of(s);
    feed feeds[] = {{r->readers[0], s->source, form}, {r->readers[1], s->target, form}};
    for (size_t i = 0; i < 2; i++)
        TRY(open_feed(r, &r->held[i], &band->sides[i], &feeds[i], err));
    size_t count = (size_t)strided_count(band->sides), run = RUN_BYTES / value_bytes(s->source, form);
    *out = (distance){0};
    for (size_t done = 0; done < count; done += run)
        TRY(add_run(s, feeds, done, MIN_OF(run, count - done), out, err));
    return ASSAY_OK;
}
