#include "analysis/stats.h"
#include "base/sort.h"
#include "command/updates.h"

/* After "disk", the first of `columns`, in their order. */
#define SORT_CHOICES "disk|name|type|count|l2|mean|std|mean_abs|max_abs|min|max|zeros|nan|inf"

static const column columns[] = {
    COLUMN(stats_row, name, UNIT_NONE),
    COLUMN(stats_row, type, UNIT_NONE),
    COLUMN(stats_row, count, UNIT_ROUNDED),
    COLUMN(stats_row, l2, UNIT_NONE),
    COLUMN(stats_row, mean, UNIT_NONE),
    COLUMN(stats_row, std, UNIT_NONE),
    COLUMN(stats_row, mean_abs, UNIT_NONE),
    COLUMN(stats_row, max_abs, UNIT_NONE),
    COLUMN(stats_row, min, UNIT_NONE),
    COLUMN(stats_row, max, UNIT_NONE),
    COLUMN(stats_row, zeros, UNIT_ROUNDED),
    COLUMN(stats_row, nan, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, inf, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, layer, UNIT_NONE),
    COLUMN(stats_row, role, UNIT_NONE),
    COLUMN(stats_row, suspect, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, not_decoded, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, bin_start, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, bin_width, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, bins, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(stats_row, chart, UNIT_NONE, .heading = "from min to max", .shown = TEXT_ONLY),
    COLUMN(stats_row, note, UNIT_NONE, .heading = "", .shown = TEXT_ONLY),
};

typedef struct {
    stats_options stats;
    int sort;
    const char *against;
} stats_request;

/* A row, and a copy of the cell that it is sorted by. */
typedef struct {
    union {
        str text;
        maybe_real real;
    } cell;
    size_t row;
} sort_key;

typedef struct {
    stats_request asked;
    weight_stats stats;
    const sort_key *order; /* NULL if the rows stay as they are */
    const updates_view *updates;
} stats_answer;

static const column *sort_column(const stats_request *asked) {
    return asked->sort > 0 ? &columns[asked->sort - 1] : NULL;
}

static const sort_key *sorted_rows(arena *a, const weight_stats *stats, const column *by) {
    sort_key *keys = arena_alloc_unzeroed(a, stats->row_count, sizeof *keys);
    arena *scratch = arena_child(a);
    for (size_t i = 0; i < stats->row_count; i++) {
        stats_row row = stats_row_at(scratch, stats, i);
        memcpy(&keys[i].cell, (const char *)&row + by->offset, sizeof keys[i].cell);
        keys[i].row = i;
    }
    sort_stable(scratch, keys, stats->row_count, sizeof *keys, compare_by_column,
                &(column){.kind = by->kind});
    arena_free(scratch);
    return keys;
}

static assay_status run(request *q, const void *options, const void **answer, assay_error *err) {
    stats_answer *a = NEW(q->arena, stats_answer);
    *answer = a;
    a->asked = *(const stats_request *)options;
    a->asked.stats.threads = q->source.threads;
    const model *m;
    TRY(request_model(q, 0, &m, err));
    if (m->kind == KIND_SETTINGS)
        return FAIL(err, ASSAY_NOT_FOUND, "%s: there is a config, but no weights to measure", m->source);

    TRY(updates_run(q, m, a->asked.against, a->asked.stats.match, &a->updates, err));
    TRY(measure_model(q->arena, m, &a->asked.stats, &a->stats, err));
    if (sort_column(&a->asked))
        a->order = sorted_rows(q->arena, &a->stats, sort_column(&a->asked));
    if (a->stats.out_of_reach > 0 || m->files.count < m->files_expected)
        q->verdict = ASSAY_INCOMPLETE;
    return ASSAY_OK;
}

static void make_row(const void *answer, size_t index, arena *scratch, void *out) {
    const stats_answer *a = answer;
    *(stats_row *)out = stats_row_at(scratch, &a->stats, a->order ? a->order[index].row : index);
}

static text_style style_of(const void *row) {
    const stats_row *s = row;
    if (s->suspect)
        return s->nan > 0 || s->inf > 0 ? STYLE_ERROR : STYLE_WARNING;
    return s->not_decoded ? STYLE_DIM : STYLE_PLAIN;
}

static uint64_t column_bits(const table *t, const char *names) {
    uint64_t bits = 0;
    for (str rest = str_of(names), name; str_split(&rest, ' ', &name);)
        for (size_t i = 0; i < t->column_count; i++)
            bits |= (uint64_t)str_is(name, t->columns[i].name) << i;
    return bits;
}

/* Text has room for only some of the measures, but always shows the one that it is sorted by. */
static uint64_t hidden_columns(const report *r, const table *t, const stats_request *asked) {
    uint64_t hidden = asked->stats.histogram ? 0 : column_bits(t, "bin_start bin_width bins chart");
    hidden |= asked->stats.roles ? 0 : column_bits(t, "layer role");
    if (report_is_text(r)) {
        hidden |= column_bits(t, asked->stats.histogram ? "l2 mean mean_abs max_abs zeros" : "min max");
        hidden &= ~column_bits(t, sort_column(asked) ? sort_column(asked)->name : "");
    }
    return hidden;
}

static void describe_total(report *r, const weight_stats *s) {
    const stats_row *total = &s->total;
    report_text(r, STYLE_PLAIN, "%s", plural(r->arena, s->shown, "tensor"));
    if (s->shown < s->model->weights.count)
        report_text(r, STYLE_PLAIN, " of %s", worded(r->arena, put_grouped, s->model->weights.count));
    if (total->mean.known)
        report_text(r, STYLE_PLAIN, ", %s: l2 %.4g, mean %.4g, std %.4g, from %.4g to %.4g, %.3g%% zeros",
                    plural(r->arena, total->count, "value"), total->l2.value, total->mean.value,
                    total->std.value, total->min.value, total->max.value,
                    100 * (double)total->zeros / (double)total->count);
    report_newline(r);

    if (s->suspect > 0)
        report_line(r, style_of(total), "%s, marked with !", plural(r->arena, s->suspect, "suspect tensor"));
    else if (total->mean.known)
        report_line(r, STYLE_GOOD, "No NaN, infinity or other suspect values%s",
                    s->not_decoded > 0 ? " in what was decoded" : "");
    if (s->not_decoded > 0)
        report_line(r, STYLE_WARNING, "%s not decoded, and left out of the totals",
                    plural(r->arena, s->not_decoded, "tensor"));
}

static void describe(report *r, const void *answer) {
    const stats_answer *a = answer;
    table t = {.key = a->stats.groups ? "groups" : "tensors",
               .columns = columns,
               .column_count = COUNT_OF(columns),
               .rows = a,
               .row_count = a->stats.row_count,
               .row_size = sizeof(stats_row),
               .style_of = style_of,
               .make_row = make_row};
    t.hidden = hidden_columns(r, &t, &a->asked);
    report_table(r, &t);
    if (t.row_count > 0)
        report_newline(r);
    describe_total(r, &a->stats);

    report_open(r, "total", '{');
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i].shown != TEXT_ONLY && !(t.hidden >> i & 1))
            report_cell(r, columns[i].name, columns[i].kind,
                        (const char *)&a->stats.total + columns[i].offset);
    report_close(r, '}');
    describe_updates(r, a->updates);
}

static const option options[] = {
    OPTION(TEXT, stats_request, stats.match, "match", "GLOB",
           "only tensors whose whole name matches, such as '*.attn_*'"),
    OPTION(CHOICE, stats_request, sort, "sort", SORT_CHOICES,
           "the order of the rows, largest first (default: disk)"),
    OPTION(CHOICE, stats_request, stats.group, "group", GROUP_CHOICES,
           "one row for each group, measured as a whole"),
    OPTION(FLAG, stats_request, stats.roles, "roles", NULL, "add each tensor's layer and role"),
    OPTION(FLAG, stats_request, stats.histogram, "histogram", NULL,
           "also show how the values are distributed"),
    OPTION(TEXT, stats_request, against, "against", "BASE",
           "for a LoRA, also relate each update to its weight in this model"),
    END_OF_OPTIONS,
};

const command stats_command = {
    .info = {"stats", "SRC...", "norms and health of the decoded weights; for a LoRA, of each update",
             "assay stats model.gguf\n"
             "assay stats ./model --group layer --sort max_abs\n"
             "assay stats ./model --match '*.mlp.*' --histogram\n"
             "assay stats ./adapter --against ./base",
             1, 1, true},
    .options = options,
    .options_size = sizeof(stats_request),
    .run = run,
    .describe = describe,
};
