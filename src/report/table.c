/* Rows as aligned text, as a JSON list, or as CSV. */
#include "report/report.h"

#include "base/unicode.h"

#define MAX_COLUMNS 64
#define GAP 2
#define WIDEST_PADDING 100 /* one very long cell doesn't push every other row off the screen */

typedef struct {
    const column *items[MAX_COLUMNS];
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

static const char *row_at(const table *t, size_t index) {
    return (const char *)t->rows + index * t->row_size;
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
static str shown_cell(report *r, builder *escaped, const column *c, const char *row, size_t *width) {
    r->cell.size = escaped->size = 0;
    if (row)
        put_cell_text(&r->cell, c->kind, c->unit, row + c->offset);
    else
        put_c(&r->cell, heading_of(c));
    str text = builder_str(&r->cell);
    *width = text.size;
    if (is_plain_ascii(text))
        return text;
    put_shown(escaped, text);
    *width = utf8_width(builder_str(escaped));
    return builder_str(escaped);
}

static void write_text_row(report *r, const table *t, const column_set *columns, const size_t *widths,
                           builder *escaped, const char *row) {
    text_style style = !row ? STYLE_DIM : t->style_of ? t->style_of(row) : STYLE_PLAIN;
    size_t owed = 0; /* spaces wait for something to follow them, so that no line ends in one */
    put_c(&r->pending, t->indent);
    if (style != STYLE_PLAIN)
        report_style(r, style);
    for (size_t i = 0; i < columns->count; i++) {
        size_t width;
        str text = shown_cell(r, escaped, columns->items[i], row, &width);
        size_t padding = widths[i] - MIN_OF(widths[i], width);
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

static void write_text(report *r, const table *t, const column_set *columns) {
    size_t widths[MAX_COLUMNS] = {0}, width;
    builder escaped = {.arena = r->arena};
    for (size_t row = 0; row < t->row_count + !t->no_headings; row++) {
        for (size_t i = 0; i < columns->count; i++) {
            shown_cell(r, &escaped, columns->items[i], row < t->row_count ? row_at(t, row) : NULL, &width);
            widths[i] = MAX_OF(widths[i], MIN_OF(width, WIDEST_PADDING));
        }
    }
    if (!t->no_headings && t->row_count > 0)
        write_text_row(r, t, columns, widths, &escaped, NULL);
    for (size_t row = 0; row < t->row_count && !r->refused; row++)
        write_text_row(r, t, columns, widths, &escaped, row_at(t, row));
}

/* ---- CSV ---- */

/* An apostrophe keeps a spreadsheet from running text as a formula. Control characters are escaped, so
 * every row is one line. */
static void write_csv_field(report *r, str field, bool is_text) {
    bool plain = is_plain_ascii(field);
    bool formula = is_text && field.size > 0 && field.data[0] != '\0' && strchr("=+-@", field.data[0]);
    bool quoted = memchr(field.data, ',', field.size) || memchr(field.data, '"', field.size) ||
                  memchr(field.data, ';', field.size);
    put_c(&r->pending, quoted ? "\"" : "");
    put_c(&r->pending, formula ? "'" : "");
    for (str rest = field, piece; str_split(&rest, '"', &piece);) {
        plain ? put(&r->pending, piece) : put_shown(&r->pending, piece);
        put_c(&r->pending, rest.data ? "\"\"" : "");
    }
    put_c(&r->pending, quoted ? "\"" : "");
}

static void write_csv_row(report *r, const column_set *columns, const char *row) {
    if (r->output.labelled && r->source) {
        write_csv_field(r, row ? str_of(r->source) : STR("source"), true);
        put_char(&r->pending, ',');
    }
    for (size_t i = 0; i < columns->count; i++) {
        const column *c = columns->items[i];
        r->cell.size = 0;
        bool is_text = row && put_cell_csv(&r->cell, c->kind, row + c->offset);
        write_csv_field(r, row ? builder_str(&r->cell) : str_of(c->name), is_text);
        put_char(&r->pending, i + 1 < columns->count ? ',' : '\n');
    }
    report_drain(r);
}

static void write_csv(report *r, const table *t, const column_set *columns) {
    if (r->has_rows)
        return;
    r->has_rows = true;
    if (!r->output.continued)
        write_csv_row(r, columns, NULL);
    for (size_t row = 0; row < t->row_count && !r->refused; row++)
        write_csv_row(r, columns, row_at(t, row));
}

/* ---- JSON ---- */

static void write_members(report *r, const column_set *columns, const char *row) {
    for (size_t i = 0; i < columns->count; i++)
        report_cell(r, columns->items[i]->name, columns->items[i]->kind, row + columns->items[i]->offset);
}

static void write_json(report *r, const table *t, const column_set *columns) {
    report_open(r, t->key, '[');
    for (size_t row = 0; row < t->row_count && !r->refused; row++) {
        report_open(r, NULL, '{');
        write_members(r, columns, row_at(t, row));
        report_close(r, '}');
    }
    report_close(r, ']');
}

void report_table(report *r, const table *t) {
    column_set columns = shown_columns(r, t);
    if (report_is_text(r) && !t->skip_text)
        write_text(r, t, &columns);
    else if (report_is_json(r) && t->key)
        write_json(r, t, &columns);
    else if (r->output.syntax == ASSAY_CSV && !t->skip_csv)
        write_csv(r, t, &columns);
}

void report_record(report *r, const column *columns, size_t column_count, const void *row) {
    table t = {.columns = columns, .column_count = column_count, .rows = row, .row_count = 1};
    column_set shown = shown_columns(r, &t);
    if (report_is_json(r))
        write_members(r, &shown, row);
    else if (!report_is_text(r))
        write_csv(r, &t, &shown);
}
