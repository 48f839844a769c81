/* The public functions on weights and their values. */
#include "base/checked.h"
#include "base/pool.h"
#include "base/suggest.h"
#include "codec/byte_order.h"
#include "command/command.h"
#include "command/entry.h"
#include "packing/reader.h"

/* Enough that a thread is worth starting, and a remote read worth its wait. */
#define TASK_VALUES (2 * MIB)

bool assay_model_weight(const assay_model *handle, size_t index, assay_weight *out) {
    if (index >= handle->model->weights.count)
        return false;
    const weight *w = &handle->model->weights.items[index];
    *out = (assay_weight){w->name.data,  weight_type_name(w),      w->shape.dims,
                          w->shape.rank, shape_elements(w->shape), index};
    return true;
}

static assay_status require_readable(const model *m, const weight *w, assay_elements as, assay_error *err) {
    const char *why = as == ASSAY_FLOATS ? weight_undecodable(w) : tensor_unreadable(w->data);
    return why ? FAIL(err, ASSAY_DAMAGED, "%s: %s can't be read: %s", m->source, w->name.data, why)
               : ASSAY_OK;
}

typedef struct {
    const assay_model *handle;
    str name;
    assay_weight *out;
    arena *arena;
} finding;

static assay_status find(void *context, assay_error *err) {
    finding *f = context;
    const model *m = f->handle->model;
    size_t at = map_find(&m->weights.names, f->name);
    if (assay_model_weight(f->handle, at, f->out))
        return require_readable(m, &m->weights.items[at], ASSAY_STORED, err);
    suggester nearest = {.typed = f->name};
    for (size_t i = 0; i < m->weights.count; i++)
        suggest_consider(&nearest, m->weights.items[i].name);
    f->arena = arena_create();
    return FAIL(err, ASSAY_NOT_FOUND, "%s: there is no weight named %s%s", m->source, f->name.data,
                suggestion(f->arena, &nearest, ""));
}

assay_status assay_model_find(const assay_model *handle, const char *name, assay_weight *out,
                              assay_error *err) {
    finding f = {.handle = handle, .name = str_of(name), .out = out};
    assay_status status = enter_library(find, &f, NULL, err);
    arena_free(f.arena);
    return status;
}

typedef struct {
    const model *model;
    size_t index;
    uint64_t first;
    size_t count;
    assay_elements as;
    void *out;
    const assay_options *options;
    arena *arena;
    weight_reader **readers; /* one for each worker */
} reading;

/* About how many stored bytes hold `count` of a weight's values. */
static uint64_t stored_share(const weight *w, size_t count) {
    return (uint64_t)((double)weight_bytes(w) * ((double)count / (double)shape_elements(w->shape)));
}

static assay_status read_part(void *context, size_t task, size_t worker, assay_error *err) {
    const reading *job = context;
    const weight *w = &job->model->weights.items[job->index];
    value_form form = job->as == ASSAY_FLOATS ? VALUES_FLOAT : VALUES_STORED;
    size_t done = task * TASK_VALUES, count = MIN_OF(TASK_VALUES, job->count - done);
    size_t width = value_bytes(w, form);
    char *out = (char *)job->out + done * width;
    TRY(weight_read_as(job->readers[worker], w, form, job->first + done, count, out, err));
    if (form == VALUES_STORED && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        swap_blocks(w->data->type, out, count * width);
    progress_add(stored_share(w, count));
    return progress_poll(err);
}

static assay_status check_request(const reading *job, assay_error *err) {
    if (job->index >= job->model->weights.count)
        return FAIL(err, ASSAY_USAGE, "%s: that weight is not of this model", job->model->source);
    const weight *w = &job->model->weights.items[job->index];
    TRY(require_readable(job->model, w, job->as, err));
    if (count_add(job->first, job->count) > shape_elements(w->shape))
        return FAIL(err, ASSAY_USAGE, "%s has only %" PRIu64 " values", w->name.data,
                    shape_elements(w->shape));
    if (job->as == ASSAY_STORED && (w->packed || w->data->type->block_values > 1))
        return FAIL(err, ASSAY_USAGE, "%s is %s, which can be read only as floats", w->name.data,
                    weight_type_name(w));
    return ASSAY_OK;
}

static assay_status read_values(void *context, assay_error *err) {
    reading *job = context;
    arena *a = job->arena = arena_create();
    source_options options = DEFAULT_SOURCE_OPTIONS;
    TRY(options_bind(a, job->options, &(option_binding){source_option_table, &options}, 1, err));
    TRY(check_request(job, err));
    if (job->count == 0)
        return ASSAY_OK;

    const weight *w = &job->model->weights.items[job->index];
    uint64_t bytes = stored_share(w, job->count);
    TRY(store_admit(job->model->store, weight_download_share(w, job->count), err));
    size_t tasks = (size_t)divide_up(job->count, TASK_VALUES);
    size_t workers = store_workers(job->model->store, options.threads, tasks);
    job->readers = NEW_ARRAY(a, weight_reader *, workers);
    for (size_t i = 0; i < workers; i++)
        job->readers[i] = weight_reader_make(arena_child(a));
    progress_begin("reading weights", bytes);
    return pool_run(read_part, job, tasks, workers, err);
}

assay_status assay_model_read(const assay_model *handle, const assay_weight *which, uint64_t first,
                              size_t count, assay_elements as, void *out, const assay_options *options,
                              assay_error *err) {
    reading job = {handle->model, which->index, first, count, as, out, .options = options};
    assay_status status = enter_library(read_values, &job, options, err);
    arena_free(job.arena);
    return status;
}
