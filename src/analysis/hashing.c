/* A digest takes its bytes in order, so the work is shared out by item. Small items that lie side by side are
 * read in one go. Where reads are slow, a large item is fetched in parts at once, which then take turns. */
#include "analysis/hashing.h"

#include "base/checked.h"
#include "base/guard.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/sort.h"
#include "base/wait.h"
#include "packing/reader.h"

#define FEWEST_SHARES 8 /* that a download is divided into */

/* An item that is fetched in parts. */
typedef struct {
    hasher *hasher;
    uint64_t hashed; /* under the job's lock */
} relay;

typedef struct {
    hash_item *items;
    size_t count;
    file_span span;
    relay *relay; /* NULL unless it is a part */
} task;

typedef struct {
    arena *arena;
    weight_reader *reader;
    char *buffer;
    hasher *hashers[HASH_GIT + 1];
} worker;

typedef struct {
    LIST(task) tasks;
    worker *workers;
    size_t read_bytes;
    uint64_t largest_whole; /* of the items that come from a server through one request */
    pthread_mutex_t lock;
    pthread_cond_t turn;
    bool has_failed;
} job;

hash_item hash_item_of_file(arena *a, const store_file *file, hash_algorithm algorithm) {
    container *c = NEW(a, container);
    tensor *t = NEW(a, tensor);
    c->file = file;
    *t = (tensor){.type = &type_table[TYPE_U8], .container = c, .bytes = file->size};
    return (hash_item){t, file->size, algorithm};
}

/* ---- Planning ---- */

static assay_status plan_item(arena *a, job *j, hash_item *item, assay_error *err) {
    const tensor *t = item->tensor;
    file_span whole = {t->strides ? NULL : t->container->file, t->offset, item->bytes};
    task *last = j->tasks.count > 0 ? &j->tasks.items[j->tasks.count - 1] : NULL;
    if (last && !last->relay && span_absorbs(&last->span, whole)) {
        last->count++;
        return ASSAY_OK;
    }
    if (!whole.file || whole.file->store->parallel_reads == 0 || item->bytes <= j->largest_whole) {
        PUSH(a, j->tasks, (task){item, 1, whole});
        return ASSAY_OK;
    }
    relay *r = NEW(a, relay);
    TRY(hasher_make(a, item->algorithm, &r->hasher, err));
    for (uint64_t start = 0; start < item->bytes; start += j->read_bytes)
        PUSH(a, j->tasks,
             (task){item, 1, {whole.file, t->offset + start, MIN_OF(j->read_bytes, item->bytes - start)}, r});
    return ASSAY_OK;
}

/* So that no core is left with a large item at the end. The parts of one stay in order. */
static int largest_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return compare_counts(((const task *)b)->items->bytes / MIB, ((const task *)a)->items->bytes / MIB);
}

/* ---- Working ---- */

static void finish(worker *w, hasher *h, hash_item *item) {
    char digits[MAX_DIGEST_DIGITS + 1];
    item->digest = str_copy(w->arena, hasher_end(h, digits));
}

static assay_status hash_whole(const job *j, worker *w, hash_item *item, assay_error *err) {
    hasher **h = &w->hashers[item->algorithm];
    if (!*h)
        TRY(hasher_make(w->arena, item->algorithm, h, err));
    hasher_begin(*h, item->bytes);
    for (uint64_t start = 0; start < item->bytes; start += j->read_bytes) {
        size_t size = (size_t)MIN_OF(j->read_bytes, item->bytes - start);
        TRY(start > 0 ? progress_poll(err) : ASSAY_OK);
        TRY(tensor_read_bytes(w->reader, item->tensor, start, size, w->buffer, err));
        hasher_add(*h, w->buffer, size);
        progress_add(size);
    }
    finish(w, *h, item);
    return ASSAY_OK;
}

/* False if its turn will never come. */
static bool wait_for_turn(job *j, const relay *r, uint64_t start, assay_error *err) {
    for (;;) {
        pthread_mutex_lock(&j->lock);
        if (r->hashed != start && !j->has_failed)
            wait_briefly(&j->turn, &j->lock);
        bool is_due = r->hashed == start, has_failed = j->has_failed;
        pthread_mutex_unlock(&j->lock);
        if (is_due || has_failed)
            return is_due;
        progress_poll(err); /* a cancellation fails the part that this one waits for */
    }
}

typedef struct {
    job *job;
    worker *worker;
    const task *task;
    bool was_hashed;
} part;

static assay_status hash_part(void *context, assay_error *err) {
    part *p = context;
    const task *t = p->task;
    hasher *h = t->relay->hasher;
    uint64_t start = t->span.offset - t->items->tensor->offset;
    size_t size = (size_t)t->span.bytes;
    TRY(tensor_read_bytes(p->worker->reader, t->items->tensor, start, size, p->worker->buffer, err));
    progress_add(size);
    p->was_hashed = wait_for_turn(p->job, t->relay, start, err);
    if (!p->was_hashed)
        return ASSAY_OK; /* the part that failed tells why */
    if (start == 0)
        hasher_begin(h, t->items->bytes);
    hasher_add(h, p->worker->buffer, size);
    if (start + size == t->items->bytes)
        finish(p->worker, h, t->items);
    return ASSAY_OK;
}

static assay_status run_part(part p, assay_error *err) {
    assay_status status = guard_run(hash_part, &p, err);
    pthread_mutex_lock(&p.job->lock);
    p.job->has_failed |= status != ASSAY_OK;
    p.task->relay->hashed += p.was_hashed ? p.task->span.bytes : 0;
    pthread_cond_broadcast(&p.job->turn);
    pthread_mutex_unlock(&p.job->lock);
    return status;
}

static assay_status run_task(void *context, size_t number, size_t worker_number, assay_error *err) {
    job *j = context;
    worker *w = &j->workers[worker_number];
    const task *t = &j->tasks.items[number];
    weight_reader_expect(w->reader, t->span);
    if (t->relay)
        return run_part((part){j, w, t}, err);
    if (t->count > 1)
        TRY(weight_reader_preload(w->reader, t->span, err));
    for (size_t i = 0; i < t->count; i++)
        TRY(hash_whole(j, w, &t->items[i], err));
    return ASSAY_OK;
}

assay_status hash_items(arena *a, store *s, hash_item *items, size_t count, uint64_t threads,
                        assay_error *err) {
    job j = {.read_bytes = MAX_OF(LOCAL_READ_BYTES, s->efficient_read_bytes),
             .lock = PTHREAD_MUTEX_INITIALIZER,
             .turn = PTHREAD_COND_INITIALIZER};
    uint64_t total = 0, download = 0;
    for (const hash_item *item = items; item < items + count; item++) {
        uint64_t whole = tensor_download_bytes(item->tensor, READ_IN_ORDER);
        total = count_add(total, item->bytes);
        download = count_add(download, item->tensor->strides ? whole : MIN_OF(whole, item->bytes));
    }
    TRY(store_admit(s, download, err));
    j.largest_whole = MAX_OF(j.read_bytes, total / FEWEST_SHARES);
    for (size_t i = 0; i < count; i++)
        TRY(plan_item(a, &j, &items[i], err));
    sort_stable(a, j.tasks.items, j.tasks.count, sizeof *j.tasks.items, largest_first, NULL);

    size_t workers = store_workers(s, threads, j.tasks.count);
    arena *buffers = arena_child(a);
    j.workers = NEW_ARRAY(a, worker, workers);
    for (size_t i = 0; i < workers; i++)
        j.workers[i] = (worker){arena_child(a), weight_reader_make(arena_child(buffers)),
                                arena_alloc_unzeroed(buffers, j.read_bytes, 1)};
    progress_begin("hashing", total);
    assay_status status = pool_run(run_task, &j, j.tasks.count, workers, err);
    arena_free(buffers);
    return status;
}
