/* Words the audit's discrepancies as findings, and tries their remedies. */
#include "analysis/check/check.h"
#include "analysis/check/quantization_audit.h"
#include "analysis/check/quantization_values.h"
#include "packing/scheme.h"

static const struct {
    rule rule;
    const char *cause;
} kinds[FAULT_KINDS] = {
    [FAULT_NO_CONFIG] = {{"quant-config-missing", SEVERITY_ERROR},
                         "merged or saved while still quantized, or given the base model's config"},
    [FAULT_UNUSED_CONFIG] = {{"quant-config-unused", SEVERITY_ERROR},
                             "the config was kept after dequantizing or merging"},
    [FAULT_METHOD] = {{"quant-method", SEVERITY_ERROR},
                      "the config is that of another quantization of this model"},
    [FAULT_SETTING] = {{"quant-setting", SEVERITY_ERROR}},
    [FAULT_MISSING_PART] = {{"quant-part-missing", SEVERITY_ERROR},
                            "a tool dropped tensors that it didn't know. No setting makes up for them"},
    [FAULT_NOT_EXCLUDED] = {{"quant-not-excluded", SEVERITY_ERROR},
                            "the list of exclusions is incomplete, or has other names for them"},
    [FAULT_EXCLUDED] = {{"quant-excluded", SEVERITY_ERROR}},
    [FAULT_STRAY] = {{"quant-stray", SEVERITY_ERROR},
                     "the codes were lost, or the weight was dequantized and these were kept"},
};

static const char *listed(checker *ck, const name_map *texts) {
    builder b = {.arena = ck->arena};
    put_some(&b, texts->names.items, texts->names.count, 4);
    return builder_str(&b).data;
}

static str message_of(checker *ck, const discrepancy *d) {
    arena *a = ck->arena;
    const quant_config *q = &ck->model->quantization;
    const char *modules = plural(a, d->tensors.count, "module"), *stored = listed(ck, &d->stored);
    switch (d->kind) {
    case FAULT_NO_CONFIG:
        return str_format(a, "%s stored as %s, and config.json %s", modules, stored,
                          q->in_config ? "names no quant_method" : "has no quantization_config");
    case FAULT_UNUSED_CONFIG:
        return str_format(a, "%s says %s, and no weight is quantized", q->where, q->method.data);
    case FAULT_METHOD:
        return str_format(a, "%s says %s, which can't load %s of %s", q->where, q->method.data, modules,
                          stored);
    case FAULT_SETTING: return str_format(a, "%s, against %s with %s", d->stated.data, modules, stored);
    case FAULT_MISSING_PART:
        return str_format(a, "%s is missing from %s", d->subject,
                          plural(a, d->tensors.count, "quantized module"));
    case FAULT_NOT_EXCLUDED: return str_format(a, "%s left plain, and not excluded by %s", modules, q->where);
    case FAULT_EXCLUDED:
        return d->stored.names.count > 0
                   ? str_format(a, "%s quantized, though %s excludes %s", modules, q->where, stored)
                   : str_format(a, "%s quantized, though among no targets of %s", modules, q->where);
    default:
        return str_format(a, "%s of scales or zeros, beside no quantized weight",
                          plural(a, d->tensors.count, "tensor"));
    }
}

static finding *report(checker *ck, const discrepancy *d) {
    const rule *r = &kinds[d->kind].rule;
    const char *message = message_of(ck, d).data;
    finding *f = d->tensors.count > 0 ? check_report_on(ck, r, d->tensors, "%s", message)
                                      : check_report(ck, r, "%s", message);
    if (kinds[d->kind].cause)
        finding_detail(ck, f, "cause", "%s", kinds[d->kind].cause);
    return f;
}

static size_t tensors_at_fault(const audit *au, const discrepancy *same_cause_as) {
    size_t count = au->model->weights.defects.count;
    for (size_t i = 0; i < au->found.count; i++) {
        const discrepancy *d = au->found.items[i];
        if (same_cause_as && d->kind == same_cause_as->kind &&
            strcmp(d->subject, same_cause_as->subject) == 0)
            return SIZE_MAX;
        count += MAX_OF(d->tensors.count, 1);
    }
    return count;
}

/* A setting that changes the shapes may also break the architecture, which tells alternatives apart. */
static assay_status count_shape_errors(const checker *ck, arena *a, const model *m, size_t *out,
                                       assay_error *err) {
    checker trial = {a, m, .options = ck->options};
    TRY(check_architecture(&trial, err));
    *out = 0;
    for (size_t i = 0; i < trial.findings.count; i++)
        *out += trial.findings.items[i]->severity == SEVERITY_ERROR
                    ? MAX_OF(trial.findings.items[i]->tensors.count, 1)
                    : 0;
    return ASSAY_OK;
}

/* SIZE_MAX unless the remedy removes this discrepancy and brings no other. Otherwise, the lower
 * the better. */
static assay_status rate_remedy(const checker *ck, arena *a, const audit *before, const discrepancy *d,
                                fix remedy, size_t *out, assay_error *err) {
    const model *changed;
    const datum *settings = datum_keep(a, datum_with(a, ck->model->settings, remedy.key, *remedy.value));
    TRY(model_with_settings(a, ck->model, settings, &changed, err));
    audit after = audit_quantization(a, changed);
    bool works = tensors_at_fault(&after, d) <= tensors_at_fault(before, NULL) - MAX_OF(d->tensors.count, 1);
    *out = works ? 0 : SIZE_MAX;
    return works && d->remedies.count > 1 ? count_shape_errors(ck, a, changed, out, err) : ASSAY_OK;
}

static assay_status offer_remedies(checker *ck, const audit *au, const discrepancy *d, finding *f,
                                   assay_error *err) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < d->remedies.count; i++) {
        size_t rating;
        arena *scratch = arena_child(ck->arena);
        TRY(rate_remedy(ck, scratch, au, d, d->remedies.items[i], &rating, err));
        arena_free(scratch);
        if (rating < best)
            best = rating, f->fixes.count = 0;
        if (rating == best && rating != SIZE_MAX)
            finding_fix(ck, f, d->remedies.items[i].key, *d->remedies.items[i].value);
    }
    return ASSAY_OK;
}

assay_status check_quantization(checker *ck, assay_error *err) {
    const model *m = ck->model;
    const quant_config *q = &m->quantization;
    bool quantized = q->loader.data || m->weights.packed_count > 0 || m->weights.companions.count > 0;
    if (!quantized || m->tensors.count == 0 || model_is_gguf(m))
        return ASSAY_OK;
    if (!method_is_known(q)) {
        check_skip(ck, "The quantization was not checked: %s.", m->weights.why_uncounted);
        return ASSAY_OK;
    }
    audit au = audit_quantization(ck->arena, m);
    for (size_t i = 0; i < au.found.count; i++) {
        const discrepancy *d = au.found.items[i];
        finding *f = report(ck, d);
        if (q->in_config || d->kind == FAULT_NO_CONFIG) /* --set reaches no side file */
            TRY(offer_remedies(ck, &au, d, f, err));
    }
    if (au.claims && claims_gave_up(au.claims))
        check_skip(ck, "%s has too many patterns to try on every module.", q->where);
    return ck->options->deep ? check_packed_values(ck, err) : ASSAY_OK;
}
