#include "arch/rulebook.h"
#include "base/suggest.h"
#include "command/check_answer.h"

/* A rule that found nothing may well be ignored on purpose, so only a near miss is worth a remark. */
static void remark_on_mistyped_rules(request *q, const str_list *ids, const check_result *result) {
    for (size_t i = 0; i < ids->count; i++) {
        suggester nearest = {.typed = ids->items[i]};
        for (size_t j = 0; j < result->findings.count; j++)
            suggest_consider(&nearest, str_of(result->findings.items[j]->rule->id));
        for (size_t j = 0; j < result->ignored.count; j++)
            suggest_consider(&nearest, str_of(result->ignored.items[j]->rule->id));
        if (nearest.best.data && !str_equal(nearest.best, nearest.typed))
            request_message(q, "--ignore %.*s matched no finding%s", STR_ARG(nearest.typed),
                            suggestion(q->arena, &nearest, ""));
    }
}

static str_list split_at_commas(arena *a, const str_list *values) {
    str_list fields = {0};
    for (size_t i = 0; i < values->count; i++)
        for (str rest = values->items[i], field; str_split(&rest, ',', &field);)
            PUSH(a, fields, str_trim(field));
    return fields;
}

static assay_status run(request *q, const void *given, const void **out, assay_error *err) {
    check_request *asked = arena_copy(q->arena, given, 1, sizeof *asked);
    check_answer *answer = NEW(q->arena, check_answer);
    *answer = (check_answer){.asked = asked, .source = &q->source};
    *out = answer;
    if (asked->list_architectures != (q->operand_count == 0))
        return FAIL(err, ASSAY_USAGE, "usage: assay check SRC..., or assay check --list-architectures");
    if (asked->list_architectures)
        return ASSAY_OK;
    asked->check.threads = q->source.threads;
    asked->check.ignore = split_at_commas(q->arena, &asked->check.ignore);

    const model *reference = NULL;
    q->shows_damage = true;
    TRY(request_any_model(q, 0, &answer->model, err));
    TRY(patch_model(q, asked, &answer->model, err));
    q->subject = answer->model;
    if (asked->against)
        TRY(request_other_model(q, asked->against, &reference, err));
    TRY(check_model(q->arena, answer->model, reference, &asked->check, &answer->result, err));

    remark_on_mistyped_rules(q, &asked->check.ignore, &answer->result);
    if (answer->result.health >= (asked->strict ? HEALTH_UNVERIFIED : HEALTH_BROKEN))
        q->verdict = ASSAY_FAILED;
    return ASSAY_OK;
}

typedef struct {
    str name;
    const char *loader;
} architecture_row;

static void describe_architectures(report *r) {
    static const column columns[] = {COLUMN(architecture_row, name, UNIT_NONE),
                                     COLUMN(architecture_row, loader, UNIT_NONE)};
    LIST(architecture_row) rows = {0};
    for (definition_kind kind = DEFINES_ARCH; kind <= DEFINES_GGUF; kind++) {
        str_list names = rulebook_built_in(r->arena, kind);
        for (size_t i = 0; i < names.count; i++)
            PUSH(r->arena, rows,
                 (architecture_row){names.items[i], kind == DEFINES_GGUF ? "llama.cpp" : "transformers"});
    }
    report_table(r, &(table){TABLE("architectures", columns, rows.items, rows.count)});
}

static void describe(report *r, const void *given) {
    const check_answer *answer = given;
    answer->asked->list_architectures ? describe_architectures(r) : describe_check(r, answer);
}

static const option options[] = {
    OPTION(LIST, check_request, set, "set", "KEY=VALUE", "try a setting without touching a file"),
    OPTION(TEXT, check_request, config, "config", "FILE",
           "try another config in the place of the model's own"),
    OPTION(TEXT, check_request, against, "against", "REF",
           "compare with a model known to be good, or fit an adapter or projector to this base"),
    OPTION(FLAG, check_request, check.deep, "deep", NULL, "also read the values: NaN, infinity, zeros"),
    OPTION(FLAG, check_request, check.explain, "explain", NULL, "show expected against stored shapes"),
    OPTION(FLAG, check_request, strict, "strict", NULL,
           "also fail on a warning, or with no rules to check by"),
    OPTION(LIST, check_request, check.ignore, "ignore", "RULE", "leave out the findings of this rule"),
    OPTION(TEXT, check_request, check.arch_file, "arch-file", "FILE",
           "use the architecture rules in this file"),
    OPTION(FLAG, check_request, list_architectures, "list-architectures", NULL,
           "list the architectures that have rules, and check nothing"),
    END_OF_OPTIONS,
};

const command check_command = {
    .info = {"check", "SRC...", "whether it will load and compute the right thing",
             "assay check ./model\n"
             "assay check ./model --set num_key_value_heads=8\n"
             "assay check ./adapter --against ./base --deep",
             0, 1, true},
    .options = options,
    .options_size = sizeof(check_request),
    .run = run,
    .describe = describe,
};
