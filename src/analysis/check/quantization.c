/* Words the audit's discrepancies as findings, and tries their remedies. */
#include "analysis/check/check.h"
#include "analysis/check/quantization_audit.h"
#include "analysis/check/quantization_values.h"
#include "packing/scheme.h"

static const rule rules[FAULT_KINDS] = {
    [FAULT_NO_CONFIG] = {"quant-config-missing", SEVERITY_ERROR},
    [FAULT_UNUSED_CONFIG] = {"quant-config-unused", SEVERITY_ERROR},
    [FAULT_METHOD] = {"quant-method", SEVERITY_ERROR},
    [FAULT_SETTING] = {"quant-setting", SEVERITY_ERROR},
    [FAULT_MISSING_PART] = {"quant-part-missing", SEVERITY_ERROR},
    [FAULT_NOT_EXCLUDED] = {"quant-not-excluded", SEVERITY_ERROR},
    [FAULT_EXCLUDED] = {"quant-excluded", SEVERITY_ERROR},
    [FAULT_STRAY] = {"quant-stray", SEVERITY_ERROR},
};

static const char *listed(checker *ck, const name_map *texts) {
    builder b = {.arena = ck->arena};
    put_some(&b, texts->names.items, texts->names.count, 4);
    return builder_str(&b).data;
}

static finding *report(checker *ck, const discrepancy *d) {
    const quant_config *q = &ck->model->quantization;
    const rule *r = &rules[d->kind];
    const char *modules = plural(ck->arena, d->tensors.count, "module"), *stored = listed(ck, &d->stored);
    switch (d->kind) {
    case FAULT_NO_CONFIG:
        return check_report(
            ck, r, "%s stored as %s, and config.json %s. A loader will look for plain weights", modules,
            stored,
            q->in_config ? "names no quant_method in its quantization_config" : "has no quantization_config");
    case FAULT_UNUSED_CONFIG:
        return check_report(
            ck, r, "%s says %s, and no weight is quantized. If they were dequantized or merged, remove it",
            q->where, q->method.data);
    case FAULT_METHOD:
        return check_report(ck, r, "%s says %s, which can't load %s stored as %s", q->where, q->method.data,
                            modules, stored);
    case FAULT_SETTING: return check_report(ck, r, "%s, against %s with %s", d->stated.data, modules, stored);
    case FAULT_MISSING_PART:
        return check_report(
            ck, r,
            "%s without %s, and so without a way to compute the right values. Quantize or download again",
            plural(ck->arena, d->tensors.count, "quantized module"), d->subject);
    case FAULT_NOT_EXCLUDED:
        return check_report(ck, r,
                            "%s left plain, and not excluded by %s: a loader will look for codes and scales",
                            modules, q->where);
    case FAULT_EXCLUDED:
        return d->stored.names.count > 0
                   ? check_report(ck, r, "%s quantized, though %s excludes %s", modules, q->where, stored)
                   : check_report(ck, r, "%s quantized, though among no targets of %s", modules, q->where);
    default:
        return check_report(ck, r,
                            "%s of scales or zeros, beside no quantized weight. It was lost or dequantized",
                            plural(ck->arena, d->tensors.count, "tensor"));
    }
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

/* SIZE_MAX unless the remedy removes this discrepancy and brings no other. Otherwise, the lower the better.
 */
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
        f->tensors = d->tensors;
        if (q->in_config || d->kind == FAULT_NO_CONFIG) /* --set reaches no side file */
            TRY(offer_remedies(ck, &au, d, f, err));
    }
    if (au.claims && claims_gave_up(au.claims))
        check_skip(ck, "%s has too many patterns to try on every module.", q->where);
    return ck->options->deep ? check_packed_values(ck, err) : ASSAY_OK;
}
