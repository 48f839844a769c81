#include "report/report.h"

#include "base/json_write.h"
#include "base/unicode.h"

#define SCHEMA_VERSION 1
#define DRAIN_BYTES (64 * KIB)
#define LABEL_WIDTH 15

static void flush(report *r) {
    if (r->pending.size > 0 && !r->refused &&
        !r->output.write(r->output.context, r->pending.data, r->pending.size))
        report_abandon(r, &(assay_error){ASSAY_CANNOT_WRITE, "the output could not be written"});
    r->pending.size = 0;
}

void report_abandon(report *r, const assay_error *why) {
    if (!r->refused)
        r->failure = *why;
    r->refused = true;
}

void report_drain(report *r) {
    if (r->pending.size >= DRAIN_BYTES && r->output.write)
        flush(r);
}

static report empty_report(arena *a, assay_output output, const char *source) {
    return (report){a, output, source, .pending.arena = a, .cell.arena = a, .escaped.arena = a};
}

report report_part(const report *whole, arena *a) {
    report part = empty_report(a, whole->output, whole->source);
    part.output.write = NULL;
    return part;
}

void report_begin(report *r, arena *a, const assay_output *output, const char *source, uint64_t threads) {
    *r = empty_report(a, *output, source);
    r->threads = threads;
    uint64_t schema = SCHEMA_VERSION;
    report_open(r, NULL, '{');
    REPORT(r, "source", source);
    REPORT(r, "schema", schema);
    if (output->continued)
        report_newline(r);
    if (output->labelled && source)
        report_line(r, STYLE_BOLD, "==> %s", source);
}

assay_status report_end(report *r, assay_error *err) {
    if (report_is_json(r))
        put_c(&r->pending, "}\n");
    flush(r);
    return report_status(r, err);
}

void report_style(report *r, text_style style) {
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0", [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",      [STYLE_GOOD] = "32",
        [STYLE_NOTE] = "36", [STYLE_WARNING] = "1;33", [STYLE_ERROR] = "1;31",
    };
    if (r->output.color)
        put_format(&r->pending, "\x1b[%sm", codes[style]);
}

PRINTF_LIKE(3, 0)
static void write_styled(report *r, text_style style, const char *format, va_list arguments) {
    if (!report_is_text(r))
        return;
    r->cell.size = 0;
    put_vformat(&r->cell, format, arguments);
    if (style != STYLE_PLAIN)
        report_style(r, style);
    put_shown(&r->pending, builder_str(&r->cell));
    if (style != STYLE_PLAIN)
        report_style(r, STYLE_PLAIN);
}

void report_text(report *r, text_style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_styled(r, style, format, arguments);
    va_end(arguments);
}

void report_line(report *r, text_style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_styled(r, style, format, arguments);
    va_end(arguments);
    report_newline(r);
}

void report_newline(report *r) {
    if (report_is_text(r))
        put_char(&r->pending, '\n');
    report_drain(r);
}

void report_fact(report *r, const char *label, str value) {
    if (value.size == 0)
        return;
    report_text(r, STYLE_DIM, "%-*s ", LABEL_WIDTH - 1, label);
    report_line(r, STYLE_PLAIN, "%.*s", STR_ARG(value));
}

void report_raw(report *r, str bytes) {
    if (!report_is_text(r))
        return;
    for (str rest = bytes; r->output.terminal && rest.size > 0;) {
        size_t line = 0;
        while (line < rest.size && rest.data[line] != '\n' && rest.data[line] != '\t')
            line++;
        put_shown(&r->pending, str_take(rest, line));
        put(&r->pending, str_take(str_drop(rest, line), 1));
        rest = str_drop(rest, line + 1);
    }
    if (!r->output.terminal)
        put(&r->pending, bytes);
    report_drain(r);
}

static void begin_value(report *r, str key) {
    if (r->needs_comma)
        put_char(&r->pending, ',');
    if (key.data) {
        put_json_string(&r->pending, key);
        put_char(&r->pending, ':');
    }
    r->needs_comma = false;
}

void report_key(report *r, str key) {
    if (report_is_json(r))
        begin_value(r, key);
}

void report_open(report *r, const char *key, char bracket) {
    if (!report_is_json(r))
        return;
    begin_value(r, str_of(key));
    put_char(&r->pending, bracket);
}

void report_close(report *r, char bracket) {
    if (!report_is_json(r))
        return;
    put_char(&r->pending, bracket);
    r->needs_comma = true;
    report_drain(r);
}

void report_cell(report *r, const char *key, cell_kind kind, const void *value) {
    if (!report_is_json(r))
        return;
    begin_value(r, str_of(key));
    put_cell_json(&r->pending, kind, value);
    r->needs_comma = true;
}
