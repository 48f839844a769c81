#include "analysis/metadata.h"
#include "base/json_write.h"
#include "command/listings.h"

#define PREVIEW_ITEMS 12
#define MOST_MEMBERS_SHOWN 64 /* in text, a larger lookup table is one line */

typedef struct {
    const char *match;
} meta_options;

struct metadata_view {
    const model *model;
    metadata_list entries;
    bool matched; /* the user chose these, so none is folded away */
    bool single;  /* one value was asked for */
};

const metadata_view *metadata_view_make(arena *a, const model *m, const char *match) {
    metadata_view *view = NEW(a, metadata_view);
    metadata_list all = metadata_of(a, m);
    *view = (metadata_view){.model = m, .matched = match != NULL};
    for (size_t i = 0; i < all.count; i++)
        if (!match || glob_matches(match, all.items[i].key))
            PUSH(a, view->entries, all.items[i]);
    return view;
}

/* A long array is read only now, when it is known whether a glimpse will do. */
static const datum *value_to_write(report *r, const metadata_view *view, const metadata_entry *entry) {
    const datum *value = entry->value;
    if (value->kind != DATUM_UNREAD_ARRAY)
        return value;
    assay_error err;
    if (metadata_read(r->arena, view->model, entry, report_is_text(r) ? PREVIEW_ITEMS : UINT64_MAX, &value,
                      &err) != ASSAY_OK) {
        report_abandon(r, &err);
        return NULL;
    }
    if (!report_is_text(r))
        return value;
    builder glimpse = {.arena = r->arena};
    put_array_preview(&glimpse, value, entry->value->count, 40);
    return datum_keep(r->arena, datum_of_string(builder_str(&glimpse)));
}

/* Tokens by id, labels by id, ids by label: every member is of one kind, where settings are of many. */
static bool is_lookup_table(const datum *object) {
    for (size_t i = 1; i < object->count; i++)
        if (object->members[i].value.kind != object->members[0].value.kind)
            return false;
    return true;
}

static metadata_list rows_to_write(report *r, const metadata_view *view) {
    metadata_list rows = {0};
    str folded = {0};
    for (size_t i = 0; i < view->entries.count; i++) {
        metadata_entry row = view->entries.items[i];
        if (folded.data && str_equal(str_take(row.key, folded.size), folded) &&
            row.key.data[folded.size] == '.')
            continue;
        bool folds = report_is_text(r) && !view->matched &&
                     datum_member_count(row.value) > MOST_MEMBERS_SHOWN && is_lookup_table(row.value);
        folded = folds ? row.key : folded;
        if (row.is_section && !folds && !view->single)
            continue;
        row.value = value_to_write(r, view, &row);
        PUSH(r->arena, rows, row);
    }
    return rows;
}

static void describe_by_key(report *r, const char *key, const metadata_list *rows, const column *field) {
    report_open(r, key, '{');
    for (size_t i = 0; i < rows->count; i++) {
        report_key(r, rows->items[i].key);
        report_cell(r, NULL, field->kind, (const char *)&rows->items[i] + field->offset);
    }
    report_close(r, '}');
}

/* A string as it is, so that it can go to a file; anything else as a line of JSON. */
static void describe_raw(report *r, const datum *value) {
    builder json = {.arena = r->arena};
    if (value->kind != DATUM_STRING)
        put_json(&json, value);
    str raw = value->kind == DATUM_STRING ? value->string : builder_str(&json);
    report_raw(r, raw);
    if (value->kind != DATUM_STRING || (r->output.terminal && !str_ends(raw, "\n")))
        report_newline(r);
}

void describe_metadata(report *r, const metadata_view *view) {
    enum { KEY, TYPE, VALUE };
    static const column columns[] = {
        [KEY] = COLUMN(metadata_entry, key, UNIT_NONE),
        [TYPE] = COLUMN(metadata_entry, type, UNIT_NONE),
        [VALUE] = COLUMN(metadata_entry, value, UNIT_NONE),
    };
    if (view->single && report_is_text(r)) {
        describe_raw(r, view->entries.items[0].value);
        return;
    }
    metadata_list rows = rows_to_write(r, view);
    report_table(r, &(table){TABLE(NULL, columns, rows.items, rows.count)});
    describe_by_key(r, "metadata", &rows, &columns[VALUE]);
    describe_by_key(r, "metadata_types", &rows, &columns[TYPE]);
    if (rows.count == 0)
        report_line(r, STYLE_DIM, view->matched ? "No key matches." : "No metadata.");
}

static assay_status run(request *q, const void *given, const void **answer, assay_error *err) {
    const meta_options *options = given;
    const model *m;
    TRY(request_model(q, 0, &m, err));
    if (q->operand_count == 1) {
        *answer = metadata_view_make(q->arena, m, options->match);
        return ASSAY_OK;
    }
    metadata_entry entry;
    TRY(metadata_find(q->arena, m, q->operands[1].text, &entry, err));
    metadata_view *view = NEW(q->arena, metadata_view);
    *view = (metadata_view){.model = m, .single = true};
    PUSH(q->arena, view->entries, entry);
    *answer = view;
    return ASSAY_OK;
}

static void describe(report *r, const void *answer) {
    describe_metadata(r, answer);
}

static const option options[] = {
    OPTION(TEXT, meta_options, match, "match", "GLOB",
           "only keys whose whole name matches, such as '*rope*'"),
    END_OF_OPTIONS,
};

const command meta_command = {
    .info = {"meta", "SRC [KEY]", "every setting with its type, or one value, raw and whole",
             "assay meta model.gguf --match 'llama.*'\n"
             "assay meta ./model generation_config.eos_token_id\n"
             "assay meta model.gguf tokenizer.chat_template > template.jinja",
             1, 2, false},
    .options = options,
    .options_size = sizeof(meta_options),
    .run = run,
    .describe = describe,
};
