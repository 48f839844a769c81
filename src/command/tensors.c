#include "command/listings.h"

static const column tensor_columns[] = {
    COLUMN(listing_row, name, UNIT_NONE),
    COLUMN(listing_row, layer, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(listing_row, role, UNIT_NONE),
    COLUMN(listing_row, type, UNIT_NONE),
    COLUMN(listing_row, shape, UNIT_NONE),
    COLUMN(listing_row, ne, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(listing_row, count, UNIT_GROUPED, .heading = "tensors"),
    COLUMN(listing_row, bytes, UNIT_GROUPED),
    COLUMN(listing_row, bytes, UNIT_MIB, .heading = "MiB", .shown = TEXT_ONLY),
    COLUMN(listing_row, share, UNIT_PERCENT),
    COLUMN(listing_row, offset, UNIT_NONE),
    COLUMN(listing_row, file, UNIT_NONE),
    COLUMN(listing_row, alias_of, UNIT_NONE, .heading = "same bytes as"),
};

static void describe_rows(report *r, const listing *l) {
    bool grouped = l->options.group != GROUP_NONE, joined = grouped || l->options.fold;
    table t = {TABLE(grouped ? "groups" : "tensors", tensor_columns, l->rows.items, l->rows.count)};
    /* Rows of several sources share one CSV header, so there the columns can't depend on the format. */
    bool has_ne = model_is_gguf(l->model) && report_is_json(r);
    const struct {
        const char *column;
        bool shown;
    } optional[] = {
        {"type", l->options.group != GROUP_TYPE},
        {"layer", l->options.roles && !joined},
        {"role", l->options.roles && !grouped},
        {"shape", !grouped},
        {"ne", !grouped && has_ne},
        {"tensors", joined},
        {"share", joined},
        {"offset", !joined},
        {"same bytes as", !grouped && l->has_aliases && r->output.syntax != ASSAY_CSV},
        {"file", !joined && (l->model->files.count > 1 || !report_is_text(r))},
    };
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        t.hidden |= optional[i].shown ? 0 : table_column_bit(&t, optional[i].column);
    report_table(r, &t);
}

static void describe_total(report *r, const char *key, uint64_t count, uint64_t bytes) {
    report_open(r, key, '{');
    REPORT(r, "count", count);
    REPORT(r, "bytes", bytes);
    report_close(r, '}');
    report_text(r, STYLE_PLAIN, "%s, %s (%s)", plural(r->arena, count, "tensor"),
                plural(r->arena, bytes, "byte"), worded(r->arena, put_size, bytes));
}

void describe_listing(report *r, const listing *l) {
    describe_rows(r, l);
    if (l->rows.count > 0)
        report_newline(r);
    if (l->shown_count < l->total_count || !report_is_text(r)) {
        describe_total(r, "shown", l->shown_count, l->shown_bytes);
        report_text(r, STYLE_PLAIN, " shown, of ");
    }
    describe_total(r, "total", l->total_count, l->total_bytes);
    report_newline(r);
}

static assay_status run(request *q, const void *options, const void **answer, assay_error *err) {
    const model *m;
    listing *l = NEW(q->arena, listing);
    *answer = l;
    TRY(request_model(q, 0, &m, err));
    return list_tensors(q->arena, m, options, l, err);
}

static void describe(report *r, const void *answer) {
    describe_listing(r, answer);
}

static const option options[] = {
    OPTION(TEXT, listing_options, match, "match", "GLOB",
           "only tensors whose whole name matches, such as '*.attn_*'"),
    OPTION(FLAG, listing_options, moe_only, "moe-only", NULL, "only the tensors of routed experts"),
    OPTION(CHOICE, listing_options, sort, "sort", ORDER_CHOICES, "the order of the rows (default: disk)"),
    OPTION(CHOICE, listing_options, group, "group", GROUP_CHOICES, "one row for each group, with its totals"),
    OPTION(FLAG, listing_options, fold, "fold", NULL, "print repeated layers and experts once"),
    OPTION(FLAG, listing_options, roles, "roles", NULL,
           "add each tensor's role, such as attn_q, and its layer"),
    END_OF_OPTIONS,
};

const command tensors_command = {
    .info = {"tensors", "SRC...", "name, type, shape, size and place of each tensor",
             "assay tensors model.gguf --fold\n"
             "assay tensors model.gguf --moe-only --group layer\n"
             "assay tensors ./model --match '*.mlp.*' --sort size --csv",
             1, 1, true},
    .options = options,
    .options_size = sizeof(listing_options),
    .run = run,
    .describe = describe,
};
