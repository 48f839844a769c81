/* Which of a repository's quantizations fit. Each header repeats a vocabulary of several megabytes, so from a
 * server only one is read for each model, and the others are sized by their files. */
#include "analysis/fit.h"
#include "base/sort.h"
#include "store/names.h"

typedef struct {
    fit fit;
    uint64_t file_bytes;
} specimen;

typedef struct {
    arena *arena;
    const source_options *source;
    const fit_options *options;
    name_map models;
    LIST(specimen) specimens; /* numbered as `models` */
} comparison;

/* What the quantizations of one model have in common: the file's name up to the quantization. Absent if the
 * choice has to be read by itself. */
static str model_name(const choice *c) {
    str file = str_after_last(c->label, '/'), quantization = quantization_in_name(file);
    bool is_local = c->place.store->parallel_reads == 0;
    if (is_local || !c->is_gguf || !quantization.data || c->bytes == UNKNOWN_COUNT)
        return (str){0};
    return str_take(file, (size_t)(quantization.data - file.data));
}

/* The header is as long in each file, and draft layers take the same share of the rest. */
static uint64_t weights_by_file_size(const specimen *like, uint64_t file_bytes) {
    uint64_t stored = like->fit.weights_bytes + like->fit.draft_bytes;
    uint64_t header = like->file_bytes - stored, rest = file_bytes - MIN_OF(header, file_bytes);
    return rest - (uint64_t)((double)rest * (double)like->fit.draft_bytes / (double)(stored + 1));
}

static void fill_row(arena *a, fit_choice *row, const fit *f) {
    row->context = f->context;
    row->weights_bytes = f->weights_bytes;
    row->cache_bytes = f->cache_bytes;
    row->working_bytes = f->working_bytes;
    row->total_bytes = f->total_bytes;
    row->longest_context = f->longest_context;
    row->fits = f->fits ? datum_keep(a, *f->fits) : NULL;
    row->problem = f->unknowns.count > 0 ? str_copy(a, f->unknowns.items[0]).data : NULL;
}

static assay_status read_choice(comparison *all, const choice *c, fit_choice *row, assay_error *err) {
    arena *a = all->arena, *own = arena_child(a);
    const model *m;
    fit f;
    TRY(choice_open(own, c, all->source, &m, err));
    TRY(model_require_readable(own, m, err));
    TRY(fit_model(own, m, all->options, &f, err));
    fill_row(a, row, &f);
    str name = model_name(c);
    if (name.data && f.weights_bytes != UNKNOWN_COUNT && model_tensor_bytes(m) <= c->bytes) {
        map_add(a, &all->models, name);
        PUSH(a, all->specimens, (specimen){f, c->bytes});
    } else {
        arena_free(own);
    }
    return ASSAY_OK;
}

/* A file that is damaged or gone gets a row that says so. */
static assay_status size_choice(comparison *all, const choice *c, fit_choice *row, assay_error *err) {
    *row = (fit_choice){.name = c->label, .source = c->source, .working_bytes = all->options->working};
    row->context = row->weights_bytes = row->cache_bytes = row->total_bytes = UNKNOWN_COUNT;
    row->longest_context = UNKNOWN_COUNT;
    str name = model_name(c);
    size_t seen = name.data ? map_find(&all->models, name) : NOT_FOUND;
    if (seen < all->specimens.count) {
        const specimen *like = &all->specimens.items[seen];
        fit f = fit_with_weights(all->arena, &like->fit, weights_by_file_size(like, c->bytes));
        fill_row(all->arena, row, &f);
        row->by_file_size = true;
        return ASSAY_OK;
    }
    assay_status status = read_choice(all, c, row, err);
    if (status != ASSAY_DAMAGED && status != ASSAY_NOT_FOUND)
        return status;
    row->problem = str_copy(all->arena, str_of(err->message)).data;
    return ASSAY_OK;
}

static int compare_weights(const void *a, const void *b, const void *unused) {
    return compare_u64(&((const fit_choice *)a)->weights_bytes, &((const fit_choice *)b)->weights_bytes,
                       unused);
}

assay_status fit_choices(arena *a, store *s, const source_options *source, const fit_options *options,
                         fit_choice_list *out, assay_error *err) {
    choice_list found = {0}, models = {0};
    TRY(choices_list(a, s, 1, &found, &(str_list){0}, err));
    EACH (const choice, c, found)
        if (!c->is_companion && !c->is_doubtful)
            PUSH(a, models, *c);
    comparison all = {a, source, options};
    for (size_t i = 0; i < models.count && models.count > 1; i++) {
        PUSH(a, *out, (fit_choice){0});
        TRY(size_choice(&all, &models.items[i], &out->items[i], err));
    }
    sort_stable(a, out->items, out->count, sizeof *out->items, compare_weights, NULL);
    return ASSAY_OK;
}
