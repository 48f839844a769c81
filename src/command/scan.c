#include "analysis/survey.h"
#include "base/checked.h"
#include "base/progress.h"
#include "command/command.h"
#include "store/environment.h"
#include "store/local.h"

typedef struct {
    bool duplicates, list;
} scan_request;

typedef struct {
    const scan_request *asked;
    str_list looked_in, problems;
    survey survey;
    twin_list twins;
} scan_answer;

static assay_status add_source(request *q, scan_answer *answer, const char *source, choice_list *choices,
                               assay_error *err) {
    source_place place;
    TRY(source_resolve(q->arena, source, &q->source, &place, err));
    const char *shown = source_shown(q->arena, source);
    PUSH(q->arena, answer->looked_in, str_of(place.file ? shown : place.store->location));
    if (place.store->remark)
        request_message(q, "%s", place.store->remark);
    if (!place.file)
        return choices_list(q->arena, place.store, CHOICES_ANY_DEPTH, choices, &answer->problems, err);
    PUSH(q->arena, *choices, (choice){shown, str_of(shown), UNKNOWN_COUNT, .place = place});
    return ASSAY_OK;
}

/* A store that is not on this machine is passed over. A named source that fails doesn't stop the others. */
static assay_status find_choices(request *q, scan_answer *answer, choice_list *choices, assay_error *err) {
    str_list sources = q->operand_count > 0 ? (str_list){0} : model_store_folders(q->arena);
    for (size_t i = 0; i < q->operand_count; i++)
        PUSH(q->arena, sources, str_of(q->operands[i].text));
    progress_begin("looking for models", 0);
    for (size_t i = 0; i < sources.count; i++) {
        if (q->operand_count == 0 && !is_local_folder(sources.items[i].data))
            continue;
        assay_status status = add_source(q, answer, sources.items[i].data, choices, err);
        if (status == ASSAY_OK)
            continue;
        if (q->operand_count == 1 || ends_the_call(status) || status == ASSAY_USAGE)
            return status;
        q->verdict = ASSAY_INCOMPLETE;
        PUSH(q->arena, answer->problems, str_copy(q->arena, str_of(err->message)));
    }
    return ASSAY_OK;
}

static assay_status run(request *q, const void *given, const void **out, assay_error *err) {
    const scan_request *asked = given;
    scan_answer *answer = NEW(q->arena, scan_answer);
    answer->asked = asked;
    *out = answer;
    if (asked->list && asked->duplicates)
        return FAIL(err, ASSAY_USAGE, "--list opens no model, so it can't find --duplicates");
    choice_list choices = {0};
    TRY(find_choices(q, answer, &choices, err));
    answer->survey = survey_of_choices(q->arena, &choices);
    if (!asked->list)
        TRY(survey_inspect(q->arena, &answer->survey, &q->source, err));
    if (asked->duplicates)
        TRY(find_twins(q->arena, &answer->survey, &q->source, &answer->twins, &answer->problems, err));
    for (size_t i = 0; i < answer->problems.count; i++)
        request_message(q, "%s", answer->problems.items[i].data);
    return ASSAY_OK;
}

static text_style style_of_row(const void *row) {
    health h = ((const survey_row *)row)->health;
    return h == HEALTH_BROKEN ? STYLE_ERROR : h == HEALTH_SUSPECT ? STYLE_WARNING : STYLE_PLAIN;
}

static void describe_models(report *r, const scan_answer *answer) {
    static const column columns[] = {
        COLUMN(survey_row, name, UNIT_NONE),
        COLUMN(survey_row, kind, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(survey_row, format, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(survey_row, architecture, UNIT_NONE),
        COLUMN(survey_row, parameters, UNIT_ROUNDED),
        COLUMN(survey_row, quantization, UNIT_NONE, .heading = "type"),
        COLUMN(survey_row, bytes, UNIT_SIZE, .heading = "size"),
        COLUMN(survey_row, verdict, UNIT_NONE, .heading = "check"),
        COLUMN(survey_row, problem, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(survey_row, source, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(survey_row, digest, UNIT_NONE, .shown = DATA_ONLY),
    };
    static const char *const from_headers[] = {"architecture", "parameters", "check"};
    const survey *s = &answer->survey;
    table t = {TABLE("models", columns, s->rows.items, s->rows.count), .style_of = style_of_row};
    for (size_t i = 0; i < COUNT_OF(from_headers) && answer->asked->list && report_is_text(r); i++)
        t.hidden |= table_column_bit(&t, from_headers[i]);
    t.hidden |= answer->asked->duplicates ? 0 : table_column_bit(&t, "digest");
    report_table(r, &t);
    if (s->rows.count > 0)
        report_newline(r);
}

static void describe_total(report *r, const scan_answer *answer) {
    const survey *s = &answer->survey;
    size_t faulty = 0;
    for (size_t i = 0; i < s->rows.count; i++)
        faulty += s->rows.items[i].health >= HEALTH_SUSPECT;
    REPORT(r, "bytes", s->bytes);
    REPORT(r, "looked_in", answer->looked_in);
    REPORT(r, "problems", answer->problems);
    builder places = {.arena = r->arena};
    put_some(&places, answer->looked_in.items, answer->looked_in.count, 4);
    report_text(r, STYLE_PLAIN, "%s", plural(r->arena, s->rows.count, "model"));
    if (s->rows.count > 0 && s->bytes != UNKNOWN_COUNT)
        report_text(r, STYLE_PLAIN, " (%s)", worded(r->arena, put_size, s->bytes));
    if (places.size > 0)
        report_line(r, STYLE_PLAIN, " in %s", builder_str(&places).data);
    else
        report_line(r, STYLE_PLAIN,
                    ". There is no Hub cache, Ollama store or LM Studio folder here: name a folder.");
    if (faulty > 0)
        report_line(r, STYLE_PLAIN, "%zu of them %s attention: `assay check` says why.", faulty,
                    faulty == 1 ? "needs" : "need");
}

static void describe_twins(report *r, const twin_list *twins) {
    uint64_t spare = 0;
    report_open(r, "duplicates", '[');
    for (size_t i = 0; i < twins->count; i++) {
        const twin_group *group = &twins->items[i];
        str_list sources = {0};
        report_newline(r);
        report_line(r, STYLE_BOLD, "%zu copies of the same weights, %s to spare:", group->copies.count,
                    worded(r->arena, put_size, group->spare_bytes));
        for (size_t j = 0; j < group->copies.count; j++) {
            PUSH(r->arena, sources, str_of(group->copies.items[j]->source));
            report_line(r, STYLE_PLAIN, "  %s", group->copies.items[j]->source);
        }
        report_open(r, NULL, '{');
        REPORT(r, "digest", group->digest);
        REPORT(r, "spare_bytes", group->spare_bytes);
        REPORT(r, "sources", sources);
        report_close(r, '}');
        spare = count_add(spare, group->spare_bytes);
    }
    report_close(r, ']');
    REPORT(r, "spare_bytes", spare);
    report_newline(r);
    if (twins->count == 0)
        report_line(r, STYLE_GOOD, "No weights are stored twice.");
    else
        report_line(r, STYLE_PLAIN,
                    "Keeping one of each would free %s. Their configs and metadata may differ.",
                    worded(r->arena, put_size, spare));
}

static void describe(report *r, const void *given) {
    const scan_answer *answer = given;
    describe_models(r, answer);
    describe_total(r, answer);
    if (answer->asked->duplicates)
        describe_twins(r, &answer->twins);
}

static const option options[] = {
    OPTION(FLAG, scan_request, duplicates, "duplicates", NULL, "also find the same weights stored twice"),
    OPTION(FLAG, scan_request, list, "list", NULL, "only names and sizes, with no model opened"),
    END_OF_OPTIONS,
};

const command scan_command = {
    .info = {"scan", "[DIR...]", "every model in folders or a repository, with its size and state",
             "assay scan\n"
             "assay scan ~/models /mnt/checkpoints --duplicates\n"
             "assay scan org/repo --list",
             0, SIZE_MAX, false},
    .options = options,
    .options_size = sizeof(scan_request),
    .run = run,
    .describe = describe,
};
