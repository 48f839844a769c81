#include <math.h>

#include "analysis/pooling.h"
#include "base/bytes.h"
#include "base/json_write.h"
#include "base/suggest.h"
#include "command/command.h"
#include "command/dump_npy.h"

#define FLOAT_DIGITS 9 /* enough to tell any two floats apart */
#define POOLED_DIGITS 5
#define CELL_WIDTH 15 /* on a terminal */
#define CORNER_SIDE 6
#define SCREENFUL 1000 /* values */

typedef struct {
    const char *slice, *output, *pool;
} dump_options;

/* Values are read while they are described, so that a tensor of any size streams through. */
typedef struct {
    dump_options asked;
    slice slice;
    pooled pooled;
} dump_answer;

/* ---- Running ---- */

/* A weight by its name, or else one stored tensor of a packed weight. */
static assay_status find_weight(arena *a, const model *m, str name, const weight **out, assay_error *err) {
    *out = weight_find(&m->weights, name);
    const tensor *part = tensor_find(&m->tensors, name);
    if (*out)
        return ASSAY_OK;
    if (part) {
        weight *alone = NEW(a, weight);
        *alone = (weight){.name = part->name, .shape = part->shape, .data = part};
        *out = alone;
        return ASSAY_OK;
    }
    suggester s = {.typed = name};
    for (size_t i = 0; i < m->weights.names.names.count; i++)
        suggest_consider(&s, m->weights.names.names.items[i]);
    return FAIL(err, ASSAY_NOT_FOUND, "%s has no tensor %s%s", m->source, name.data,
                s.best.data ? suggestion(a, &s, "") : ". `assay tensors` lists them");
}

static bool writes_a_file(const dump_options *asked) {
    return asked->output && strcmp(asked->output, "-") != 0;
}

static assay_status run(request *q, const void *options, const void **answer, assay_error *err) {
    const dump_options *asked = options;
    dump_answer *d = NEW(q->arena, dump_answer);
    const model *m;
    const weight *w;
    *answer = d;
    d->asked = *asked;
    if (asked->pool && asked->output)
        return FAIL(err, ASSAY_USAGE, "--pool prints a summary and --output saves the values: choose one");
    TRY(request_model(q, 0, &m, err));
    TRY(find_weight(q->arena, m, str_of(q->operands[1].text), &w, err));
    const char *obstacle =
        keeps_its_type(w) && !asked->pool ? tensor_unreadable(w->data) : weight_undecodable(w);
    if (obstacle)
        return FAIL(err, ASSAY_DAMAGED, "%s: %s is not decoded: %s", m->source, w->name.data, obstacle);

    TRY(slice_parse(q->arena, w, asked->slice, &d->slice, err));
    TRY(slice_admit(&d->slice, err));
    if (asked->pool)
        return pool_slice(q->arena, &d->slice, asked->pool, &d->pooled, err);
    return writes_a_file(asked) ? save_npy(q->arena, &d->slice, asked->output, err) : ASSAY_OK;
}

/* ---- Printing: in text and CSV a line for each row, and in JSON one flat list ---- */

typedef struct {
    report *report;
    const type_info *type;
    int digits;                        /* of a float */
    uint64_t columns, matrix, printed; /* values in a row, in a matrix, and so far */
} printer;

static void put_float(const printer *p, float value) {
    if (report_is_json(p->report) && (!isfinite(value) || value == 0))
        put_json_real(&p->report->cell, value);
    else
        put_significant(&p->report->cell, value, p->digits);
}

static void put_complex(const printer *p, float real, float imaginary) {
    builder *b = &p->report->cell;
    bool json = report_is_json(p->report);
    put_c(b, json ? "[" : "");
    put_float(p, real);
    put_c(b, json ? "," : signbit(imaginary) && !isnan(imaginary) ? "" : "+");
    put_float(p, imaginary);
    put_c(b, json ? "]" : "j");
}

static void put_element(const printer *p, const char *bytes) {
    builder *b = &p->report->cell;
    uint64_t bits = 0;
    memcpy(&bits, bytes, p->type->block_bytes);
    switch (p->type->id) {
    case TYPE_F32: put_float(p, float_from_bits((uint32_t)bits)); break;
    case TYPE_F64: (report_is_json(p->report) ? put_json_real : put_real)(b, double_from_bits(bits)); break;
    case TYPE_C64:
        put_complex(p, float_from_bits((uint32_t)bits), float_from_bits((uint32_t)(bits >> 32)));
        break;
    case TYPE_BOOL: put_count(b, bits != 0); break;
    case TYPE_I8: put_integer(b, (int8_t)bits); break;
    case TYPE_I16: put_integer(b, (int16_t)bits); break;
    case TYPE_I32: put_integer(b, (int32_t)bits); break;
    case TYPE_I64: put_integer(b, (int64_t)bits); break;
    default: put_count(b, bits);
    }
}

static void print_value(printer *p, const char *bytes) {
    report *r = p->report;
    bool json = report_is_json(r), text = report_is_text(r);
    if (json ? p->printed > 0 : p->printed % p->columns > 0)
        put_char(&r->pending, text ? ' ' : ',');
    if (p->printed > 0 && p->printed % p->matrix == 0)
        report_newline(r);

    r->cell.size = 0;
    put_element(p, bytes);
    if (text && r->output.terminal && r->cell.size < CELL_WIDTH)
        put_repeated(&r->pending, ' ', CELL_WIDTH - r->cell.size);
    put(&r->pending, builder_str(&r->cell));
    if (++p->printed % p->columns == 0 && !json)
        put_char(&r->pending, '\n');
    report_drain(r);
}

static assay_status print_values(void *context, const void *values, size_t count, assay_error *err) {
    printer *p = context;
    for (size_t i = 0; i < count; i++)
        print_value(p, (const char *)values + i * p->type->block_bytes);
    return report_status(p->report, err);
}

static assay_status print_slice(report *r, const slice *s, assay_error *err) {
    const uint64_t *end = s->shape.dims + s->shape.rank;
    bool stored = keeps_its_type(s->weight);
    printer p = {r, stored ? s->weight->data->type : &type_table[TYPE_F32], FLOAT_DIGITS,
                 s->shape.rank > 0 ? end[-1] : 1};
    p.matrix = s->shape.rank > 1 ? p.columns * end[-2] : p.columns;
    report_open(r, "values", '[');
    TRY(slice_read(r->arena, s, stored ? VALUES_STORED : VALUES_FLOAT, print_values, &p, err));
    report_close(r, ']');
    return ASSAY_OK;
}

/* Millions of numbers would only scroll past. */
static assay_status print_corner(report *r, const slice *whole, assay_error *err) {
    builder text = {.arena = r->arena};
    for (size_t axes_left = whole->shape.rank; axes_left > 0; axes_left--) {
        put_separator(&text, ",");
        put_format(&text, ":%d", axes_left > 2 ? 1 : CORNER_SIDE);
    }
    slice corner;
    TRY(slice_parse(r->arena, whole->weight, builder_str(&text).data, &corner, err));
    TRY(print_slice(r, &corner, err));
    report_line(r, STYLE_DIM, "This is --slice %s of %s %s. A pipe or --output FILE.npy gets it all.",
                text.data, weight_type_name(whole->weight), shape_text(r->arena, whole->shape));
    return ASSAY_OK;
}

static void describe_measure(report *r, const char *key, const pooled *grid, size_t offset) {
    size_t count = grid->rows * grid->columns;
    printer p = {r, &type_table[TYPE_F32], POOLED_DIGITS, grid->columns, count};
    report_open(r, key, '[');
    for (size_t i = 0; i < count; i++) {
        const double *measure = (const void *)((const char *)&grid->cells[i] + offset);
        print_value(&p, (const char *)&(float){(float)*measure});
    }
    report_close(r, ']');
}

/* Text and CSV have room for one measure. */
static void describe_pooled(report *r, const pooled *grid) {
    report_open(r, "pool", '{');
    REPORT(r, "rows", grid->rows);
    REPORT(r, "columns", grid->columns);
    describe_measure(r, "rms", grid, offsetof(pooled_cell, rms));
    if (!report_is_json(r))
        return;
    describe_measure(r, "mean", grid, offsetof(pooled_cell, mean));
    describe_measure(r, "max_abs", grid, offsetof(pooled_cell, max_abs));
    report_open(r, "non_finite", '[');
    for (size_t i = 0; i < grid->rows * grid->columns; i++)
        REPORT(r, NULL, grid->cells[i].non_finite);
    report_close(r, ']');
    report_close(r, '}');
}

static assay_status describe_values(report *r, const dump_answer *d, assay_error *err) {
    const slice *s = &d->slice;
    if (d->asked.output)
        return report_npy(r, s, err);
    bool overflows = report_is_text(r) && r->output.terminal && shape_elements(s->shape) > SCREENFUL;
    return overflows && !d->asked.slice ? print_corner(r, s, err) : print_slice(r, s, err);
}

static void describe(report *r, const void *answer) {
    const dump_answer *d = answer;
    const char *type = weight_type_name(d->slice.weight);
    assay_error err;
    REPORT(r, "name", d->slice.weight->name);
    REPORT(r, "type", type);
    REPORT(r, "shape", d->slice.shape);
    if (d->asked.pool) {
        describe_pooled(r, &d->pooled);
    } else if (writes_a_file(&d->asked)) {
        REPORT(r, "output", d->asked.output);
        report_line(r, STYLE_PLAIN, "Wrote %s to %s", shape_text(r->arena, d->slice.shape), d->asked.output);
    } else if (describe_values(r, d, &err) != ASSAY_OK) {
        report_abandon(r, &err);
    }
}

static const option options[] = {
    OPTION(TEXT, dump_options, slice, "slice", "INDEXES",
           "only this part, written as in numpy: '0,:8' or '...,-4:'"),
    OPTION(TEXT, dump_options, output, "output", "FILE",
           "save the values as FILE.npy; - writes it to standard output"),
    OPTION(TEXT, dump_options, pool, "pool", "ROWSxCOLUMNS",
           "reduce the matrix to a grid, as for a heat map"),
    END_OF_OPTIONS,
};

const command dump_command = {
    .info = {"dump", "SRC TENSOR", "the decoded values of one tensor, as text or .npy",
             "assay dump model.gguf token_embd.weight --slice '42,:8'\n"
             "assay dump ./model lm_head.weight --output lm_head.npy\n"
             "assay dump ./model lm_head.weight --pool 16x8",
             2, 2, false},
    .options = options,
    .options_size = sizeof(dump_options),
    .run = run,
    .describe = describe,
};
