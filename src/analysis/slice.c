#include "analysis/slice.h"

#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"
#include "packing/buffer.h"

/* ---- Parsing ---- */

typedef struct {
    uint64_t size;
    bool given, negative;
} slice_number;

static bool parse_number(str text, slice_number *out) {
    text = str_trim(text);
    *out = (slice_number){.given = text.size > 0};
    out->negative = str_cut_prefix(&text, "-");
    bool valid = !out->given || str_to_count(text, &out->size);
    out->negative &= out->size > 0;
    return valid;
}

static uint64_t clamped(slice_number n, uint64_t extent, uint64_t otherwise) {
    uint64_t size = MIN_OF(n.size, extent);
    return !n.given ? otherwise : n.negative ? extent - size : size;
}

static assay_status parse_axis(str text, uint64_t extent, slice_axis *out, bool *is_range, assay_error *err) {
    slice_number numbers[3] = {0};
    size_t count = 0;
    bool valid = str_trim(text).size > 0;
    for (str rest = text, field; valid && str_split(&rest, ':', &field); count++)
        valid = count < COUNT_OF(numbers) && parse_number(field, &numbers[count]);
    slice_number start = numbers[0], stop = numbers[1], step = numbers[2];
    if (!valid || step.negative || (step.given && step.size == 0))
        return FAIL(err, ASSAY_USAGE,
                    "--slice: '%.*s' is neither an index nor START:STOP:STEP with a positive step",
                    STR_ARG(str_trim(text)));

    *is_range = count > 1;
    *out = (slice_axis){clamped(start, extent, 0), 1, step.given ? MIN_OF(step.size, MAX_OF(extent, 1)) : 1};
    if (*is_range)
        out->count = divide_up(MAX_OF(clamped(stop, extent, extent), out->start) - out->start, out->step);
    else if (start.size - start.negative >= extent)
        return FAIL(err, ASSAY_USAGE, "--slice: index %.*s is outside an axis of %" PRIu64,
                    STR_ARG(str_trim(text)), extent);
    return ASSAY_OK;
}

/* One field for each axis: "..." and the end of the text stand for as many ":" as that takes. */
static assay_status split_fields(arena *a, const weight *w, str text, str_list *out, assay_error *err) {
    size_t given = 0, ellipses = 0, rank = w->shape.rank;
    if (str_starts(text, "[") && str_cut_suffix(&text, "]"))
        text = str_drop(text, 1);
    for (str rest = text, field; text.size > 0 && str_split(&rest, ',', &field);)
        *(str_is(str_trim(field), "...") ? &ellipses : &given) += 1;
    if (ellipses > 1 || given > rank)
        return FAIL(err, ASSAY_USAGE, "--slice has more parts than %s has axes: its shape is %s",
                    w->name.data, shape_text(a, w->shape));
    for (str rest = text, field; text.size > 0 && str_split(&rest, ',', &field);) {
        bool is_ellipsis = str_is(str_trim(field), "...");
        for (size_t n = is_ellipsis ? rank - given : 1; n > 0; n--)
            PUSH(a, *out, is_ellipsis ? STR(":") : field);
    }
    while (out->count < rank)
        PUSH(a, *out, STR(":"));
    return ASSAY_OK;
}

assay_status slice_parse(arena *a, const weight *w, const char *text, slice *out, assay_error *err) {
    str_list fields = {0};
    uint64_t *dims = NEW_ARRAY(a, uint64_t, w->shape.rank);
    *out = (slice){w, NEW_ARRAY(a, slice_axis, w->shape.rank), {dims, 0}};
    TRY(split_fields(a, w, str_trim(str_of(text ? text : "")), &fields, err));
    for (size_t i = 0; i < fields.count; i++) {
        bool is_range;
        TRY(parse_axis(fields.items[i], w->shape.dims[i], &out->axes[i], &is_range, err));
        if (is_range)
            dims[out->shape.rank++] = out->axes[i].count;
    }
    return ASSAY_OK;
}

/* ---- Reading. A slice is runs of consecutive values, all of one length. Runs that lie close share a read.
 * ---- */

#define LOCAL_BATCH (64 * KIB) /* values */
#define LOCAL_GAP 1024
#define MOST_BATCHES_IN_FLIGHT 6 /* from a store that makes reads wait */

typedef struct {
    const slice *slice;
    uint64_t runs, run_length;
    size_t batch, largest_gap;
} layout;

static store *store_of(const slice *s) {
    return s->weight->data->container->file->store;
}

static layout layout_of(const slice *s) {
    size_t efficient = store_of(s)->efficient_read_bytes;
    layout l = {s, 0, 1, MAX_OF(LOCAL_BATCH, efficient / 2), MAX_OF(LOCAL_GAP, efficient / 64)};
    for (size_t i = s->weight->shape.rank; i-- > 0 && s->axes[i].step == 1;) {
        l.run_length *= s->axes[i].count;
        if (s->axes[i].count < s->weight->shape.dims[i])
            break;
    }
    l.runs = l.run_length > 0 ? shape_elements(s->shape) / l.run_length : 0;
    return l;
}

/* Where in the weight a run begins. */
static uint64_t run_start(const layout *l, uint64_t run) {
    const slice *s = l->slice;
    uint64_t position = 0, stride = 1, index = run * l->run_length;
    for (size_t i = s->weight->shape.rank; i-- > 0; stride *= s->weight->shape.dims[i]) {
        position += (s->axes[i].start + index % s->axes[i].count * s->axes[i].step) * stride;
        index /= s->axes[i].count;
    }
    return position;
}

assay_status slice_admit(const slice *s, assay_error *err) {
    layout l = layout_of(s);
    if (l.runs == 0)
        return ASSAY_OK;
    uint64_t span = run_start(&l, l.runs - 1) + l.run_length - run_start(&l, 0);
    uint64_t with_gaps = count_mul(l.runs, l.run_length + l.largest_gap);
    return store_admit(store_of(s), weight_download_share(s->weight, MIN_OF(span, with_gaps)), err);
}

/* What one read gives: a part of one run, or several whole ones with the gaps between them. */
typedef struct {
    weight_reader *reader;
    char *values;
    uint64_t first_run, end_run;
    uint64_t first, end; /* positions in the weight */
    size_t count;        /* of values, without the gaps */
} batch;

typedef struct {
    layout layout;
    value_form form;
    size_t width;
    batch batches[MOST_BATCHES_IN_FLIGHT];
} reading;

/* The batch that follows the first `done` values of the slice. */
static void plan_batch(const layout *l, uint64_t done, batch *b) {
    uint64_t within = done % l->run_length;
    b->first_run = done / l->run_length;
    b->first = run_start(l, b->first_run) + within;
    b->count = MIN_OF(l->run_length - within, l->batch);
    b->end = b->first + b->count;
    for (b->end_run = b->first_run + 1; b->end_run < l->runs; b->end_run++) {
        uint64_t start = run_start(l, b->end_run);
        if (start - b->end > l->largest_gap || start + l->run_length - b->first > l->batch)
            break;
        b->end = start + l->run_length;
        b->count += l->run_length;
    }
}

static assay_status read_batch(void *context, size_t number, size_t worker, assay_error *err) {
    (void)worker;
    const reading *r = context;
    const batch *b = &r->batches[number];
    size_t run_bytes = r->layout.run_length * r->width;
    TRY(weight_read_as(b->reader, r->layout.slice->weight, r->form, b->first, b->end - b->first, b->values,
                       err));
    char *out = b->values + b->count * r->width - (b->end_run - b->first_run - 1) * run_bytes;
    for (uint64_t run = b->first_run + 1; run < b->end_run; run++, out += run_bytes)
        memmove(out, b->values + (run_start(&r->layout, run) - b->first) * r->width, run_bytes);
    progress_add(b->count * r->width);
    return ASSAY_OK;
}

assay_status slice_read(arena *a, const slice *s, value_form form, values_fn take, void *context,
                        assay_error *err) {
    reading r = {layout_of(s), form, value_bytes(s->weight, form)};
    uint64_t total = shape_elements(s->shape);
    bool shares_bands =
        tensor_band_elements(s->weight->data) > 0; /* each reader would fetch them for itself */
    size_t at_once =
        shares_bands ? 1 : MIN_OF(MAX_OF(store_of(s)->parallel_reads, 1), MOST_BATCHES_IN_FLIGHT);
    progress_begin("reading values", count_mul(total, r.width));
    for (uint64_t planned = 0; planned < total;) {
        size_t count = 0;
        for (; count < at_once && planned < total; planned += r.batches[count++].count) {
            batch *b = &r.batches[count];
            if (!b->reader)
                *b = (batch){weight_reader_make(arena_child(a)),
                             buffer_room(a, &(buffer){0}, r.layout.batch * r.width)};
            plan_batch(&r.layout, planned, b);
        }
        TRY(pool_run(read_batch, &r, count, count, err));
        for (size_t i = 0; i < count; i++)
            TRY(take(context, r.batches[i].values, r.batches[i].count, err));
    }
    return ASSAY_OK;
}
