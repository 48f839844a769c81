#include "analysis/check/check.h"

#include "analysis/check/general.h"
#include "base/sort.h"

#define OF(kind) (1u << (kind))
#define EVERY_KIND (~0u)

/* Causes come before their consequences, so that a later check can ask what is already known. */
static const struct {
    check_fn run;
    unsigned kinds;
} checks[] = {
    {check_damage, EVERY_KIND},
    {check_weight_sets, OF(KIND_MODEL) | OF(KIND_ADAPTER) | OF(KIND_SETTINGS)},
    {check_saving, OF(KIND_MODEL) | OF(KIND_ADAPTER) | OF(KIND_PROJECTOR) | OF(KIND_IMATRIX)},
    {check_quantization, OF(KIND_MODEL) | OF(KIND_SETTINGS)},
    {check_architecture, OF(KIND_MODEL) | OF(KIND_SETTINGS)},
    {check_gguf_tokenizer, OF(KIND_MODEL) | OF(KIND_VOCABULARY)},
    {check_tokens, OF(KIND_MODEL) | OF(KIND_SETTINGS) | OF(KIND_VOCABULARY)},
    {check_settings, OF(KIND_MODEL) | OF(KIND_SETTINGS)},
    {check_adapter, OF(KIND_ADAPTER)},
    {check_projector, OF(KIND_PROJECTOR)},
    {check_imatrix, OF(KIND_IMATRIX)},
    {check_reference, EVERY_KIND},
    {check_runtime_needs, OF(KIND_MODEL) | OF(KIND_SETTINGS)},
    {check_values, EVERY_KIND},
};

static assay_status run_checks(checker *ck, assay_error *err) {
    ck->coverage.total = ck->model->tensors.count;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].kinds & OF(ck->model->kind))
            TRY(checks[i].run(ck, err));
    return ASSAY_OK;
}

static str within(const checker *ck, const char *separator, str text) {
    const char *folder = ck->model->folder;
    return folder[0] == '\0' ? text : str_format(ck->arena, "%s%s%.*s", folder, separator, STR_ARG(text));
}

static void add_finding(check_result *out, const checker *ck, finding *f) {
    f->component = ck->model->folder[0] != '\0' ? ck->model->folder : NULL;
    for (size_t i = 0; i < f->tensors.count; i++)
        f->tensors.items[i] = within(ck, "/", f->tensors.items[i]);
    for (size_t i = 0; i < f->fixes.count; i++)
        f->fixes.items[i].key = within(ck, "/", f->fixes.items[i].key);
    for (size_t i = 0; i < ck->options->ignore.count; i++) {
        if (str_is(ck->options->ignore.items[i], f->rule->id)) {
            PUSH(ck->arena, out->ignored, f);
            return;
        }
    }
    PUSH(ck->arena, out->findings, f);
    out->counts[f->severity]++;
}

static void add_coverage(coverage *all, const checker *ck) {
    const coverage *own = &ck->coverage;
    all->checked += own->checked;
    all->total += own->total;
    all->weights_read += own->weights_read;
    if (!all->rules.data)
        all->rules = own->rules;
    else if (own->rules.data && str_find(all->rules, own->rules) == NOT_FOUND)
        all->rules = str_format(ck->arena, "%.*s and %.*s", STR_ARG(all->rules), STR_ARG(own->rules));
    for (size_t i = 0; i < own->skipped.count; i++)
        PUSH(ck->arena, all->skipped, within(ck, ": ", own->skipped.items[i]));
}

static assay_status check_part(checker ck, check_result *out, assay_error *err) {
    TRY(run_checks(&ck, err));
    for (size_t i = 0; i < ck.findings.count; i++)
        add_finding(out, &ck, ck.findings.items[i]);
    for (size_t i = 0; i < ck.explanations.count; i++) {
        ck.explanations.items[i].name = within(&ck, "/", ck.explanations.items[i].name);
        PUSH(ck.arena, out->explanations, ck.explanations.items[i]);
    }
    add_coverage(&out->coverage, &ck);
    if (!ck.coverage.rules.data && ck.model->kind != KIND_PIPELINE)
        out->health = HEALTH_UNVERIFIED;
    return ASSAY_OK;
}

/* What is left of a pipeline without its components: model_index.json, and the defects of that. */
static const model *pipeline_shell(arena *a, const model *m) {
    model *shell = NEW(a, model);
    *shell = (model){.source = m->source, .store = m->store, .folder = m->folder, .kind = KIND_PIPELINE};
    for (size_t i = 0; i < m->defects.count; i++)
        if (m->defects.items[i].file && !strchr(m->defects.items[i].file, '/'))
            PUSH(a, shell->defects, m->defects.items[i]);
    return shell;
}

static const model *component_named(const model *pipeline, const char *folder) {
    for (size_t i = 0; pipeline && i < pipeline->components.count; i++)
        if (strcmp(pipeline->components.items[i]->folder, folder) == 0)
            return pipeline->components.items[i];
    return NULL;
}

static assay_status check_pipeline(checker whole, check_result *out, assay_error *err) {
    arena *a = whole.arena;
    if (whole.reference && whole.reference->kind != KIND_PIPELINE)
        return FAIL(err, ASSAY_USAGE, "%s is a pipeline and %s is not. Name the component to compare with it",
                    whole.model->source, whole.reference->source);
    TRY(check_part((checker){a, pipeline_shell(a, whole.model), .options = whole.options}, out, err));
    for (size_t i = 0; i < whole.model->components.count; i++) {
        const model *component = whole.model->components.items[i];
        const model *reference = component_named(whole.reference, component->folder);
        TRY(check_part((checker){a, component, reference, .options = whole.options}, out, err));
    }
    return ASSAY_OK;
}

static int worst_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return (int)(*(finding *const *)b)->severity - (int)(*(finding *const *)a)->severity;
}

assay_status check_model(arena *a, const model *m, const model *reference, const check_options *options,
                         check_result *out, assay_error *err) {
    *out = (check_result){0};
    checker ck = {a, m, reference, .options = options};
    TRY(m->kind == KIND_PIPELINE ? check_pipeline(ck, out, err) : check_part(ck, out, err));
    sort_stable(a, out->findings.items, out->findings.count, sizeof *out->findings.items, worst_first, NULL);
    if (out->counts[SEVERITY_ERROR] > 0)
        out->health = HEALTH_BROKEN;
    else if (out->counts[SEVERITY_WARNING] > 0)
        out->health = HEALTH_SUSPECT;
    else if (!out->coverage.rules.data)
        out->health = HEALTH_UNVERIFIED;
    return ASSAY_OK;
}

const char *health_name(health h) {
    static const char *const names[] = {"sound", "unverified", "suspect", "broken"};
    return names[h];
}
