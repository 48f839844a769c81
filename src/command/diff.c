#include "analysis/diff/diff.h"
#include "analysis/damage.h"
#include "analysis/grouping.h"
#include "base/json_write.h"
#include "base/sort.h"
#include "command/command.h"
#include "model/names.h"

#define ROWS_SHOWN 10
#define CHART_COLUMNS 96

typedef struct {
    diff_options diff;
    bool all;
} command_options;

typedef struct {
    diff diff;
    str verdict;
    const char *other;
    size_t shown; /* how many rows of each kind the text has */
} answer;

static const column row_columns[] = {
    COLUMN(diff_row, name, UNIT_NONE),
    COLUMN(diff_row, name_b, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, layer, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, role, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, status, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, identical, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, type_a, UNIT_NONE, .heading = "A"),
    COLUMN(diff_row, type_b, UNIT_NONE, .heading = "B"),
    COLUMN(diff_row, shape_a, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, shape_b, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(diff_row, max_abs, UNIT_NONE, .heading = "max abs"),
    COLUMN(diff_row, relative, UNIT_NONE),
    COLUMN(diff_row, rmse, UNIT_NONE),
    COLUMN(diff_row, cosine, UNIT_FIXED),
    COLUMN(diff_row, non_finite, UNIT_GROUPED, .heading = "NaN or inf"),
    COLUMN(diff_row, note, UNIT_NONE),
};

static const column setting_columns[] = {
    COLUMN(setting_change, key, UNIT_NONE),
    COLUMN(setting_change, a, UNIT_NONE),
    COLUMN(setting_change, b, UNIT_NONE),
    COLUMN(setting_change, first_item, UNIT_NONE),
};

static const column layer_columns[] = {COLUMN(layer_change, layer, UNIT_NONE),
                                       COLUMN(layer_change, relative, UNIT_NONE)};

typedef struct {
    const diff *diff;
    const grouping *roles;
} placed_rows;

static void make_placed_row(const void *rows, size_t index, arena *scratch, void *out) {
    (void)scratch;
    const placed_rows *placed = rows;
    diff_row *row = out;
    *row = diff_row_at(placed->diff, index);
    row->layer = name_layer(row->name);
    row->role = group_of(placed->roles, row->name, row->type_a);
}

static void describe_rows(report *r, const diff *d) {
    placed_rows rows = {d};
    assay_error err;
    if (grouping_make(r->arena, d->first, GROUP_ROLE, &rows.roles, &err) != ASSAY_OK)
        report_abandon(r, &err);
    else
        report_table(r, &(table){"tensors", row_columns, COUNT_OF(row_columns), &rows, d->rows.count,
                                 sizeof(diff_row), .make_row = make_placed_row});
}

static void describe_data(report *r, const answer *result) {
    const diff *d = &result->diff;
    REPORT(r, "other", result->other);
    REPORT(r, "summary", result->verdict);
    REPORT(r, "differs", d->differs);
    REPORT(r, "relative", d->relative);
    REPORT(r, "only_in_a", d->only_in[0]);
    REPORT(r, "only_in_b", d->only_in[1]);
    REPORT(r, "unpaired_a", d->unpaired[0]);
    REPORT(r, "unpaired_b", d->unpaired[1]);
    REPORT(r, "unread", d->unread);
    describe_rows(r, d);
    report_table(r, &(table){TABLE("layers", layer_columns, d->layers.items, d->layers.count)});
    report_table(r, &(table){TABLE("settings", setting_columns, d->settings.items, d->settings.count)});
    report_table(r,
                 &(table){TABLE("bookkeeping", setting_columns, d->bookkeeping.items, d->bookkeeping.count)});
}

/* Starts a section of `count` lines, and returns how many of them to write. */
static size_t begin_section(report *r, const answer *result, const char *title, size_t count) {
    if (count == 0)
        return 0;
    report_newline(r);
    report_text(r, STYLE_BOLD, "%s", title);
    if (count > result->shown)
        report_text(r, STYLE_DIM, " (%zu of %s: --all shows the rest)", result->shown,
                    worded(r->arena, put_grouped, count));
    report_newline(r);
    return MIN_OF(count, result->shown);
}

typedef struct {
    size_t row;
    bool is_dire; /* a value went NaN, or there is no measure and so it may be anything */
    double relative;
} change;

static int largest_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    const change *x = a, *y = b;
    return x->is_dire != y->is_dire ? y->is_dire - x->is_dire
                                    : (x->relative < y->relative) - (x->relative > y->relative);
}

static void write_largest_changes(report *r, const answer *result) {
    const diff *d = &result->diff;
    LIST(change) changes = {0};
    bool has_non_finite = false, has_note = false;
    for (size_t i = 0; changes.count < d->in_state[PAIR_CHANGED]; i++) {
        diff_row row = diff_row_at(d, i);
        if (row.state != PAIR_CHANGED)
            continue;
        PUSH(r->arena, changes,
             (change){i, row.non_finite > 0 || !row.relative.known,
                      row.relative.known ? row.relative.value : -1});
        has_note |= row.note != NULL;
        has_non_finite |= !row.note && row.non_finite > 0;
    }
    sort_stable(r->arena, changes.items, changes.count, sizeof(change), largest_first, NULL);
    size_t shown = begin_section(r, result, "Largest changes", changes.count);
    diff_row *rows = NEW_ARRAY(r->arena, diff_row, shown);
    for (size_t i = 0; i < MIN_OF(shown, changes.count); i++)
        rows[i] = diff_row_at(d, changes.items[i].row);
    table t = {TABLE(NULL, row_columns, rows, shown), .indent = "  "};
    t.hidden = (has_non_finite ? 0 : table_column_bit(&t, "NaN or inf")) |
               (has_note ? 0 : table_column_bit(&t, "note"));
    report_table(r, &t);
}

static void write_chart(report *r, const diff *d) {
    static const char *const bars[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const layer_change *layers = d->layers.items, *worst = layers;
    for (size_t i = 0; i < d->layers.count; i++)
        worst = layers[i].relative.value > worst->relative.value ? &layers[i] : worst;
    if (d->layers.count < 2 || !(worst->relative.value > 0))
        return;
    size_t step = (size_t)divide_up(d->layers.count, CHART_COLUMNS);
    builder chart = {.arena = r->arena};
    for (size_t first = 0; first < d->layers.count; first += step) {
        double height = 0;
        for (size_t i = first; i < MIN_OF(first + step, d->layers.count); i++)
            height = MAX_OF(height, layers[i].relative.value / worst->relative.value);
        put_c(&chart, bars[height > 0 ? 1 + (size_t)(MIN_OF(height, 1) * 7 + 0.5) : 0]);
    }
    report_newline(r);
    report_line(r, STYLE_BOLD, "Relative change by layer");
    report_line(r, STYLE_PLAIN, "  0 %s %zu   most in layer %" PRIu64 ": %.3g", builder_str(&chart).data,
                d->layers.count - 1, worst->layer, worst->relative.value);
}

typedef const char *(*wording_fn)(arena *a, const diff_row *row);

/* The `count` rows that `wording` has something to say of, with those that it says the same of on
 * one line. */
static void write_rows(report *r, const answer *result, const char *title, size_t count, wording_fn wording) {
    const diff *d = &result->diff;
    LIST(str_list) names = {0};
    name_map remarks = {0};
    for (size_t i = 0; count > 0 && i < d->rows.count; i++) {
        diff_row row = diff_row_at(d, i);
        const char *remark = wording(r->arena, &row);
        size_t at = remark ? map_add(r->arena, &remarks, str_of(remark)) : NOT_FOUND;
        if (at == names.count)
            PUSH(r->arena, names, (str_list){0});
        if (at < names.count)
            PUSH(r->arena, names.items[at], row.name);
    }
    size_t shown = begin_section(r, result, title, names.count);
    for (size_t i = 0; i < MIN_OF(shown, names.count); i++) {
        builder some = {.arena = r->arena};
        put_some(&some, names.items[i].items, names.items[i].count, result->shown == SIZE_MAX ? SIZE_MAX : 1);
        report_line(r, STYLE_PLAIN, "  %s: %s", remarks.names.items[i].data, builder_str(&some).data);
    }
}

static const char *word_reshaped(arena *a, const diff_row *row) {
    return row->state == PAIR_RESHAPED
               ? str_format(a, "%s -> %s", shape_text(a, row->shape_a), shape_text(a, row->shape_b)).data
               : NULL;
}

static const char *word_retyped(arena *a, const diff_row *row) {
    return row->retyped ? str_format(a, "%s -> %s", row->type_a, row->type_b).data : NULL;
}

static const char *word_incomparable(arena *a, const diff_row *row) {
    (void)a;
    return row->state == PAIR_INCOMPARABLE ? row->note : NULL;
}

static void write_names(report *r, const answer *result, const char *title, const str_list *names) {
    size_t shown = begin_section(r, result, title, names->count);
    for (size_t i = 0; i < shown; i++)
        report_line(r, STYLE_PLAIN, "  %s", names->items[i].data);
}

/* Long strings, such as templates, are shown from where they part. */
static void put_setting(builder *b, const datum *own, const datum *other) {
    enum { WIDTH = 40, LEAD = 10 };
    str text = datum_string(own), other_text = datum_string(other);
    size_t alike = 0;
    while (alike < MIN_OF(text.size, other_text.size) && text.data[alike] == other_text.data[alike])
        alike++;
    if (!own) {
        put_c(b, "(absent)");
    } else if (alike > WIDTH) {
        for (alike -= LEAD; alike > 0 && (text.data[alike] & 0xC0) == 0x80;)
            alike--;
        put_c(b, "...");
        put_abridged(b, str_drop(text, alike), WIDTH);
    } else {
        put_preview(b, own, WIDTH);
    }
}

static void write_settings(report *r, const answer *result) {
    const setting_changes *settings = &result->diff.settings;
    size_t shown = begin_section(r, result, "Settings", settings->count);
    for (size_t i = 0; i < shown; i++) {
        const setting_change *s = &settings->items[i];
        builder b = {.arena = r->arena};
        put_setting(&b, s->a, s->b);
        put_c(&b, " -> ");
        put_setting(&b, s->b, s->a);
        if (s->first_item != UNKNOWN_COUNT)
            put_format(&b, ", from item %" PRIu64, s->first_item);
        report_line(r, STYLE_PLAIN, "  %s: %s", s->key.data, builder_str(&b).data);
    }
}

static void describe(report *r, const void *given) {
    const answer *result = given;
    const diff *d = &result->diff;
    if (!report_is_text(r)) {
        describe_data(r, result);
        return;
    }
    report_line(r, d->differs || d->incomplete ? STYLE_BOLD : STYLE_GOOD, "%s", result->verdict.data);
    if (d->relative.known)
        report_line(r, STYLE_PLAIN, "Together, the changed tensors moved by %.3g%% of their norm.",
                    100 * d->relative.value);
    write_largest_changes(r, result);
    write_chart(r, d);
    write_rows(r, result, "Reshaped", d->in_state[PAIR_RESHAPED], word_reshaped);
    write_rows(r, result, "Retyped", d->retyped, word_retyped);
    write_names(r, result, "Only in A", &d->only_in[0]);
    write_names(r, result, "Only in B", &d->only_in[1]);
    write_rows(r, result, "Not comparable", d->in_state[PAIR_INCOMPARABLE], word_incomparable);
    for (size_t side = 0; side < 2 && d->why_unpaired; side++)
        write_names(r, result,
                    str_format(r->arena, "Not paired in %c: %s", side == 0 ? 'A' : 'B', d->why_unpaired).data,
                    &d->unpaired[side]);
    write_settings(r, result);
}

static assay_status run(request *q, const void *given, const void **out, assay_error *err) {
    command_options options = *(const command_options *)given;
    const model *first, *second;
    answer *result = NEW(q->arena, answer);
    *out = result;
    options.diff.single = q->source.single;
    options.diff.threads = q->source.threads;
    TRY(request_model(q, 0, &first, err));
    if (q->operands[1].model)
        TRY(request_model(q, 1, &second, err));
    else
        TRY(request_other_model(q, q->operands[1].text, &second, err));
    TRY(diff_models(q->arena, first, second, &options.diff, &result->diff, err));

    damage_list of_second = damage_of(q->arena, second, SEVERITY_WARNING);
    for (size_t i = 0; i < of_second.count; i++)
        request_message(q, "%s: in B, %s", of_second.items[i].severity, of_second.items[i].message.data);
    result->verdict = diff_verdict(q->arena, &result->diff);
    result->other = second->source;
    result->shown = options.all ? SIZE_MAX : ROWS_SHOWN;
    q->verdict = result->diff.incomplete ? ASSAY_INCOMPLETE
                 : result->diff.differs  ? ASSAY_FAILED
                                         : ASSAY_PASSED;
    return ASSAY_OK;
}

static const option options[] = {
    OPTION(TEXT, command_options, diff.match, "match", "GLOB",
           "only tensors whose name in either model matches, and no settings"),
    OPTION(FLAG, command_options, diff.headers, "headers", NULL,
           "compare settings, names, shapes and types, and read no values"),
    OPTION(FLAG, command_options, all, "all", NULL, "list every difference, not the first ten of each kind"),
    OPTION(TEXT, command_options, diff.arch_file, "arch-file", "FILE",
           "pair a folder with a GGUF by the architecture rules in this file"),
    END_OF_OPTIONS,
};

const command diff_command = {
    .info = {"diff", "A B", "what differs between two checkpoints: settings, tensors and values",
             "assay diff ./base ./finetune\n"
             "assay diff ./model model-Q4_K_M.gguf\n"
             "assay diff org/model ./model --headers",
             2, 2, false},
    .options = options,
    .options_size = sizeof(command_options),
    .run = run,
    .describe = describe,
};
