/* A result is described once, and written as text, JSON or CSV. Each call below acts in the syntaxes that it
 * suits and does nothing in the others. Writers own the escaping: text from a file needs no care here. */
#ifndef ASSAY_REPORT_REPORT_H
#define ASSAY_REPORT_REPORT_H

#include "base/builder.h"
#include "base/error.h"
#include "report/columns.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_NOTE,
    STYLE_WARNING,
    STYLE_ERROR
} text_style;

typedef struct {
    arena *arena; /* for whatever describing needs */
    assay_output output;
    const char *source; /* may be NULL */
    uint64_t threads;   /* for long tables; 0 for one on each processor */
    builder pending, cell, escaped;
    bool refused; /* the rest is dropped, and `failure` says why */
    assay_error failure;
    bool needs_comma; /* in JSON */
    bool has_rows;    /* CSV takes only the first table or record */
} report;

void report_begin(report *r, arena *a, const assay_output *output, const char *source, uint64_t threads);
assay_status report_end(report *r, assay_error *err);

/* For the table writer: a report in the same syntax that keeps everything in `pending`. */
report report_part(const report *whole, arena *a);

static inline bool report_is_text(const report *r) {
    return r->output.syntax == ASSAY_TEXT;
}

static inline bool report_is_json(const report *r) {
    return r->output.syntax == ASSAY_JSON;
}

/* For a description that has to read more of a file, and can't. Nothing more is written. */
void report_abandon(report *r, const assay_error *why);

/* So that work for a description can stop once its output has. */
static inline assay_status report_status(const report *r, assay_error *err) {
    if (r->refused)
        *err = r->failure;
    return r->failure.status;
}

/* Hands over what is pending once there is enough of it. */
void report_drain(report *r);

/* ---- Text ---- */

PRINTF_LIKE(3, 4) void report_text(report *r, text_style style, const char *format, ...);
PRINTF_LIKE(3, 4) void report_line(report *r, text_style style, const char *format, ...);
void report_newline(report *r);

/* "label         value", with the values of successive calls aligned. Nothing if `value` is empty. */
void report_fact(report *r, const char *label, str value);

/* Exactly these bytes, for a file or a pipe. On a terminal, control characters other than newline and tab
 * are still escaped. */
void report_raw(report *r, str bytes);

/* For the table writer: switches colour, if there is any. */
void report_style(report *r, text_style style);

/* ---- JSON. `key` is NULL for an item of a list. ---- */

void report_open(report *r, const char *key, char bracket); /* '{' or '[' */
void report_close(report *r, char bracket);                 /* '}' or ']' */
void report_key(report *r, str key);                        /* then one value, with no key of its own */
void report_cell(report *r, const char *key, cell_kind kind, const void *value);

/* One member, of any type that a column may have: `REPORT(r, "total", totals->bytes)`. */
#define REPORT(r, key, lvalue) report_cell(r, key, KIND_OF(lvalue), &(lvalue))

/* ---- Rows ---- */

typedef struct {
    const char *key; /* in JSON; NULL to leave it out there */
    const column *columns;
    size_t column_count;
    const void *rows;
    size_t row_count, row_size;

    /* These may be left zero. */
    uint64_t hidden;    /* a bit for each column to leave out, by position */
    const char *indent; /* in text */
    bool no_headings;   /* in text */
    bool skip_text, skip_csv;
    text_style (*style_of)(const void *row);

    /* For long tables. With `make_row`, `rows` is only what it is given, and no row outlives its line. It
     * and `style_of` may be called on several threads at once. */
    void (*make_row)(const void *rows, size_t index, arena *scratch, void *out);
} table;

/* `report_table(r, &(table){TABLE("tensors", columns, rows, count), .indent = "  "})` */
#define TABLE(json_key, column_array, row_array, count)                                                      \
    .key = (json_key), .columns = (column_array), .column_count = COUNT_OF(column_array),                    \
    .rows = (row_array), .row_count = (count), .row_size = sizeof *(row_array)

void report_table(report *r, const table *t);

/* The bit of `hidden` for each column that has this name or heading. */
uint64_t table_column_bit(const table *t, const char *name);

/* One struct: in JSON, members of the open object; in CSV, a table of one row; nothing in text. */
void report_record(report *r, const column *columns, size_t column_count, const void *row);

#endif
