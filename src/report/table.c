/* Rows as aligned text, as a JSON list, or as CSV. */
#include "report/report.h"

#include "base/checked.h"
#include "base/pool.h"
#include "base/unicode.h"
#include "report/csv.h"

#define MAX_COLUMNS 64
#define GAP 2
#define WIDEST_PADDING 100 /* one very long cell doesn't push every other row off the screen */

typedef struct {
    const column *items[MAX_COLUMNS];
    size_t widths[MAX_COLUMNS]; /* in text */
    size_t count;
} column_set;

static column_set shown_columns(const report *r, const table *t) {
    column_set shown = {.count = 0};
    visibility left_out = report_is_text(r) ? DATA_ONLY : TEXT_ONLY;
    for (size_t i = 0; i < MIN_OF(t->column_count, MAX_COLUMNS); i++)
        if (t->columns[i].shown != left_out && !(t->hidden >> i & 1))
            shown.items[shown.count++] = &t->columns[i];
    return shown;
}

static const char *heading_of(const column *c) {
    return c->heading ? c->heading : c->name;
}

uint64_t table_column_bit(const table *t, const char *name) {
    uint64_t bits = 0;
    for (size_t i = 0; i < MIN_OF(t->column_count, MAX_COLUMNS); i++)
        bits |= (uint64_t)(strcmp(heading_of(&t->columns[i]), name) == 0) << i;
    return bits;
}

/* ---- Text ---- */

static bool is_plain_ascii(str s) {
    bool plain = true;
    for (size_t i = 0; i < s.size; i++)
        plain &= (uint8_t)(s.data[i] - ' ') <= '~' - ' ';
    return plain;
}

/* The escaped text of a cell, or of its heading if `row` is NULL. */
static str shown_cell(report *r, const column *c, const char *row, size_t *width) {
    r->cell.size = r->escaped.size = 0;
    if (row)
        put_cell_text(&r->cell, c->kind, c->unit, row + c->offset);
    else
        put_c(&r->cell, heading_of(c));
    str text = builder_str(&r->cell);
    *width = text.size;
    if (is_plain_ascii(text))
        return text;
    put_shown(&r->escaped, text);
    *width = utf8_width(builder_str(&r->escaped));
    return builder_str(&r->escaped);
}

static void widen_columns(report *r, column_set *columns, const char *row) {
    for (size_t i = 0, width; i < columns->count; i++) {
        shown_cell(r, columns->items[i], row, &width);
        columns->widths[i] = MAX_OF(columns->widths[i], MIN_OF(width, WIDEST_PADDING));
    }
}

static void write_text_row(report *r, const table *t, const column_set *columns, const char *row) {
    text_style style = !row ? STYLE_DIM : t->style_of ? t->style_of(row) : STYLE_PLAIN;
    size_t owed = 0; /* spaces wait for something to follow them, so that no line ends in one */
    put_c(&r->pending, t->indent);
    if (style != STYLE_PLAIN)
        report_style(r, style);
    for (size_t i = 0; i < columns->count; i++) {
        size_t width;
        str text = shown_cell(r, columns->items[i], row, &width);
        size_t padding = columns->widths[i] - MIN_OF(columns->widths[i], width);
        size_t before = cell_is_number(columns->items[i]->kind) ? padding : 0;
        owed += before;
        if (text.size > 0) {
            put_repeated(&r->pending, ' ', owed);
            put(&r->pending, text);
            owed = 0;
        }
        owed += padding - before + GAP;
    }
    if (style != STYLE_PLAIN)
        report_style(r, STYLE_PLAIN);
    report_newline(r);
}

/* ---- CSV ---- */

static void write_csv_row(report *r, const column_set *columns, const char *row) {
    if (r->output.labelled && r->source) {
        put_csv_field(&r->pending, row ? str_of(r->source) : STR("source"), true);
        put_char(&r->pending, ',');
    }
    for (size_t i = 0; i < columns->count; i++) {
        const column *c = columns->items[i];
        r->cell.size = 0;
        bool is_text = row && put_cell_csv(&r->cell, c->kind, row + c->offset);
        put_csv_field(&r->pending, row ? builder_str(&r->cell) : str_of(c->name), is_text);
        put_char(&r->pending, i + 1 < columns->count ? ',' : '\n');
    }
    report_drain(r);
}

/* ---- JSON ---- */

static void write_members(report *r, const column_set *columns, const char *row) {
    for (size_t i = 0; i < columns->count; i++)
        report_cell(r, columns->items[i]->name, columns->items[i]->kind, row + columns->items[i]->offset);
}

/* ---- Batches of rows. Each is written to a report of its own, and those are joined in order. ---- */

#define BATCH_ROWS 256
#define BATCHES_WORTH_A_THREAD 4
#define BATCHES_FOR_EACH_WORKER 16 /* in a round */

typedef struct {
    report report;
    column_set columns;
} batch;

typedef struct {
    const table *table;
    bool measuring; /* only to find the widths */
    size_t first_row;
    batch *batches;
} table_round;

static void write_row(report *r, const table *t, const column_set *columns, const char *row) {
    if (report_is_text(r)) {
        write_text_row(r, t, columns, row);
    } else if (report_is_json(r)) {
        report_open(r, NULL, '{');
        write_members(r, columns, row);
        report_close(r, '}');
    } else {
        write_csv_row(r, columns, row);
    }
}

static assay_status take_batch(void *context, size_t number, size_t worker, assay_error *err) {
    (void)worker, (void)err;
    const table_round *round = context;
    const table *t = round->table;
    batch *b = &round->batches[number];
    size_t first = round->first_row + number * BATCH_ROWS;
    arena *scratch = arena_child(b->report.arena);
    char *made = arena_alloc(scratch, 1, t->row_size);
    b->report.pending.size = 0;
    b->report.needs_comma = first > 0;
    for (size_t i = first; i < MIN_OF(first + BATCH_ROWS, t->row_count); i++) {
        if (t->make_row)
            t->make_row(t->rows, i, scratch, made);
        const char *row = t->make_row ? made : (const char *)t->rows + i * t->row_size;
        round->measuring ? widen_columns(&b->report, &b->columns, row)
                         : write_row(&b->report, t, &b->columns, row);
    }
    arena_free(scratch);
    return ASSAY_OK;
}

static void take_rows(report *r, const table *t, column_set *columns, bool measuring) {
    arena *scope = arena_child(r->arena);
    size_t left = divide_up(t->row_count, BATCH_ROWS);
    size_t workers = pool_workers(r->threads, left / BATCHES_WORTH_A_THREAD);
    size_t most = MIN_OF(left, workers > 1 ? workers * BATCHES_FOR_EACH_WORKER : 1);
    table_round round = {t, measuring, 0, NEW_ARRAY(scope, batch, most)};
    for (size_t i = 0; i < most; i++)
        round.batches[i] = (batch){report_part(r, arena_child(scope)), *columns};

    for (size_t count; (count = MIN_OF(left, most)) > 0 && !r->refused; left -= count) {
        assay_error err;
        if (pool_run(take_batch, &round, count, MIN_OF(workers, count), &err) != ASSAY_OK)
            report_abandon(r, &err);
        for (batch *b = round.batches; b < round.batches + count; b++) {
            for (size_t i = 0; i < columns->count; i++)
                columns->widths[i] = MAX_OF(columns->widths[i], b->columns.widths[i]);
            put(&r->pending, builder_str(&b->report.pending));
            report_drain(r);
        }
        round.first_row += count * BATCH_ROWS;
    }
    arena_free(scope);
}

static void write_text(report *r, const table *t, column_set *columns) {
    take_rows(r, t, columns, true);
    if (!t->no_headings && t->row_count > 0) {
        widen_columns(r, columns, NULL);
        write_text_row(r, t, columns, NULL);
    }
    take_rows(r, t, columns, false);
}

/* False if an earlier table has taken its place. */
static bool begin_csv(report *r, const column_set *columns) {
    bool is_first = !r->has_rows;
    r->has_rows = true;
    if (is_first && !r->output.continued)
        write_csv_row(r, columns, NULL);
    return is_first;
}

void report_table(report *r, const table *t) {
    column_set columns = shown_columns(r, t);
    if (report_is_text(r) && !t->skip_text) {
        write_text(r, t, &columns);
    } else if (report_is_json(r) && t->key) {
        report_open(r, t->key, '[');
        take_rows(r, t, &columns, false);
        report_close(r, ']');
    } else if (r->output.syntax == ASSAY_CSV && !t->skip_csv && begin_csv(r, &columns)) {
        take_rows(r, t, &columns, false);
    }
}

void report_record(report *r, const column *columns, size_t column_count, const void *row) {
    column_set shown = shown_columns(r, &(table){.columns = columns, .column_count = column_count});
    if (report_is_json(r))
        write_members(r, &shown, row);
    else if (!report_is_text(r) && begin_csv(r, &shown))
        write_csv_row(r, &shown, row);
}
