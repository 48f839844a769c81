/* Pieces are measured in rounds, and merged in order after each: so only one round's results are ever held.
 */
#include "analysis/measure.h"

#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"
#include "codec/isa.h"
#include "codec/values.h"

#define ROUND_PIECES 6000
#define HISTOGRAM_BATCH (128 * KIB) /* values */
#define MOST_IN_FLIGHT (32 * MIB)   /* bytes, from a store that wants long reads */
#define LONGEST_RUN (16 * MIB)

typedef struct {
    measured *item;
    uint64_t number;
    weight_piece place;
    moments moments;
    histogram *histogram;
} piece;

/* Consecutive pieces of a round. */
typedef struct {
    size_t first, count;
    file_span span;
} task;

typedef struct {
    arena *arena;
    weight_reader *reader;
    void *values;
} worker;

typedef struct {
    arena *arena;
    const measure_options *options;
    const store *store;
    piece *pieces;
    task *tasks;
    size_t *runs; /* the first task of each, and then `task_count`. One worker reads through a run */
    size_t piece_count, task_count;
    histogram *histograms; /* one for each piece of a round */
    worker *workers;
} measuring;

static assay_status measure_with_histogram(worker *w, piece *p, assay_error *err) {
    bool wide = weight_is_wide(p->item->weight);
    if (!w->values)
        w->values = arena_alloc_unzeroed(w->arena, HISTOGRAM_BATCH, sizeof(double));
    *p->histogram = (histogram){0};
    for (size_t done = 0, n; (n = MIN_OF(p->place.count - done, HISTOGRAM_BATCH)) > 0; done += n) {
        moments batch = {0};
        TRY(weight_read_piece(w->reader, p->item->weight, p->number, done, n, w->values, err));
        measure_stored(&batch, &type_table[wide ? TYPE_F64 : TYPE_F32], w->values, n);
        histogram_add(p->histogram, w->values, wide, &batch);
        moments_merge(&p->moments, &batch);
    }
    return ASSAY_OK;
}

static assay_status run_task(const measuring *m, worker *w, const task *t, assay_error *err) {
    TRY(weight_reader_preload(w->reader, t->span, err));
    for (piece *p = m->pieces + t->first, *end = p + t->count; p < end; p++)
        TRY(p->histogram ? measure_with_histogram(w, p, err)
                         : weight_measure(w->reader, p->item->weight, p->number, &p->moments, err));
    progress_add(t->span.bytes);
    return ASSAY_OK;
}

static assay_status run_tasks(void *context, size_t run, size_t worker_number, assay_error *err) {
    const measuring *m = context;
    worker *w = &m->workers[worker_number];
    const task *first = &m->tasks[m->runs[run]], *last = &m->tasks[m->runs[run + 1] - 1];
    weight_reader_expect(w->reader, last->span);
    for (const task *t = first; t <= last; t++) {
        TRY(t > first ? progress_poll(err) : ASSAY_OK);
        TRY(run_task(m, w, t, err));
    }
    return ASSAY_OK;
}

/* From a server a run is one request, so it is as long as leaves work for every worker. Returns how many. */
static size_t plan_runs(measuring *m, size_t workers) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < m->task_count; i++)
        bytes += m->tasks[i].span.bytes;
    uint64_t longest = m->store->parallel_reads > 0 ? MIN_OF(bytes / MAX_OF(workers, 1), LONGEST_RUN) : 0;
    size_t count = 0;
    for (size_t i = 0; i < m->task_count; i++) {
        file_span span = m->tasks[i].span;
        if (i == 0 || !span_leads_to(m->tasks[i - 1].span, span) ||
            span.offset - m->tasks[m->runs[count - 1]].span.offset >= longest)
            m->runs[count++] = i;
    }
    m->runs[count] = m->task_count;
    return count;
}

static assay_status run_round(measuring *m, assay_error *err) {
    size_t workers = store_workers(m->store, m->options->threads, m->task_count);
    if (m->store->efficient_read_bytes > 0)
        workers = MIN_OF(workers, divide_up(MOST_IN_FLIGHT, m->store->efficient_read_bytes));
    for (worker *w = m->workers; w < m->workers + workers; w++) {
        if (!w->arena) {
            w->arena = arena_child(m->arena);
            w->reader = weight_reader_make(w->arena);
        }
    }
    TRY(pool_run(run_tasks, m, plan_runs(m, workers), workers, err));
    for (const piece *p = m->pieces, *end = p + m->piece_count; p < end; p++) {
        moments_merge(&p->item->moments, &p->moments);
        if (p->histogram)
            histogram_merge(p->item->histogram, p->histogram);
        if (m->options->on_piece)
            m->options->on_piece(m->options->context, p->item, p->place.first, &p->moments);
    }
    m->piece_count = m->task_count = 0;
    return ASSAY_OK;
}

static void plan_piece(measuring *m, measured *item, uint64_t number) {
    piece p = {item, number, weight_piece_at(item->weight, number)};
    if (item->histogram && !m->histograms)
        m->histograms = arena_alloc_unzeroed(m->arena, ROUND_PIECES, sizeof *m->histograms);
    p.histogram = item->histogram ? &m->histograms[m->piece_count] : NULL;
    task *last = m->task_count > 0 ? &m->tasks[m->task_count - 1] : NULL;
    if (last && span_absorbs(&last->span, p.place.span))
        last->count++;
    else
        m->tasks[m->task_count++] = (task){m->piece_count, 1, p.place.span};
    m->pieces[m->piece_count++] = p;
}

static assay_status measure_all(measuring *m, measured *items, size_t count, assay_error *err) {
    for (measured *item = items; item < items + count; item++) {
        for (uint64_t number = 0, end = item->undecodable ? 0 : weight_piece_count(item->weight);
             number < end; number++) {
            if (m->piece_count == ROUND_PIECES)
                TRY(run_round(m, err));
            plan_piece(m, item, number);
        }
    }
    return m->piece_count > 0 ? run_round(m, err) : ASSAY_OK;
}

assay_status measure_weights(arena *a, measured *items, size_t count, const measure_options *options,
                             assay_error *err) {
    TRY(isa_check_environment(err));
    if (count == 0)
        return ASSAY_OK;
    uint64_t bytes = 0;
    for (measured *item = items; item < items + count; item++) {
        item->undecodable = weight_undecodable(item->weight);
        bytes = count_add(bytes, item->undecodable ? 0 : weight_bytes(item->weight));
    }
    store *s = items->weight->data->container->file->store;
    TRY(store_admit(s, bytes, err));
    progress_begin("reading weights", bytes);

    measuring m = {arena_child(a), options, s};
    m.pieces = arena_alloc_unzeroed(m.arena, ROUND_PIECES, sizeof *m.pieces);
    m.tasks = arena_alloc_unzeroed(m.arena, ROUND_PIECES, sizeof *m.tasks);
    m.runs = arena_alloc_unzeroed(m.arena, ROUND_PIECES + 1, sizeof *m.runs);
    m.workers = NEW_ARRAY(m.arena, worker, POOL_MAX_WORKERS);
    assay_status status = measure_all(&m, items, count, err);
    arena_free(m.arena);
    return status;
}
