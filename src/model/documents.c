#include "model/documents.h"

#include "base/unicode.h"
#include "base/yaml_read.h"
#include "format/damage.h"
#include "format/impostor.h"

#define MAX_JSON_BYTES (512 * MIB)
#define MAX_TEXT_BYTES (4 * MIB)
#define UTF16_ADVICE "the text is UTF-16, as PowerShell writes it. Save it as UTF-8"

const rule rule_unreadable_json = {"unreadable-json", SEVERITY_ERROR};
static const rule rule_byte_order_mark = {"byte-order-mark", SEVERITY_ERROR};
static const rule rule_template_encoding = {"template-encoding", SEVERITY_ERROR};
static const rule rule_unreadable_yaml = {"unreadable-yaml", SEVERITY_NOTE};

static const char *const known_documents[] = {
    "config.json",
    "adapter_config.json",
    "model_index.json",
    "params.json",
    "hf_quant_config.json",
    "quantize_config.json",
    "quant_config.json",
    "recipe.yaml",
    "generation_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "preprocessor_config.json",
    "processor_config.json",
    "chat_template.json",
    "chat_template.jinja",
    "README.md",
};

str_list documents_present(arena *a, const store_listing *listing) {
    str_list present = {0};
    for (size_t i = 0; i < COUNT_OF(known_documents); i++)
        if (listing_has(listing, known_documents[i]))
            PUSH(a, present, str_of(known_documents[i]));
    return present;
}

static bool is_utf16(str text) {
    return str_starts(text, "\xFF\xFE") || str_starts(text, "\xFE\xFF");
}

json_reader json_file_begin(cursor *c, const store_file *file, const defect_log *log) {
    store_cursor(c, file, 0, file->size);
    json_reader j = json_begin(c, JSON_PYTHON);
    str start = cursor_peek(c, 256);
    if (file->size > MAX_JSON_BYTES) {
        log_defect(log, &rule_over_limit, "it is larger than the limit of 512 MiB for a JSON file");
        cursor_fail(c, CURSOR_STOPPED);
    } else if (log_lfs_pointer(log, start)) {
        cursor_fail(c, CURSOR_STOPPED);
    } else if (is_utf16(start)) {
        json_fail(&j, UTF16_ADVICE);
    } else if (str_starts(start, BYTE_ORDER_MARK)) {
        log_defect(
            log, &rule_byte_order_mark,
            "it begins with a byte order mark, which Python's JSON reader refuses. Save it as plain UTF-8");
        cursor_skip(c, strlen(BYTE_ORDER_MARK));
        cursor_narrow(c, cursor_left(c));
    }
    return j;
}

assay_status json_file_end(json_reader *j, const defect_log *log) {
    if (j->in->state == CURSOR_UNREADABLE)
        return j->in->err->status;
    if (j->problem)
        log_defect(log, &rule_unreadable_json, "broken JSON at %s", json_problem(j, log->arena).data);
    return ASSAY_OK;
}

static assay_status read_json(const store_file *file, const datum **out, const defect_log *log,
                              assay_error *err) {
    arena *scratch = arena_child(log->arena);
    cursor c = cursor_make(scratch, err);
    json_reader j = json_file_begin(&c, file, log);
    if (json_peek(&j) != '{')
        json_enter(&j, '{'); /* fails, and says what is there instead */
    datum value = json_value(&j, log->arena);
    json_end(&j);
    if (json_ok(&j))
        *out = datum_keep(log->arena, value);
    assay_status status = json_file_end(&j, log);
    arena_free(scratch);
    return status;
}

/* The YAML between the two "---" lines that open a model card; absent if there is none. */
static str front_matter(str card) {
    card = str_trim(card);
    str line, rest = card;
    if (!str_split(&rest, '\n', &line) || !str_is(str_trim(line), "---"))
        return (str){0};
    while (str_split(&rest, '\n', &line))
        if (str_starts(line, "---"))
            return str_take(card, (size_t)(line.data - card.data));
    return (str){0};
}

/* As Python reads a text file: CR LF and a lone CR both become LF. */
static str with_plain_line_ends(arena *a, str text) {
    builder b = {.arena = a};
    for (str line; str_split(&text, '\r', &line);) {
        put(&b, line);
        if (text.data && !str_starts(text, "\n"))
            put_char(&b, '\n');
    }
    return builder_str(&b);
}

static const datum *read_template(str text, const defect_log *log) {
    if (!utf8_is_valid(text))
        log_defect(log, &rule_template_encoding,
                   "it is not UTF-8, so transformers can't load the tokenizer. Save it as UTF-8");
    else if (str_starts(text, BYTE_ORDER_MARK))
        log_defect(log, &rule_template_encoding,
                   "it begins with a byte order mark, which goes into every prompt. Save it as plain UTF-8");
    return datum_keep(log->arena, datum_of_string(text));
}

static const datum *read_text(str name, str text, const defect_log *log) {
    text = with_plain_line_ends(log->arena, text);
    if (str_ends(name, ".jinja"))
        return read_template(text, log);
    if (is_utf16(text)) {
        log_defect(log, &rule_unreadable_yaml, UTF16_ADVICE);
        return NULL;
    }
    str_cut_prefix(&text, BYTE_ORDER_MARK);
    text = str_ends(name, ".md") ? front_matter(text) : text;
    str problem = {0};
    const datum *value = text.data ? yaml_parse(log->arena, text, &problem) : NULL;
    if (problem.data)
        log_defect(log, &rule_unreadable_yaml, "broken YAML at %s", problem.data);
    return datum_is(value, DATUM_OBJECT) ? value : NULL;
}

assay_status document_read(arena *a, store *s, const char *name, const datum **out, defect_list *defects,
                           assay_error *err) {
    *out = NULL;
    const store_file *file;
    assay_status status = store_open(s, a, name, &file, err);
    if (status != ASSAY_OK)
        return status == ASSAY_NOT_FOUND ? ASSAY_OK : status; /* a link to nothing counts as absent */
    defect_log log = {a, defects, file->name};
    if (str_ends(str_of(name), ".json"))
        return read_json(file, out, &log, err);

    str text;
    TRY(store_read_start(file, a, MAX_TEXT_BYTES, &text, err));
    if (file->size > MAX_TEXT_BYTES && !str_ends(str_of(name), ".md"))
        log_defect(&log, &rule_over_limit, "it is larger than the limit of 4 MiB for a template or recipe");
    else
        *out = read_text(str_of(name), text, &log);
    return ASSAY_OK;
}
