/* Pieces are measured in rounds, and merged in order after each: so only one round's results are
 * ever held. */
#include "analysis/measure.h"

#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"
#include "codec/isa.h"
#include "packing/buffer.h"

#define ROUND_PIECES 6000
#define HISTOGRAM_BATCH (128 * KIB) /* values */
#define MOST_IN_FLIGHT (32 * MIB)   /* bytes, from a store that wants long reads */
#define LONGEST_RUN (16 * MIB)

/* One piece of a weight that has several. Or else `whole` weights of one piece each, from `item` on: those
 * need no merging, so they are measured in place, and any number of them count as one in a round. */
typedef struct {
    measured *item;
    size_t whole;
    uint64_t number;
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
    buffer values;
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

/* Adds a piece to `out`, and to `h` unless that is NULL. */
static assay_status measure_piece(worker *w, const weight *of, uint64_t number, moments *out, histogram *h,
                                  assay_error *err) {
    if (!h)
        return weight_measure(w->reader, of, number, out, err);
    bool wide = weight_is_wide(of);
    size_t count = (size_t)weight_piece_at(of, number).count;
    void *values = buffer_room(w->arena, &w->values, HISTOGRAM_BATCH * sizeof(double));
    for (size_t done = 0, n; (n = MIN_OF(count - done, HISTOGRAM_BATCH)) > 0; done += n) {
        moments batch = {0};
        TRY(weight_read_piece(w->reader, of, number, done, n, values, err));
        measure_stored(&batch, &type_table[wide ? TYPE_F64 : TYPE_F32], values, n);
        histogram_add(h, values, wide, &batch);
        moments_merge(out, &batch);
    }
    return ASSAY_OK;
}

static assay_status run_task(const measuring *m, worker *w, const task *t, assay_error *err) {
    TRY(weight_reader_preload(w->reader, t->span, err));
    for (piece *p = m->pieces + t->first, *end = p + t->count; p < end; p++) {
        if (p->whole == 0)
            TRY(measure_piece(w, p->item->weight, p->number, &p->moments, p->histogram, err));
        for (measured *item = p->item; item < p->item + p->whole; item++)
            TRY(measure_piece(w, item->weight, 0, &item->moments, item->histogram, err));
    }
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

static void tell_of_piece(const measure_options *options, const measured *item, uint64_t number,
                          const moments *of_piece) {
    if (options->on_piece)
        options->on_piece(options->context, item, weight_piece_at(item->weight, number).first, of_piece);
}

static void merge_piece(const measure_options *options, const piece *p) {
    for (const measured *item = p->item; item < p->item + p->whole; item++)
        tell_of_piece(options, item, 0, &item->moments);
    if (p->whole > 0)
        return;
    moments_merge(&p->item->moments, &p->moments);
    if (p->histogram)
        histogram_merge(p->item->histogram, p->histogram);
    tell_of_piece(options, p->item, p->number, &p->moments);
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
    for (size_t i = 0; i < m->piece_count; i++)
        merge_piece(m->options, &m->pieces[i]);
    m->piece_count = m->task_count = 0;
    return ASSAY_OK;
}

static histogram *histogram_of_next_piece(measuring *m) {
    if (!m->histograms)
        m->histograms = arena_alloc_unzeroed(m->arena, ROUND_PIECES, sizeof *m->histograms);
    return memset(&m->histograms[m->piece_count], 0, sizeof *m->histograms);
}

static void plan_piece(measuring *m, measured *item, uint64_t number, bool whole) {
    file_span span = weight_piece_at(item->weight, number).span;
    if (m->task_count == 0 || !span_absorbs(&m->tasks[m->task_count - 1].span, span))
        m->tasks[m->task_count++] = (task){m->piece_count, 0, span};
    task *t = &m->tasks[m->task_count - 1];
    piece *last = t->count > 0 ? &m->pieces[m->piece_count - 1] : NULL;
    if (whole && last && last->whole > 0 && last->item + last->whole == item) {
        last->whole++;
        return;
    }
    histogram *h = item->histogram && !whole ? histogram_of_next_piece(m) : NULL;
    m->pieces[m->piece_count++] = (piece){item, whole, number, .histogram = h};
    t->count++;
}

static assay_status measure_all(measuring *m, measured *items, size_t count, assay_error *err) {
    for (measured *item = items; item < items + count; item++) {
        for (uint64_t number = 0, end = item->undecodable ? 0 : weight_piece_count(item->weight);
             number < end; number++) {
            if (m->piece_count == ROUND_PIECES)
                TRY(run_round(m, err));
            plan_piece(m, item, number, end == 1);
        }
    }
    return m->piece_count > 0 ? run_round(m, err) : ASSAY_OK;
}

assay_status measure_weights(arena *a, measured *items, size_t count, const measure_options *options,
                             assay_error *err) {
    TRY(isa_check_environment(err));
    if (count == 0)
        return ASSAY_OK;
    uint64_t bytes = 0, download = 0;
    for (measured *item = items; item < items + count; item++) {
        item->undecodable = weight_undecodable(item->weight);
        if (item->undecodable)
            continue;
        bytes = count_add(bytes, weight_bytes(item->weight));
        download = count_add(download, weight_download_bytes(item->weight, READ_BY_PIECES));
    }
    store *s = items->weight->data->container->file->store;
    TRY(store_admit(s, download, err));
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
