/* Findings, as text for a person and as data. */
#include "base/json_write.h"
#include "command/check_answer.h"

#define LABEL_WIDTH 8
#define PREVIEW_CHARACTERS 60

static const text_style severity_styles[] = {STYLE_NOTE, STYLE_WARNING, STYLE_ERROR};

/* ---- Fixes ---- */

static str assignment(arena *a, const fix *f) {
    builder b = {.arena = a};
    put(&b, f->key);
    put_char(&b, '=');
    put_json(&b, f->value);
    return builder_str(&b);
}

static void put_option(builder *b, const char *name, str value) {
    if (!value.data)
        return;
    put_format(b, " --%s ", name);
    put_shell_word(b, value);
}

static void put_source(builder *b, const char *name, const char *source) {
    if (source)
        put_option(b, name, str_of(source_shown(b->arena, source)));
}

/* The same check again, with this fix on top of what was already being tried. */
static str trial_command(arena *a, const check_answer *answer, const fix *f) {
    const check_request *asked = answer->asked;
    builder b = {.arena = a};
    put_c(&b, answer->model->source[0] == '-' ? "assay check ./" : "assay check ");
    put_shell_word(&b, str_of(answer->model->source));
    put_option(&b, "variant", str_of(answer->source->variant));
    put_option(&b, "revision", str_of(answer->source->revision));
    put_c(&b, answer->source->single ? " --single" : "");
    put_c(&b, asked->check.deep ? " --deep" : "");
    if (answer->source->max_download != DEFAULT_SOURCE_OPTIONS.max_download)
        put_format(&b, " --max-download %" PRIu64, answer->source->max_download);
    put_c(&b, asked->strict ? " --strict" : "");
    EACH (const str, id, asked->check.ignore)
        put_option(&b, "ignore", *id);
    put_source(&b, "against", asked->against);
    put_option(&b, "arch-file", str_of(asked->check.arch_file));
    put_source(&b, "config", asked->config);
    for (size_t i = 0; i < asked->set.count; i++)
        if (!str_equal(asked->check.changed_keys.items[i], f->key))
            put_option(&b, "set", asked->set.items[i]);
    put_option(&b, "set", assignment(a, f));
    return builder_str(&b);
}

static str fix_sentence(arena *a, const model *m, const finding *found, const fix *f) {
    const char *holder;
    const datum *now = patchable_value(m, f->key, &holder);
    builder b = {.arena = a};
    put_format(&b, "%s %.*s = ", found->fix_lead ? found->fix_lead : "the weights fit", STR_ARG(f->key));
    put_preview(&b, f->value, PREVIEW_CHARACTERS);
    if (now) {
        const char *quote = now->kind == DATUM_STRING && f->value->kind != DATUM_STRING ? "\"" : "";
        put_format(&b, ", not %s", quote);
        put_preview(&b, now, PREVIEW_CHARACTERS);
        put_c(&b, quote);
    } else {
        put_format(&b, ", which %s lacks", holder);
    }
    return builder_str(&b);
}

/* ---- Findings ---- */

static void write_detail(report *r, const char *label, str text) {
    report_text(r, STYLE_PLAIN, "  ");
    if (label[0] != '\0')
        report_text(r, STYLE_DIM, "%-*s  ", LABEL_WIDTH, label);
    report_line(r, STYLE_PLAIN, "%.*s", STR_ARG(text));
}

static void describe_fix(report *r, const check_answer *answer, const finding *found, size_t index) {
    const fix *f = &found->fixes.items[index];
    str trial = trial_command(r->arena, answer, f);
    report_open(r, NULL, '{');
    REPORT(r, "key", f->key);
    REPORT(r, "value", f->value);
    REPORT(r, "command", trial);
    report_close(r, '}');
    write_detail(r, index == 0 ? "fix" : "or", fix_sentence(r->arena, answer->model, found, f));
    report_text(r, STYLE_DIM, "  %*s  try it: ", LABEL_WIDTH, "");
    report_line(r, STYLE_BOLD, "%s", trial.data);
}

static void describe_finding(report *r, const check_answer *answer, const finding *f) {
    static const column detail_columns[] = {COLUMN(detail, label, UNIT_NONE),
                                            COLUMN(detail, text, UNIT_NONE)};
    const char *severity_text = severity_name(f->severity);
    report_open(r, NULL, '{');
    REPORT(r, "severity", severity_text);
    REPORT(r, "rule", f->rule->id);
    REPORT(r, "message", f->message);
    if (f->component)
        REPORT(r, "component", f->component);
    REPORT(r, "tensors", f->tensors);
    report_table(
        r, &(table){TABLE("details", detail_columns, f->details.items, f->details.count), .skip_text = true});

    report_text(r, severity_styles[f->severity], "%s", severity_text);
    report_text(r, STYLE_BOLD, "  %s  ", f->rule->id);
    if (f->component)
        report_text(r, STYLE_PLAIN, "in %s: ", f->component);
    report_line(r, STYLE_PLAIN, "%.*s", STR_ARG(f->message));
    for (size_t i = 0; i < f->details.count; i++)
        write_detail(r, f->details.items[i].label, f->details.items[i].text);

    report_open(r, "fixes", '[');
    for (size_t i = 0; i < f->fixes.count; i++)
        describe_fix(r, answer, f, i);
    report_close(r, ']');
    report_close(r, '}');
    report_newline(r);
}

typedef struct {
    const char *severity, *rule, *component;
    str message;
    str_list details, tensors, fixes;
} finding_row;

static void describe_as_rows(report *r, const finding_list *findings) {
    static const column columns[] = {
        COLUMN(finding_row, severity, UNIT_NONE),  COLUMN(finding_row, rule, UNIT_NONE),
        COLUMN(finding_row, component, UNIT_NONE), COLUMN(finding_row, message, UNIT_NONE),
        COLUMN(finding_row, details, UNIT_NONE),   COLUMN(finding_row, fixes, UNIT_NONE),
        COLUMN(finding_row, tensors, UNIT_NONE),
    };
    arena *a = r->arena;
    finding_row *rows = NEW_ARRAY(a, finding_row, findings->count);
    for (size_t i = 0; i < findings->count; i++) {
        const finding *f = findings->items[i];
        rows[i] = (finding_row){severity_name(f->severity), f->rule->id, f->component, f->message,
                                .tensors = f->tensors};
        for (size_t j = 0; j < f->details.count; j++) {
            const detail *d = &f->details.items[j];
            PUSH(a, rows[i].details, str_trim(str_format(a, "%s %.*s", d->label, STR_ARG(d->text))));
        }
        for (size_t j = 0; j < f->fixes.count; j++)
            PUSH(a, rows[i].fixes, assignment(a, &f->fixes.items[j]));
    }
    report_table(r, &(table){TABLE(NULL, columns, rows, findings->count)});
}

/* ---- What was verified ---- */

static text_style explanation_style(const void *row) {
    return ((const explanation *)row)->agrees ? STYLE_PLAIN : STYLE_ERROR;
}

static void describe_explanations(report *r, const explanation_list *rows) {
    static const column columns[] = {
        COLUMN(explanation, layers, UNIT_NONE),   COLUMN(explanation, name, UNIT_NONE),
        COLUMN(explanation, agrees, UNIT_NONE),   COLUMN(explanation, stored, UNIT_NONE),
        COLUMN(explanation, expected, UNIT_NONE),
    };
    report_table(
        r, &(table){TABLE("explanations", columns, rows->items, rows->count), .style_of = explanation_style});
    if (rows->count > 0)
        report_newline(r);
}

static void write_tally(report *r, const check_result *result) {
    static const text_style styles[] = {STYLE_GOOD, STYLE_BOLD, STYLE_WARNING, STYLE_ERROR};
    builder b = {.arena = r->arena};
    if (result->health == HEALTH_SOUND)
        put_c(&b, "No faults found");
    else if (result->health == HEALTH_UNVERIFIED)
        put_c(&b, "Not verified: the general checks found no fault");
    for (size_t s = COUNT_OF(result->counts); s-- > 0;) {
        if (result->counts[s] == 0)
            continue;
        put_separator(&b, ", ");
        put_plural(&b, result->counts[s], severity_name((severity)s));
    }
    if (result->ignored.count > 0)
        put_format(&b, ", %zu ignored", result->ignored.count);
    report_text(r, styles[result->health], "%s.", builder_str(&b).data);
}

static void describe_coverage(report *r, const check_answer *answer) {
    const coverage *c = &answer->result.coverage;
    const char *verdict = health_name(answer->result.health);
    REPORT(r, "verdict", verdict);
    REPORT(r, "ignored", answer->result.ignored.count);
    report_open(r, "coverage", '{');
    REPORT(r, "checked", c->checked);
    REPORT(r, "total", c->total);
    REPORT(r, "rules", c->rules);
    REPORT(r, "skipped", c->skipped);
    REPORT(r, "weights_read", c->weights_read);
    report_close(r, '}');

    write_tally(r, &answer->result);
    if (c->total > 0)
        report_text(r, STYLE_PLAIN, " %zu of %zu shapes checked%s%.*s.", c->checked, c->total,
                    c->rules.data ? " by " : "", STR_ARG(c->rules));
    else if (c->rules.data)
        report_text(r, STYLE_PLAIN, " Settings alone checked, by %.*s.", STR_ARG(c->rules));
    else
        report_text(r, STYLE_PLAIN, " No shapes checked.");
    for (size_t i = 0; i < c->skipped.count; i++)
        report_text(r, STYLE_PLAIN, " %.*s", STR_ARG(c->skipped.items[i]));
    if (c->weights_read > 0)
        report_text(r, STYLE_PLAIN, " Values of %s read.", plural(r->arena, c->weights_read, "weight"));
    else if (c->total > 0 && !answer->asked->check.deep)
        report_text(r, STYLE_PLAIN, " Values not read: --deep.");
    report_newline(r);
}

void describe_check(report *r, const check_answer *answer) {
    const finding_list *findings = &answer->result.findings;
    if (!report_is_text(r) && !report_is_json(r)) {
        describe_as_rows(r, findings);
        return;
    }
    if (answer->asked->check.explain)
        describe_explanations(r, &answer->result.explanations);
    report_open(r, "findings", '[');
    for (size_t i = 0; i < findings->count; i++)
        describe_finding(r, answer, findings->items[i]);
    report_close(r, ']');
    describe_coverage(r, answer);
}
