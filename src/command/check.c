#include "analysis/check/check.h"
#include "base/json.h"
#include "base/json_write.h"
#include "command/command.h"

typedef struct {
    check_options check;
    str_list set;
} command_options;

static assay_status apply_settings(request *q, const command_options *options, const model **m,
                                   assay_error *err) {
    const datum *settings = (*m)->settings;
    for (size_t i = 0; i < options->set.count; i++) {
        str text = options->set.items[i], key;
        if (!str_split(&text, '=', &key) || !text.data || key.size == 0)
            return FAIL(err, ASSAY_USAGE, "--set takes KEY=VALUE, not \"%s\"", options->set.items[i].data);
        const datum *typed = json_parse(q->arena, text);
        datum value = typed ? *typed : datum_of_string(text);
        settings = datum_keep(q->arena, datum_with(q->arena, settings, key, value));
    }
    return settings == (*m)->settings ? ASSAY_OK : model_with_settings(q->arena, *m, settings, m, err);
}

static assay_status run(request *q, const void *given, const void **answer, assay_error *err) {
    const command_options *options = given;
    checker *ck = NEW(q->arena, checker);
    *ck = (checker){.arena = q->arena, .options = &options->check};
    *answer = ck;
    q->shows_damage = true;
    TRY(request_any_model(q, 0, &ck->model, err));
    TRY(apply_settings(q, options, &ck->model, err));
    TRY(check_model(ck, err));
    for (size_t i = 0; i < ck->findings.count; i++)
        if (ck->findings.items[i]->severity == SEVERITY_ERROR)
            q->verdict = ASSAY_FAILED;
    return ASSAY_OK;
}

static void describe_finding(report *r, const finding *f) {
    static const column fix_columns[] = {COLUMN(fix, key, UNIT_NONE), COLUMN(fix, value, UNIT_NONE)};
    const char *severity_text = severity_name(f->severity);
    report_open(r, NULL, '{');
    REPORT(r, "severity", severity_text);
    REPORT(r, "rule", f->rule->id);
    REPORT(r, "message", f->message);
    REPORT(r, "tensors", f->tensors);
    report_line(r, STYLE_PLAIN, "%s  %s  %s", severity_text, f->rule->id, f->message.data);
    for (size_t i = 0; i < f->details.count; i++)
        report_line(r, STYLE_PLAIN, "  %-8s  %s", f->details.items[i].label, f->details.items[i].text.data);
    report_table(r, &(table){TABLE("fixes", fix_columns, f->fixes.items, f->fixes.count), .indent = "  fix  ",
                             .no_headings = true});
    report_close(r, '}');
}

static void describe(report *r, const void *answer) {
    const checker *ck = answer;
    report_open(r, "findings", '[');
    for (size_t i = 0; i < ck->findings.count; i++)
        describe_finding(r, ck->findings.items[i]);
    report_close(r, ']');
    report_open(r, "coverage", '{');
    REPORT(r, "checked", ck->coverage.checked);
    REPORT(r, "total", ck->coverage.total);
    report_close(r, '}');
    report_line(r, STYLE_PLAIN, "%zu of %zu shapes checked.", ck->coverage.checked, ck->coverage.total);
}

static const option options[] = {
    OPTION(LIST, command_options, set, "set", "KEY=VALUE", "try a setting without touching a file"),
    OPTION(FLAG, command_options, check.explain, "explain", NULL, "show expected against stored shapes"),
    OPTION(TEXT, command_options, check.arch_file, "arch-file", "FILE",
           "use the architecture rules in this file"),
    END_OF_OPTIONS,
};

const command check_command = {
    .info = {"check", "SRC...", "whether it will load and compute the right thing", "assay check ./model", 1,
             1, true},
    .options = options,
    .options_size = sizeof(command_options),
    .run = run,
    .describe = describe,
};
