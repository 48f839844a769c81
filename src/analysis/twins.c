/* Models are told apart as cheaply as they can be: by their headers, then by the start of each tensor, and
 * only those still alike by all their bytes. Fine-tunes of one base part ways at the second step. */
#include "analysis/digests.h"
#include "analysis/survey.h"
#include "base/checked.h"
#include "base/pool.h"
#include "base/sort.h"

#define SAMPLE_BYTES 4096

typedef struct {
    survey *survey;
    source_options options;
    uint64_t most_bytes;
    arena **kept;  /* for each worker */
    str *problems; /* for each row */
} comparison;

static assay_status digest_of_row(arena *a, const comparison *c, const survey_row *row, digests *out,
                                  assay_error *err) {
    const model *m;
    TRY(choice_open(a, row->choice, &c->options, &m, err));
    return digest_model(a, m, &(digest_options){.threads = c->options.threads, .most_bytes = c->most_bytes},
                        out, err);
}

static assay_status digest_row(void *context, size_t task, size_t worker, assay_error *err) {
    const comparison *c = context;
    survey_row *row = &c->survey->rows.items[task];
    if (!row->digest.data)
        return ASSAY_OK;
    arena *kept = c->kept[worker], *a = arena_child(kept);
    digests found;
    assay_status status = digest_of_row(a, c, row, &found, err);
    row->digest = status == ASSAY_OK && found.model.data ? str_copy(kept, found.model) : (str){0};
    arena_free(a);
    if (status != ASSAY_OK)
        c->problems[task] = str_format(kept, "%s was not compared: %s", row->source, err->message);
    return ends_the_call(status) ? status : ASSAY_OK;
}

/* Rows that are left by themselves lose their digest, and take no further part. */
static twin_list group_by_digest(arena *a, survey *s) {
    name_map seen = {0};
    twin_list groups = {0};
    for (size_t i = 0; i < s->rows.count; i++) {
        const survey_row *row = &s->rows.items[i];
        if (!row->digest.data)
            continue;
        size_t at = map_add(a, &seen, row->digest);
        if (at >= groups.count)
            PUSH(a, groups, (twin_group){row->digest});
        PUSH(a, groups.items[at].copies, row);
    }
    size_t kept = 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (groups.items[i].copies.count > 1)
            groups.items[kept++] = groups.items[i];
        else
            s->rows.items[groups.items[i].copies.items[0] - s->rows.items].digest = (str){0};
    }
    groups.count = kept;
    return groups;
}

static uint64_t spare_bytes(const twin_group *group) {
    uint64_t all = 0, smallest = UINT64_MAX;
    for (size_t i = 0; i < group->copies.count; i++) {
        all = count_add(all, group->copies.items[i]->own_bytes);
        smallest = MIN_OF(smallest, group->copies.items[i]->bytes);
    }
    return all - MIN_OF(all, smallest);
}

static int most_wasteful_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return compare_counts(((const twin_group *)b)->spare_bytes, ((const twin_group *)a)->spare_bytes);
}

assay_status find_twins(arena *a, survey *s, const source_options *options, twin_list *out,
                        str_list *problems, assay_error *err) {
    static const uint64_t steps[] = {0, SAMPLE_BYTES, UNKNOWN_COUNT};
    size_t workers = pool_workers(options->threads, s->rows.count);
    comparison c = {s, *options, .kept = NEW_ARRAY(a, arena *, workers),
                    .problems = NEW_ARRAY(a, str, s->rows.count)};
    for (size_t i = 0; i < workers; i++)
        c.kept[i] = arena_child(a);
    for (size_t i = 0; i < s->rows.count; i++) /* a link to an earlier row's files is no second copy */
        s->rows.items[i].digest =
            s->rows.items[i].format && s->rows.items[i].own_bytes > 0 ? STR("") : (str){0};

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        /* A whole model keeps all cores busy by itself, and a disk does better with one at a time. */
        bool reads_all = steps[i] == UNKNOWN_COUNT;
        c.most_bytes = steps[i];
        c.options.threads = reads_all ? options->threads : 1;
        TRY(pool_run(digest_row, &c, s->rows.count, reads_all ? 1 : workers, err));
        *out = group_by_digest(a, s);
    }
    for (size_t i = 0; i < out->count; i++)
        out->items[i].spare_bytes = spare_bytes(&out->items[i]);
    sort_stable(a, out->items, out->count, sizeof *out->items, most_wasteful_first, NULL);
    for (size_t i = 0; i < s->rows.count; i++)
        if (c.problems[i].data)
            PUSH(a, *problems, c.problems[i]);
    return ASSAY_OK;
}
