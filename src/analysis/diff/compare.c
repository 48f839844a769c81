/* Weights that are stored alike are first compared as bytes, which settles equal files at the speed of
 * reading and stops at a pair's first difference. The rest are decoded, a cache-sized run at a time. */
#include "analysis/diff/compare.h"

#include "analysis/diff/bands.h"
#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"

#define CHUNK_BYTES (128 * KIB)
#define ROUND_PORTIONS 8192 /* their results wait to be merged in order */

typedef struct {
    const stretch *stretch;
    size_t part;    /* of a weight that is compared as bytes */
    uint64_t index; /* of the chunk of bytes, or the band of values */
    distance distance;
} portion;

/* Consecutive portions of a round. Several have one span of the source, and one of the target. */
typedef struct {
    size_t first, count;
    file_span spans[2];
} task;

typedef struct {
    const pairing *pairing;
    comparison *results;
    compared phase;            /* COMPARED_SAME_BYTES, then COMPARED_VALUES */
    size_t remote_read_bytes;  /* 0 if both models are at hand */
    atomic_bool *bytes_differ; /* for each pair */
    band_reader *workers;
    portion *portions;
    task *tasks;
    size_t worker_count, portion_count, task_count;
} comparer;

static const weight *side_of(const stretch *s, size_t side) {
    return side == 0 ? s->source : s->target;
}

/* ---- Bytes ---- */

static bool stored_alike(const weight *a, const weight *b) {
    for (size_t i = 0;; i++) {
        const tensor *x = weight_part(a, i), *y = weight_part(b, i);
        if (!x || !y)
            return !x && !y;
        if (strcmp(x->type->name, y->type->name) != 0 || x->bytes != y->bytes ||
            x->container->big_endian != y->container->big_endian)
            return false;
    }
}

static size_t chunk_bytes(const comparer *c, const stretch *s, size_t part) {
    const tensor *a = weight_part(s->source, part), *b = weight_part(s->target, part);
    size_t of_views = (size_t)MAX_OF(tensor_band_elements(a), tensor_band_elements(b)) * a->type->block_bytes;
    return of_views > 0 ? of_views : MAX_OF(CHUNK_BYTES, c->remote_read_bytes);
}

static file_span span_of_chunk(const comparer *c, const portion *p, size_t side) {
    const tensor *t = weight_part(side_of(p->stretch, side), p->part);
    uint64_t most = chunk_bytes(c, p->stretch, p->part), start = p->index * most;
    return (file_span){t->strides ? NULL : t->container->file, t->offset + start,
                       MIN_OF(most, t->bytes - start)};
}

static assay_status compare_chunk(comparer *c, band_reader *w, const portion *p, assay_error *err) {
    uint64_t start = p->index * chunk_bytes(c, p->stretch, p->part);
    size_t size = (size_t)span_of_chunk(c, p, 0).bytes;
    if (c->bytes_differ[p->stretch->pair])
        return ASSAY_OK;
    for (size_t side = 0; side < 2; side++)
        TRY(tensor_read_bytes(w->readers[side], weight_part(side_of(p->stretch, side), p->part), start, size,
                              buffer_room(w->arena, &w->held[side], size), err));
    if (memcmp(w->held[0].bytes, w->held[1].bytes, size) != 0)
        c->bytes_differ[p->stretch->pair] = true;
    return ASSAY_OK;
}

/* ---- Running ---- */

static uint64_t stretch_bytes(const stretch *s, const strided *places) {
    uint64_t values = strided_count(places);
    double per_value = (double)weight_bytes(s->source) / (double)shape_elements(s->source->shape) +
                       (double)weight_bytes(s->target) / (double)shape_elements(s->target->shape);
    return values > 0 ? (uint64_t)(per_value * (double)values) : 0;
}

static assay_status run_task(void *context, size_t number, size_t worker, assay_error *err) {
    comparer *c = context;
    const task *t = &c->tasks[number];
    band_reader *w = &c->workers[worker];
    uint64_t bytes = 0;
    for (size_t side = 0; side < 2 && t->count > 1; side++)
        TRY(weight_reader_preload(w->readers[side], t->spans[side], err));
    for (portion *p = c->portions + t->first, *end = p + t->count; p < end; p++) {
        if (c->phase == COMPARED_VALUES) {
            band_places band = band_at(p->stretch, p->index);
            TRY(band_distance(w, p->stretch, &band, &p->distance, err));
            bytes += stretch_bytes(p->stretch, band.sides);
        } else {
            TRY(compare_chunk(c, w, p, err));
            bytes += 2 * span_of_chunk(c, p, 0).bytes;
        }
    }
    progress_add(bytes);
    return ASSAY_OK;
}

static assay_status run_round(comparer *c, assay_error *err) {
    TRY(pool_run(run_task, c, c->task_count, MIN_OF(c->worker_count, c->task_count), err));
    for (const portion *p = c->portions, *end = p + c->portion_count; c->phase == COMPARED_VALUES && p < end;
         p++) {
        distance d = p->distance;
        if (c->pairing->source_is_b)
            d.a_squares = p->distance.b_squares, d.b_squares = p->distance.a_squares;
        distance_merge(&c->results[p->stretch->pair].distance, &d);
    }
    c->portion_count = c->task_count = 0;
    return ASSAY_OK;
}

static task task_of(const comparer *c, const portion *p) {
    task t = {c->portion_count, 1};
    if (c->phase != COMPARED_VALUES)
        return (task){t.first, 1, {span_of_chunk(c, p, 0), span_of_chunk(c, p, 1)}};
    band_places band = band_at(p->stretch, p->index);
    for (size_t side = 0; side < 2; side++)
        t.spans[side] = span_of_places(side_of(p->stretch, side), &band.sides[side]);
    return t;
}

/* Small weights that are neighbours in both models share their reads. */
static bool task_absorbs(task *t, const task *next) {
    task both = *t;
    both.count++;
    if (!span_absorbs(&both.spans[0], next->spans[0]) || !span_absorbs(&both.spans[1], next->spans[1]) ||
        next->spans[0].bytes >= CHUNK_BYTES)
        return false;
    *t = both;
    return true;
}

static assay_status add_portions(comparer *c, const stretch *s, size_t part, uint64_t count,
                                 assay_error *err) {
    for (uint64_t index = 0; index < count; index++) {
        portion p = {s, part, index};
        task alone = task_of(c, &p);
        if (c->task_count == 0 || !task_absorbs(&c->tasks[c->task_count - 1], &alone))
            c->tasks[c->task_count++] = alone;
        c->portions[c->portion_count++] = p;
        if (c->portion_count == ROUND_PORTIONS)
            TRY(run_round(c, err));
    }
    return ASSAY_OK;
}

/* ---- The plan ---- */

static void choose_method(const comparer *c, const stretch *s, comparison *result) {
    const char *why =
        weight_undecodable(s->source) ? weight_undecodable(s->source) : weight_undecodable(s->target);
    result->undecodable = result->undecodable ? result->undecodable : why;
    result->cut_off |= weight_is_damaged(s->source) || weight_is_damaged(s->target);
    bool as_bytes = !c->pairing->across_formats && !result->cut_off && !tensor_unreadable(s->source->data) &&
                    !tensor_unreadable(s->target->data) && stored_alike(s->source, s->target);
    /* Equal codes can mean other values under other settings, and a download should not be read twice. */
    if (!why && (s->source->packed || s->target->packed || c->remote_read_bytes > 0))
        as_bytes = false;
    result->how = as_bytes ? COMPARED_SAME_BYTES : result->undecodable ? COMPARED_NOT : COMPARED_VALUES;
}

static assay_status run_phase(comparer *c, compared phase, assay_error *err) {
    uint64_t total = 0;
    EACH (const stretch, s, c->pairing->stretches) {
        strided order = stretch_order(s);
        total += c->results[s->pair].how == phase ? stretch_bytes(s, &order) : 0;
    }
    progress_begin(phase == COMPARED_VALUES ? "comparing values" : "comparing bytes", total);
    c->phase = phase;
    EACH (const stretch, s, c->pairing->stretches) {
        if (c->results[s->pair].how != phase)
            continue;
        if (phase == COMPARED_VALUES)
            TRY(add_portions(c, s, 0, band_count(s), err));
        for (size_t part = 0; phase != COMPARED_VALUES && weight_part(s->source, part); part++)
            TRY(add_portions(c, s, part,
                             divide_up(weight_part(s->source, part)->bytes, chunk_bytes(c, s, part)), err));
    }
    return run_round(c, err);
}

/* Asks each model's store for the weights that will be read from it. */
static assay_status admit(arena *scratch, const comparer *c, assay_error *err) {
    const pairing *p = c->pairing;
    for (size_t side = 0; side < 2; side++) {
        const weight_table *all = &p->models[side]->weights;
        bool *counted = NEW_ARRAY(scratch, bool, all->count);
        uint64_t bytes = 0;
        for (size_t i = 0; i < p->stretches.count; i++) {
            const stretch *s = &p->stretches.items[i];
            const weight *w = side_of(s, side ^ p->source_is_b);
            if (c->results[s->pair].how != COMPARED_NOT && !counted[w - all->items]) {
                counted[w - all->items] = true;
                bytes = count_add(bytes, weight_download_bytes(w, READ_IN_ORDER));
            }
        }
        TRY(store_admit(p->models[side]->store, bytes, err));
    }
    return ASSAY_OK;
}

assay_status compare_pairs(arena *a, const pairing *p, uint64_t threads, comparison *results,
                           assay_error *err) {
    arena *scratch = arena_child(a);
    const store *first = p->models[0]->store, *second = p->models[1]->store;
    comparer c = {
        .pairing = p,
        .results = results,
        .remote_read_bytes = MAX_OF(first->efficient_read_bytes, second->efficient_read_bytes),
        .bytes_differ = NEW_ARRAY(scratch, atomic_bool, p->pairs.count),
        .worker_count = store_workers(first->parallel_reads > second->parallel_reads ? first : second,
                                      threads, ROUND_PORTIONS),
        .portions = arena_alloc_unzeroed(scratch, ROUND_PORTIONS, sizeof(portion)),
        .tasks = arena_alloc_unzeroed(scratch, ROUND_PORTIONS, sizeof(task)),
    };
    c.workers = NEW_ARRAY(scratch, band_reader, c.worker_count);
    for (size_t i = 0; i < c.worker_count; i++) {
        arena *own = arena_child(scratch);
        c.workers[i] = (band_reader){own, {weight_reader_make(own), weight_reader_make(own)}};
    }
    for (size_t i = 0; i < p->stretches.count; i++)
        if (results[p->stretches.items[i].pair].wanted)
            choose_method(&c, &p->stretches.items[i], &results[p->stretches.items[i].pair]);
    TRY(admit(scratch, &c, err));
    TRY(run_phase(&c, COMPARED_SAME_BYTES, err));
    for (size_t i = 0; i < p->pairs.count; i++)
        if (c.bytes_differ[i])
            results[i].how = results[i].undecodable ? COMPARED_OTHER_BYTES : COMPARED_VALUES;
    TRY(run_phase(&c, COMPARED_VALUES, err));
    arena_free(scratch);
    return ASSAY_OK;
}
