/* Weights that are stored alike are first compared as bytes, which settles equal files at the speed of
 * reading and stops at a pair's first difference. The rest are decoded, a cache-sized run at a time. */
#include "analysis/diff/compare.h"

#include "analysis/diff/converted.h"
#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"
#include "packing/window.h"

#define BYTES_PER_TASK (128 * KIB)
#define VALUES_PER_TASK (128 * KIB)
#define VALUES_PER_TRANSPOSE (2 * MIB) /* each band of a transpose reads through the whole matrix */
#define TASKS_PER_ROUND 16384          /* their results wait to be merged in order */

typedef struct {
    const stretch *stretch;
    size_t part;    /* of a weight that is compared as bytes */
    uint64_t index; /* of the chunk of bytes, or the band of values */
} task;

typedef struct {
    arena *arena;
    weight_reader *source, *target;
    void *buffers[3];
    size_t buffer_bytes[3];
} worker;

typedef struct {
    const pairing *pairing;
    comparison *results;
    size_t remote_read_bytes;  /* 0 if both models are at hand */
    atomic_bool *bytes_differ; /* for each pair */
    worker *workers;
    size_t worker_count;
    task *tasks;
    distance *distances; /* for each task */
    size_t task_count;
    task_fn run;
} comparer;

static void *buffer_of(worker *w, size_t which, size_t bytes) {
    enum { CACHE_LINE = 64 };
    if (bytes > w->buffer_bytes[which]) {
        w->buffer_bytes[which] = MAX_OF(bytes, 2 * w->buffer_bytes[which]);
        char *memory = arena_alloc_unzeroed(w->arena, w->buffer_bytes[which] + CACHE_LINE, 1);
        w->buffers[which] = memory + -(uintptr_t)memory % CACHE_LINE;
    }
    return w->buffers[which];
}

static assay_status run_round(comparer *c, assay_error *err) {
    memset(c->distances, 0, c->task_count * sizeof *c->distances);
    TRY(pool_run(c->run, c, c->task_count, MIN_OF(c->worker_count, c->task_count), err));
    for (size_t i = 0; i < c->task_count; i++)
        distance_merge(&c->results[c->tasks[i].stretch->pair].distance, &c->distances[i]);
    c->task_count = 0;
    return ASSAY_OK;
}

static assay_status add_tasks(comparer *c, const stretch *s, size_t part, uint64_t count, assay_error *err) {
    for (uint64_t index = 0; index < count; index++) {
        c->tasks[c->task_count++] = (task){s, part, index};
        if (c->task_count == TASKS_PER_ROUND)
            TRY(run_round(c, err));
    }
    return ASSAY_OK;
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

static size_t chunk_bytes(const comparer *c) {
    return MAX_OF(BYTES_PER_TASK, c->remote_read_bytes);
}

static assay_status compare_chunk(void *context, size_t index, size_t worker_number, assay_error *err) {
    comparer *c = context;
    worker *w = &c->workers[worker_number];
    const task *t = &c->tasks[index];
    const tensor *a = weight_part(t->stretch->source, t->part), *b = weight_part(t->stretch->target, t->part);
    uint64_t start = t->index * chunk_bytes(c);
    size_t size = (size_t)MIN_OF(chunk_bytes(c), a->bytes - start);
    progress_add(2 * size);
    if (c->bytes_differ[t->stretch->pair])
        return ASSAY_OK;
    void *x = buffer_of(w, 0, size), *y = buffer_of(w, 1, size);
    TRY(tensor_read_bytes(w->source, a, start, size, x, err));
    TRY(tensor_read_bytes(w->target, b, start, size, y, err));
    if (memcmp(x, y, size) != 0)
        c->bytes_differ[t->stretch->pair] = true;
    return ASSAY_OK;
}

/* ---- Values ---- */

/* As many as one remote read holds: with one more, every worker would outgrow its window. */
static uint64_t values_per_read(const weight *w) {
    const store_file *file = w->data->container->file;
    const type_info *type = w->data->type;
    if (file->store->efficient_read_bytes == 0)
        return UNKNOWN_COUNT;
    return best_read_bytes(file) / MAX_OF(2u, (size_t)(type->block_bytes / type->block_values));
}

static uint64_t band_values(const stretch *s) {
    if (s->order.axes[s->order.rank - 1].stride != 1 && s->order.rank > 1)
        return VALUES_PER_TRANSPOSE;
    uint64_t remote = MIN_OF(values_per_read(s->source), values_per_read(s->target));
    return remote == UNKNOWN_COUNT ? VALUES_PER_TASK : remote;
}

/* A run of a weight, handed out a little at a time. That of a plain weight is decoded only then, so that its
 * floats never leave the cache. */
typedef struct {
    weight_reader *reader;
    const weight *weight;
    uint64_t first;
    float *decoded; /* all of them; NULL if they are still bytes */
} feed;

static assay_status open_feed(worker *w, size_t buffer, const strided *order, feed *f, assay_error *err) {
    const tensor *t = f->weight->data;
    size_t count = (size_t)strided_count(order);
    f->first = order->first;
    if (strided_is_run(order) && !f->weight->packed && !t->strides) {
        uint64_t first = f->first / t->type->block_values,
                 end = divide_up(f->first + count, t->type->block_values);
        return weight_reader_preload(f->reader, t->container->file, t->offset + first * t->type->block_bytes,
                                     (size_t)(end - first) * t->type->block_bytes, err);
    }
    size_t room = MIN_OF(count, VALUES_PER_TASK) * 2;
    f->decoded = buffer_of(w, buffer, count * sizeof(float));
    return strided_read(f->reader, f->weight, order, buffer_of(w, 2, room * sizeof(float)), room, f->decoded,
                        err);
}

static assay_status feed_floats(const feed *f, size_t done, size_t count, float *spare, float **out,
                                assay_error *err) {
    *out = f->decoded ? f->decoded + done : spare;
    return f->decoded ? ASSAY_OK : weight_read(f->reader, f->weight, f->first + done, count, spare, err);
}

static assay_status compare_run(const stretch *s, const feed feeds[2], size_t done, size_t count,
                                distance *out, assay_error *err) {
    if (!s->steps && !feeds[0].decoded && !feeds[1].decoded &&
        (weight_is_wide(s->source) || weight_is_wide(s->target))) {
        double wide[2][DISTANCE_RUN];
        for (size_t i = 0; i < 2; i++)
            TRY(weight_read_doubles(feeds[i].reader, feeds[i].weight, feeds[i].first + done, count, wide[i],
                                    err));
        distance_add_doubles(out, wide[0], wide[1], count);
        return ASSAY_OK;
    }
    _Alignas(64) float spare[2][DISTANCE_RUN];
    float *values[2];
    for (size_t i = 0; i < 2; i++)
        TRY(feed_floats(&feeds[i], done, count, spare[i], &values[i], err));
    convert_values(s->steps, values[0], count);
    distance_add_floats(out, values[0], values[1], count);
    return ASSAY_OK;
}

static uint64_t stretch_bytes(const stretch *s, uint64_t values) {
    double per_value = (double)weight_bytes(s->source) / (double)shape_elements(s->source->shape) +
                       (double)weight_bytes(s->target) / (double)shape_elements(s->target->shape);
    return values > 0 ? (uint64_t)(per_value * (double)values) : 0;
}

static assay_status compare_band(void *context, size_t index, size_t worker_number, assay_error *err) {
    comparer *c = context;
    worker *w = &c->workers[worker_number];
    const stretch *s = c->tasks[index].stretch;
    uint64_t start;
    strided band = strided_band(&s->order, band_values(s), c->tasks[index].index, &start);
    size_t count = (size_t)strided_count(&band);
    strided run = strided_run(s->target_first + start, count);
    feed feeds[] = {{w->source, s->source}, {w->target, s->target}};
    TRY(open_feed(w, 0, &band, &feeds[0], err));
    TRY(open_feed(w, 1, &run, &feeds[1], err));

    distance d = {0};
    for (size_t done = 0; done < count; done += DISTANCE_RUN)
        TRY(compare_run(s, feeds, done, MIN_OF(DISTANCE_RUN, count - done), &d, err));
    c->distances[index] = d;
    if (c->pairing->source_is_b) {
        c->distances[index].a_squares = d.b_squares;
        c->distances[index].b_squares = d.a_squares;
    }
    progress_add(stretch_bytes(s, count));
    return ASSAY_OK;
}

/* ---- The plan ---- */

static bool is_cut_off(const weight *w) {
    for (size_t i = 0; weight_part(w, i); i++)
        if (weight_part(w, i)->unreadable)
            return true;
    return false;
}

static void choose_method(const comparer *c, const stretch *s, comparison *result) {
    const char *why =
        weight_undecodable(s->source) ? weight_undecodable(s->source) : weight_undecodable(s->target);
    result->undecodable = result->undecodable ? result->undecodable : why;
    result->cut_off |= is_cut_off(s->source) || is_cut_off(s->target);
    bool as_bytes = !c->pairing->across_formats && !result->cut_off && !tensor_unreadable(s->source->data) &&
                    !tensor_unreadable(s->target->data) && stored_alike(s->source, s->target);
    /* Equal codes can mean other values under other settings, and a download should not be read twice. */
    if (!why && (s->source->packed || s->target->packed || c->remote_read_bytes > 0))
        as_bytes = false;
    result->how = as_bytes ? COMPARED_SAME_BYTES : result->undecodable ? COMPARED_NOT : COMPARED_VALUES;
}

static assay_status run_phase(comparer *c, compared how, assay_error *err) {
    const pairing *p = c->pairing;
    uint64_t total = 0;
    for (size_t i = 0; i < p->stretches.count; i++)
        if (c->results[p->stretches.items[i].pair].how == how)
            total += stretch_bytes(&p->stretches.items[i], strided_count(&p->stretches.items[i].order));
    progress_begin(how == COMPARED_VALUES ? "comparing values" : "comparing bytes", total);
    c->run = how == COMPARED_VALUES ? compare_band : compare_chunk;
    for (size_t i = 0; i < p->stretches.count; i++) {
        const stretch *s = &p->stretches.items[i];
        if (c->results[s->pair].how != how)
            continue;
        if (how == COMPARED_VALUES)
            TRY(add_tasks(c, s, 0, strided_band_count(&s->order, band_values(s)), err));
        for (size_t part = 0; how != COMPARED_VALUES && weight_part(s->source, part); part++)
            TRY(add_tasks(c, s, part, divide_up(weight_part(s->source, part)->bytes, chunk_bytes(c)), err));
    }
    return run_round(c, err);
}

/* Asks each model's store for the weights that will be read from it. */
static assay_status admit(arena *scratch, const comparer *c, assay_error *err) {
    const pairing *p = c->pairing;
    for (size_t side = 0; side < 2; side++) {
        const weight_table *all = &p->models[side]->weights;
        bool *counted = NEW_ARRAY(scratch, bool, all->count), is_source = (side == 1) == p->source_is_b;
        uint64_t bytes = 0;
        for (size_t i = 0; i < p->stretches.count; i++) {
            const stretch *s = &p->stretches.items[i];
            const weight *w = is_source ? s->source : s->target;
            if (c->results[s->pair].how != COMPARED_NOT && !counted[w - all->items]) {
                counted[w - all->items] = true;
                bytes = count_add(bytes, weight_bytes(w));
            }
        }
        TRY(store_admit(p->models[side]->store, bytes, err));
    }
    return ASSAY_OK;
}

/* Doubles hold 53 bits, so large integers can differ and decode alike. */
static void note_hidden_changes(const comparer *c) {
    for (size_t i = 0; i < c->pairing->pairs.count; i++) {
        const type_info *type = c->pairing->pairs.items[i].a->data->type;
        comparison *result = &c->results[i];
        if (c->bytes_differ[i] && result->how == COMPARED_VALUES && result->distance.max_abs == 0 &&
            type->number == NUMBER_INTEGER && type->block_bytes == sizeof(int64_t)) {
            result->how = COMPARED_OTHER_BYTES;
            result->undecodable = "the integers differ in digits that a double lacks";
        }
    }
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
                                      threads, TASKS_PER_ROUND),
        .tasks = arena_alloc_unzeroed(scratch, TASKS_PER_ROUND, sizeof(task)),
        .distances = arena_alloc_unzeroed(scratch, TASKS_PER_ROUND, sizeof(distance)),
    };
    c.workers = NEW_ARRAY(scratch, worker, c.worker_count);
    for (size_t i = 0; i < c.worker_count; i++) {
        arena *own = arena_child(scratch);
        c.workers[i] = (worker){own, weight_reader_make(own), weight_reader_make(own)};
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
    note_hidden_changes(&c);
    arena_free(scratch);
    return ASSAY_OK;
}
