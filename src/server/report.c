/* `assay report`: the answers that the page would ask the server for, saved with the page in one file. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/reach.h"
#include "server/scrub.h"
#include "server/single_page.h"

#define DEFAULT_OUTPUT "report.html"

/* So that a report stays small enough to attach. */
#define MOST_TENSORS_LISTED 250000
#define MOST_WEIGHTS_IN_DETAIL 1024 /* each with a histogram and a heat map */
#define HEAT_MAP_CELLS 65536        /* of all heat maps together */
#define LARGEST_SIDE 48

typedef struct {
    const invocation *given;
    assay_model *models[2];
    bool is_local;
    text json, answers;
} reporter;

typedef struct {
    const char *command;
    const char *takes; /* which of the user's options */
    setting own[2];    /* and of its own, those that have a name */
    assay_operand second;
    bool lists_tensors;
} question;

/* Free `*out` even if this fails. */
static assay_status make_options(const reporter *r, const char *takes, assay_options **out,
                                 assay_error *err) {
    TRY(assay_options_create(out, err));
    assay_options_on_progress(*out, r->given->on_progress, r->given->context);
    TRY(settings_pass(r->given->settings, STARTUP_OPTIONS, *out, err));
    return settings_pass(r->given->settings, takes, *out, err);
}

/* By its absolute path, which is the kind that put_scrubbed knows. */
static assay_status open_operand(reporter *r, size_t index, assay_error *err) {
    const char *source = r->given->operands[index].text;
    char *place = path_settled(source);
    assay_options *options;
    r->is_local |= index == 0 && place;
    assay_status status = make_options(r, index == 0 ? SOURCE_OPTIONS : "", &options, err);
    if (status == ASSAY_OK)
        status = assay_model_open(&r->models[index], place ? place : source, options, err);
    assay_options_free(options);
    free(place);
    return status;
}

static assay_status check_length(const assay_model *model, assay_error *err) {
    if (!model || assay_model_tensor_count(model) <= MOST_TENSORS_LISTED)
        return ASSAY_OK;
    return FAIL(err, ASSAY_USAGE,
                "%zu tensors are more than the %d that a report lists. `assay serve` shows them",
                assay_model_tensor_count(model), MOST_TENSORS_LISTED);
}

static assay_status run(reporter *r, const question *q, assay_error *err) {
    assay_operand operands[] = {{.model = r->models[0]}, q->second};
    for (size_t i = 0; q->lists_tensors && i < COUNT_OF(operands); i++)
        TRY(check_length(operands[i].model, err));
    assay_options *options;
    assay_result *result = NULL;
    assay_status status = make_options(r, q->takes, &options, err);
    for (size_t i = 0; status == ASSAY_OK && i < COUNT_OF(q->own) && q->own[i].name; i++)
        status = assay_options_set(options, q->own[i].name, q->own[i].value, err);
    if (status == ASSAY_OK)
        status =
            assay_run(&result, q->command, operands, q->second.text || q->second.model ? 2 : 1, options, err);
    if (status == ASSAY_OK)
        status = text_set_result(&r->json, result, err);
    assay_result_free(result);
    assay_options_free(options);
    return status;
}

/* A command that fails leaves its message in its view, and the rest of the report stands. */
static void answer(reporter *r, question q) {
    assay_error err;
    bool failed = run(r, &q, &err) != ASSAY_OK;
    if (failed && q.second.text)
        return; /* `stats` says why a weight has no heat map */
    if (failed) {
        text_set_failure(&r->json, &err);
        error_set(&err, err.status, "the report has no %s: %s", q.command, err.message);
        r->given->remark(r->given->context, err.message);
    }
    text_format(&r->answers, "<script type=\"application/json\" data-command=\"%s\">", q.command);
    put_scrubbed(&r->answers, r->json.data ? r->json.data : "");
    text_put(&r->answers, "</script>\n");
}

static void answer_on_values(reporter *r) {
    assay_weight weight;
    size_t count = 0;
    while (count <= MOST_WEIGHTS_IN_DETAIL && assay_model_weight(r->models[0], count, &weight))
        count++;
    bool in_detail = count <= MOST_WEIGHTS_IN_DETAIL;
    answer(r,
           (question){
               "stats", "", {{"roles"}, {"histogram", in_detail ? "true" : "false"}}, .lists_tensors = true});
    if (!in_detail || !r->is_local || count == 0)
        return; /* heat maps would download a remote model a second time */

    char grid[32];
    int side = (int)fmin(LARGEST_SIDE, sqrt(HEAT_MAP_CELLS / (double)count));
    snprintf(grid, sizeof grid, "%dx%d", side, side);
    for (size_t i = 0; assay_model_weight(r->models[0], i, &weight); i++)
        answer(r, (question){"dump", "", {{"pool", grid}}, {weight.name}});
}

static assay_status answer_all(reporter *r, assay_error *err) {
    for (size_t i = 0; i < r->given->operand_count; i++)
        TRY(open_operand(r, i, err));
    bool headers_only = settings_flag(r->given->settings, "headers");
    question fit = {"fit", "context memory"};
    if ((settings_value(r->given->settings, "context") || settings_value(r->given->settings, "memory")) &&
        run(r, &fit, err) == ASSAY_USAGE)
        return ASSAY_USAGE;
    answer(r, (question){"info", ""});
    answer(r, (question){"check", ""});
    answer(r, (question){"tensors", "", {{"roles"}}, .lists_tensors = true});
    answer(r, (question){"meta", ""});
    answer(r, fit);
    if (r->models[1])
        answer(r, (question){"diff", "headers", .second.model = r->models[1], .lists_tensors = true});
    if (!headers_only)
        answer_on_values(r);
    return ASSAY_OK;
}

/* Only an earlier report is ever replaced, so no slip of the hand can cost a checkpoint or its config. */
static assay_status check_output(const char *path, assay_error *err) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return ASSAY_OK;
    char start[sizeof SINGLE_PAGE_START] = "";
    FILE *file = fopen(path, "rb");
    bool is_report = file && fread(start, sizeof start - 1, 1, file) && strcmp(start, SINGLE_PAGE_START) == 0;
    if (file)
        fclose(file);
    if (is_report)
        return ASSAY_OK;
    return FAIL(err, ASSAY_USAGE, "%s is there already, and is not a report: choose another --output", path);
}

static assay_status save(const text *page, const char *path, assay_error *err) {
    FILE *file = path ? fopen(path, "wb") : stdout;
    bool written = file && fwrite(page->data, 1, page->size, file) == page->size;
    if (!(file && (path ? fclose(file) : fflush(file)) == 0 && written))
        return FAIL(err, ASSAY_CANNOT_WRITE, "cannot write %s: %s", path ? path : "the output",
                    strerror(errno));
    return ASSAY_OK;
}

assay_status write_report_file(const invocation *given, assay_error *err) {
    const char *path = settings_value(given->settings, "output");
    path = !path ? DEFAULT_OUTPUT : strcmp(path, "-") == 0 ? NULL : path;
    if (path)
        TRY(check_output(path, err));

    reporter r = {given};
    text page = {0};
    assay_status status = answer_all(&r, err);
    if (status == ASSAY_OK)
        status = put_single_page(&page, &r.answers, err);
    if (status == ASSAY_OK)
        status = save(&page, path, err);
    if (status == ASSAY_OK && path) {
        error_set(err, status, "wrote %s (%.1f MiB)", path, (double)page.size / MIB);
        given->remark(given->context, err->message);
    }
    free(page.data);
    free(r.answers.data);
    free(r.json.data);
    for (size_t i = 0; i < COUNT_OF(r.models); i++)
        assay_model_free(r.models[i]);
    return status;
}
