/* The public functions that run a command and write its result. */
#include "analysis/damage.h"
#include "command/command.h"
#include "command/entry.h"

struct assay_result {
    const command *command;
    request request;
    const void *answer;
    damage_list damage;
};

typedef struct {
    const char *command_name;
    const assay_operand *operands;
    size_t operand_count;
    const assay_options *options;
    arena *arena;
    assay_result *result;
} running;

static assay_status take_operands(const running *run, assay_result *result, assay_error *err) {
    const assay_command_info *info = &result->command->info;
    if (run->operand_count < info->min_operands || run->operand_count > info->max_operands)
        return FAIL(err, ASSAY_USAGE, "usage: assay %s %s", info->name, info->operands);
    assay_operand *operands = arena_copy(run->arena, run->operands, run->operand_count, sizeof *operands);
    for (size_t i = 0; i < run->operand_count; i++) {
        const assay_model *handle = operands[i].model;
        operands[i].text =
            handle ? handle->model->source : str_copy(run->arena, str_of(operands[i].text)).data;
    }
    result->request.operands = operands;
    result->request.operand_count = run->operand_count;
    return ASSAY_OK;
}

static assay_status run_command(void *context, assay_error *err) {
    running *run = context;
    arena *a = run->arena = arena_create();
    assay_result *result = NEW(a, assay_result);
    request *q = &result->request;
    q->arena = a;
    q->source = DEFAULT_SOURCE_OPTIONS;
    TRY(command_find(a, run->command_name, &result->command, err));

    const command *c = result->command;
    void *options =
        c->defaults ? arena_copy(a, c->defaults, 1, c->options_size) : arena_alloc(a, 1, c->options_size);
    option_binding bindings[] = {{c->options, options}, {source_option_table, &q->source}};
    TRY(options_bind(a, run->options, bindings, COUNT_OF(bindings), err));
    TRY(take_operands(run, result, err));
    TRY(c->run(q, options, &result->answer, err));

    if (q->subject)
        result->damage = damage_of(a, q->subject, SEVERITY_WARNING);
    for (size_t i = 0; i < result->damage.count && !q->shows_damage; i++)
        request_message(q, "%s: %s", result->damage.items[i].severity, result->damage.items[i].message.data);
    run->result = result;
    return ASSAY_OK;
}

assay_status assay_run(assay_result **out, const char *command_name, const assay_operand *operands,
                       size_t operand_count, const assay_options *options, assay_error *err) {
    running run = {.command_name = command_name,
                   .operands = operands,
                   .operand_count = operand_count,
                   .options = options};
    assay_status status = enter_library(run_command, &run, options, err);
    if (status != ASSAY_OK)
        arena_free(run.arena);
    *out = run.result;
    return status;
}

assay_verdict assay_result_verdict(const assay_result *result) {
    return result->request.verdict;
}

const char *assay_result_message(const assay_result *result, size_t index) {
    const str_list *messages = &result->request.messages;
    return index < messages->count ? messages->items[index].data : NULL;
}

void assay_result_free(assay_result *result) {
    if (result)
        arena_free(result->request.arena);
}

/* Of a result, or else of a failure. */
typedef struct {
    const assay_result *result;
    const assay_error *failure;
    const char *source;
    const assay_output *output;
    arena *arena;
} writing;

static void describe_result(report *r, const assay_result *result) {
    static const column columns[] = {
        COLUMN(damage, severity, UNIT_NONE),
        {"rule", offsetof(damage, id), CELL_C_STRING, .unit = UNIT_NONE},
        COLUMN(damage, message, UNIT_NONE),
        COLUMN(damage, files, UNIT_NONE),
    };
    result->command->describe(r, result->answer);
    if (result->request.subject)
        report_table(r, &(table){TABLE("damage", columns, result->damage.items, result->damage.count),
                                 .skip_text = true, .skip_csv = true});
}

static void describe_failure(report *r, const assay_error *failure) {
    const char *message = failure->message;
    report_open(r, "error", '{');
    REPORT(r, "message", message);
    report_close(r, '}');
    report_line(r, STYLE_ERROR, "%s", message);
}

static assay_status write_report(void *context, assay_error *err) {
    writing *w = context;
    report r;
    w->arena = arena_create();
    report_begin(&r, w->arena, w->output, w->source ? source_shown(w->arena, w->source) : NULL,
                 w->result ? w->result->request.source.threads : 1);
    w->result ? describe_result(&r, w->result) : describe_failure(&r, w->failure);
    return report_end(&r, err);
}

static assay_status write_guarded(writing w, assay_error *err) {
    assay_status status = enter_library(write_report, &w, NULL, err);
    arena_free(w.arena);
    return status;
}

assay_status assay_result_write(const assay_result *result, const assay_output *output, assay_error *err) {
    const request *q = &result->request;
    const char *source = q->operand_count > 0 ? q->operands[0].text : NULL;
    return write_guarded((writing){.result = result, .source = source, .output = output}, err);
}

assay_status assay_error_write(const assay_error *failure, const char *source, const assay_output *output) {
    return write_guarded((writing){.failure = failure, .source = source, .output = output}, NULL);
}
