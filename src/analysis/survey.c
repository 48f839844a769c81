#include "analysis/survey.h"

#include "analysis/summary.h"
#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"

/* Each keeps several requests in flight, and may hold megabytes of headers. */
#define MODELS_AT_ONCE_FROM_A_SERVER 4

typedef struct {
    survey *survey;
    source_options options;
    arena **kept; /* for each worker */
} inspection;

survey survey_of_choices(arena *a, const choice_list *choices) {
    survey s = {0};
    for (size_t i = 0; i < choices->count; i++) {
        const choice *c = &choices->items[i];
        PUSH(a, s.rows,
             (survey_row){c, c->source, .name = c->label, .parameters = UNKNOWN_COUNT, .bytes = c->bytes,
                          .quantization = c->is_gguf ? quantization_in_name(c->label) : (str){0}});
        s.bytes = count_add(s.bytes, c->bytes);
    }
    return s;
}

static str copy_if_present(arena *a, str text) {
    return text.data ? str_copy(a, text) : text;
}

/* A GGUF's recipe, or else the type of most of the weights: the packed ones, if there are any. */
static str quantization_of(const summary *s) {
    const weight_table *weights = &s->model->weights;
    if (s->file_type)
        return str_of(s->file_type);
    for (size_t i = 0; weights->packed_count > 0 && i < weights->count; i++)
        if (weights->items[i].packed)
            return str_of(weight_type_name(&weights->items[i]));
    return s->types.count > 0 ? s->types.items[0].name : (str){0};
}

static assay_status fill_row(arena *kept, arena *a, survey_row *row, const source_options *options,
                             assay_error *err) {
    const model *m;
    check_result checked;
    TRY(choice_open(a, row->choice, options, &m, err));
    summary s = summarize_headers(a, m);
    row->format = s.format;
    row->kind = s.kind;
    row->architecture = copy_if_present(kept, s.architecture);
    row->quantization = copy_if_present(kept, quantization_of(&s));
    row->parameters = s.parameters;
    row->bytes = m->partial && row->bytes != UNKNOWN_COUNT ? row->bytes : s.file_bytes;
    for (size_t i = 0; i < m->files.count; i++)
        PUSH(kept, row->files, (held_file){m->files.items[i]->file->identity, m->files.items[i]->file->size});

    TRY(check_model(a, m, NULL, &(check_options){.threads = options->threads}, &checked, err));
    row->health = checked.health;
    row->verdict = health_name(checked.health);
    if (checked.health >= HEALTH_SUSPECT) {
        const finding *worst = checked.findings.items[0];
        row->problem = str_format(kept, "%s: %.*s", worst->rule->id, STR_ARG(worst->message));
    }
    return ASSAY_OK;
}

static assay_status inspect(void *context, size_t task, size_t worker, assay_error *err) {
    const inspection *job = context;
    survey_row *row = &job->survey->rows.items[task];
    arena *kept = job->kept[worker], *a = arena_child(kept);
    assay_status status = fill_row(kept, a, row, &job->options, err);
    arena_free(a);
    if (status == ASSAY_OK || ends_the_call(status))
        return status;
    row->health = HEALTH_BROKEN;
    row->verdict = "unreadable";
    row->problem = str_copy(kept, str_of(err->message));
    return ASSAY_OK;
}

static void count_each_file_once(arena *a, survey *s) {
    name_map seen = {0};
    s->bytes = 0;
    for (size_t i = 0; i < s->rows.count; i++) {
        survey_row *row = &s->rows.items[i];
        row->own_bytes = row->bytes == UNKNOWN_COUNT ? 0 : row->bytes;
        for (size_t j = 0; j < row->files.count; j++)
            if (!identity_is_new(a, &seen, row->files.items[j].identity))
                row->own_bytes -= MIN_OF(row->own_bytes, row->files.items[j].size);
        s->bytes = count_add(s->bytes, row->own_bytes);
    }
}

assay_status survey_inspect(arena *a, survey *s, const source_options *options, assay_error *err) {
    bool from_server = s->rows.count > 0 && s->rows.items[0].choice->place.store->parallel_reads > 0;
    size_t workers =
        pool_workers(options->threads == 0 && from_server ? MODELS_AT_ONCE_FROM_A_SERVER : options->threads,
                     s->rows.count);
    inspection job = {s, *options, NEW_ARRAY(a, arena *, workers)};
    job.options.threads = workers > 1 && !from_server ? 1 : options->threads;
    for (size_t i = 0; i < workers; i++)
        job.kept[i] = arena_child(a);
    progress_begin("reading headers", 0);
    TRY(pool_run(inspect, &job, s->rows.count, workers, err));

    size_t models = 0;
    for (size_t i = 0; i < s->rows.count; i++)
        if (s->rows.items[i].format || !s->rows.items[i].choice->is_doubtful)
            s->rows.items[models++] = s->rows.items[i];
    s->rows.count = models;
    count_each_file_once(a, s);
    return ASSAY_OK;
}
