#include "model/fetch.h"

#include "base/pool.h"

/* Starting a thread costs about as much as reading this many local files. */
#define FILES_PER_WORKER 8

typedef struct {
    arena *kept;
    reader_scratch scratch;
} fetch_worker;

typedef struct {
    fetcher *fetcher;
    fetch_item *items;
    fetch_worker *workers;
} fetch_job;

static assay_status fetch_shard(fetcher *f, fetch_worker *w, const char *name, fetch_item *item,
                                assay_error *err) {
    const store_file *file;
    assay_status status = store_open(f->model->store, w->kept, name, &file, err);
    if (status != ASSAY_OK)
        return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
    container *c = item->container = NEW(w->kept, container);
    TRY(container_read(w->kept, &w->scratch, file, c, err));
    if (atomic_fetch_add(&f->tensors_read, c->tensor_count) + c->tensor_count > MAX_TENSORS)
        return FAIL(err, ASSAY_DAMAGED, "%s: it has more than the limit of 4,000,000 tensors",
                    f->model->source);

    /* The names are hashed here, on every core, while they are still in the cache. */
    uint64_t *hashes = arena_alloc_unzeroed(w->kept, c->tensor_count, sizeof *hashes);
    for (size_t i = 0; i < c->tensor_count; i++)
        hashes[i] = name_hash(c->tensors[i].name);
    item->name_hashes = hashes;
    return ASSAY_OK;
}

static assay_status fetch_one(void *context, size_t task, size_t worker, assay_error *err) {
    const fetch_job *job = context;
    fetch_worker *w = &job->workers[worker];
    fetch_item *item = &job->items[task];
    store *s = job->fetcher->model->store;
    const char *name = path_join(w->kept, job->fetcher->model->folder, item->name.data);
    if (item->kind == ITEM_SHARD)
        return fetch_shard(job->fetcher, w, name, item, err);
    if (item->kind == ITEM_DOCUMENT)
        return document_read(w->kept, s, name, &item->document, &item->defects, err);
    item->index = NEW(w->kept, shard_index);
    return index_read(w->kept, s, name, false, item->index, &item->defects, err);
}

assay_status fetch_items(arena *a, fetcher *f, fetch_item *items, size_t count, assay_error *err) {
    const store *s = f->model->store;
    size_t worthwhile = s->parallel_reads > 0 ? count : 1 + count / FILES_PER_WORKER;
    size_t workers = store_workers(s, f->threads, worthwhile);
    arena *scratch = arena_child(a);
    fetch_job job = {f, items, NEW_ARRAY(scratch, fetch_worker, workers)};
    for (size_t i = 0; i < workers; i++)
        job.workers[i] = (fetch_worker){arena_child(a), reader_scratch_make(arena_child(scratch))};
    assay_status status = pool_run(fetch_one, &job, count, workers, err);
    arena_free(scratch);
    return status;
}
