#include "analysis/check/check.h"
#include "arch/layout.h"

static const rule rule_shape = {"shape-mismatch", SEVERITY_ERROR};
static const rule rule_missing = {"missing-tensors", SEVERITY_ERROR};
static const rule rule_surplus = {"surplus-tensors", SEVERITY_WARNING};

static void report_problem(checker *ck, const problem *p) {
    if (p->kind == PROBLEM_SETTING) {
        check_report(ck, p->rule, "%s", p->name.data);
        return;
    }
    finding *f = check_report(ck, p->weight ? &rule_shape : &rule_missing, "%s", p->name.data);
    builder b = {.arena = ck->arena};
    for (size_t i = 0; i < p->expected.rank; i++) {
        put_separator(&b, ", ");
        put_formula(&b, p->expected.extents[i]);
    }
    if (p->weight)
        finding_detail(ck, f, "stored", "%s", shape_text(ck->arena, p->weight->shape));
    finding_detail(ck, f, "expected", "[%s]", builder_str(&b).data);
    finding_touches(ck, f, p->name);
}

assay_status check_architecture(checker *ck, assay_error *err) {
    layout l;
    TRY(layout_of(ck->arena, ck->model, ck->options->arch_file, &l, err));
    if (!l.has_rules) {
        check_skip(ck, "There are no rules for this architecture.");
        return ASSAY_OK;
    }
    ck->coverage.rules = str_format(ck->arena, "the rules for %.*s", STR_ARG(model_architecture(ck->model)));
    for (size_t i = 0; i < l.problems.count; i++)
        report_problem(ck, &l.problems.items[i]);
    for (size_t i = 0; i < ck->model->weights.count; i++) {
        str name = ck->model->weights.items[i].name;
        ck->coverage.checked += l.verdicts[i] >= WEIGHT_AGREES;
        if (l.verdicts[i] != WEIGHT_SURPLUS)
            continue;
        finding *f = check_report(ck, &rule_surplus, "%s", name.data);
        f->severity = model_is_gguf(ck->model) ? SEVERITY_ERROR : SEVERITY_WARNING;
        finding_touches(ck, f, name);
    }
    return ASSAY_OK;
}
