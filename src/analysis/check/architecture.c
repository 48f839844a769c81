/* Holds a model to the rules of its architecture, as far as those rules can speak for its loader. */
#include "analysis/check/check.h"
#include "analysis/check/diagnosis.h"

/* Trials may take this many times the work of the first run, beyond what any small model is allowed. */
#define TRIAL_RUNS 12
#define TRIAL_WORK 1500000

static const rule rule_too_large = {"settings-too-large", SEVERITY_ERROR};

typedef enum {
    LOADER_SAME,    /* the one that the rules describe */
    LOADER_KINDRED, /* made after it, but free to name things otherwise */
    LOADER_OTHER    /* a class that only borrows the model type */
} loader;

/* "DeepseekV3ForCausalLM" is named after deepseek_v3, and "Phi3SmallForCausalLM" is not after phi3. */
static bool is_named_after(str class_name, str type) {
    for (size_t i = 0; i < type.size; i++) {
        if (type.data[i] == '_' || type.data[i] == '-')
            continue;
        str_cut_prefix(&class_name, "_");
        if (class_name.size == 0 || (class_name.data[0] | 0x20) != (type.data[i] | 0x20))
            return false;
        class_name = str_drop(class_name, 1);
    }
    return str_starts(class_name, "For") || str_starts(class_name, "Model") ||
           str_starts(class_name, "LMHead");
}

static bool is_described(const model *m, const layout *l, str class_name) {
    EACH (const str, start, l->classes)
        if (str_starts(class_name, start->data))
            return true;
    return is_named_after(class_name, model_architecture(m));
}

/* A file that transformers would not pick may be a piece of the model, or in another runtime's layout. */
static bool has_foreign_file(const model *m) {
    str name = m->files.count > 0 ? str_after_last(str_of(m->files.items[0]->file->name), '/') : STR("model");
    return !model_is_gguf(m) && m->files.count == 1 && !str_starts(name, "model") &&
           !str_starts(name, "pytorch_model");
}

static loader loader_of(const model *m, const layout *l, str *own_class) {
    const datum *classes = datum_get(m->settings, "auto_map");
    for (size_t i = 0; i < datum_member_count(classes); i++) {
        str name = str_after_last(datum_string(&classes->members[i].value), '.');
        if (!str_starts(classes->members[i].key, "AutoModel") || name.size == 0)
            continue;
        *own_class = name;
        if (!is_described(m, l, name))
            return LOADER_OTHER;
    }
    return own_class->data || saved_by_mlx(m) || has_foreign_file(m) ? LOADER_KINDRED : LOADER_SAME;
}

static bool would_fail(const diagnosis *d) {
    for (size_t i = 0; i < d->problems.count; i++)
        if (!d->problems.items[i]->rule || d->problems.items[i]->rule->severity == SEVERITY_ERROR)
            return true;
    return false;
}

static size_t count_checked(const diagnosis *d) {
    size_t checked = 0;
    for (size_t i = 0; i < d->model->weights.count; i++)
        for (size_t part = 0;
             d->layout.verdicts[i] >= WEIGHT_AGREES && weight_part(&d->model->weights.items[i], part); part++)
            checked++;
    return checked;
}

static const char *quoted_type(checker *ck, str type) {
    builder b = {.arena = ck->arena};
    put_abridged(&b, type, 60);
    return builder_str(&b).data;
}

static void without_rules(checker *ck) {
    str type = model_architecture(ck->model);
    if (type.data)
        check_skip(ck, "There are no rules for %s, so its layers were only compared with each other.",
                   quoted_type(ck, type));
    else if (ck->model->weights.count > 0)
        check_skip(ck, "No architecture is stated, so the layers were only compared with each other.");
    check_layers_alike(ck);
}

static void report_too_large(checker *ck, const layout *l) {
    finding *f =
        check_report(ck, &rule_too_large,
                     "the settings describe a model far larger than any real one, or than these files");
    const setting *largest = NULL;
    for (size_t i = 0; i < l->settings.count; i++) {
        const setting *s = l->settings.items[i];
        if (s->counts && s->stated &&
            (!largest || datum_count_or(&s->value, 0) > datum_count_or(&largest->value, 0)))
            largest = s;
    }
    if (largest && largest->value.kind == DATUM_INTEGER)
        finding_detail(ck, f, "stated", "%s = %" PRId64, largest->path.data, largest->value.integer);
}

static void state_coverage(const diagnosis *d) {
    checker *ck = d->ck;
    ck->coverage.checked = count_checked(d);
    if (ck->coverage.checked > 0 || d->model->weights.count == 0 || d->problems.count > 0)
        ck->coverage.rules =
            str_format(ck->arena, "the rules for %s (%s)", quoted_type(ck, model_architecture(d->model)),
                       model_is_gguf(d->model) ? "llama.cpp" : "transformers");
    for (size_t i = 0; i < MIN_OF(d->layout.unknown_types.count, 4); i++)
        check_skip(ck, "There are no rules for its %s.", quoted_type(ck, d->layout.unknown_types.items[i]));
    str_list unchecked = modules_with(d, 1u << WEIGHT_UNCHECKED);
    builder some = {.arena = ck->arena};
    put_some(&some, unchecked.items, unchecked.count, 3);
    if (unchecked.count > 0)
        check_skip(ck, "Unchecked: %s.", builder_str(&some).data);
    if (d->model->partial && d->model->weights.count > 0)
        check_skip(ck, "Not every file was read, so missing tensors can't be told.");
}

/* A kindred loader has most likely renamed what is missing, if other names are surplus or few are known. */
static void excuse_own_layout(diagnosis *d) {
    bool has_other_names = count_problems(&d->problems, PROBLEM_SURPLUS) > 0 ||
                           2 * d->ck->coverage.checked < d->model->tensors.count;
    if (count_problems(&d->problems, PROBLEM_MISSING) == 0 ||
        !(has_other_names || has_foreign_file(d->model)))
        return;
    size_t missing = take_kind(d, PROBLEM_MISSING).count;
    take_kind(d, PROBLEM_SURPLUS);
    check_skip(d->ck, "It lacks %s of transformers' class, which may be by design.",
               plural(d->arena, missing, "tensor"));
    d->ck->coverage.rules = (str){0};
}

static void diagnose(diagnosis *d) {
    diagnose_names(d, d->free_names ? RENAMED_BY_WRAPPER : RENAMED_AT_START);
    state_coverage(d);
    if (!report_flattened(d)) {
        if (d->ck->coverage.checked > 0 || d->model->weights.count == 0 ||
            count_problems(&d->problems, PROBLEM_SETTING) > 0)
            diagnose_settings(d);
        d->free_names ? excuse_own_layout(d) : diagnose_names(d, RENAMED_ANYWHERE);
    }
    report_remaining(d);
}

assay_status check_architecture(checker *ck, assay_error *err) {
    diagnosis d = {ck, ck->arena, .model = ck->model, .settings = ck->model->settings};
    layout l;
    TRY(rulebook_open(ck->arena, ck->options->arch_file, &d.book, err));
    TRY(layout_match(ck->arena, d.book, ck->model, &(match_options){.placements = ck->options->explain}, &l,
                     err));
    if (!l.has_rules) {
        without_rules(ck);
        return ASSAY_OK;
    }
    if (check_has(ck, "unmerged-lora")) {
        check_skip(ck, "Shapes can be checked once the adapter is merged.");
        return ASSAY_OK;
    }
    if (l.stopped) {
        report_too_large(ck, &l);
        return ASSAY_OK;
    }
    str own_class = {0};
    loader by = l.by_user ? LOADER_SAME : loader_of(ck->model, &l, &own_class);
    d.free_names = by != LOADER_SAME;
    d.work_left = TRIAL_WORK + TRIAL_RUNS * l.work;
    diagnosis_adopt(&d, l);
    if (by == LOADER_OTHER)
        take_kind(&d, PROBLEM_SURPLUS);
    if (by == LOADER_OTHER && would_fail(&d)) {
        check_skip(ck,
                   "Its own class, %s, is not what the rules for %s describe, so its layers were only "
                   "compared with each other.",
                   quoted_type(ck, own_class), quoted_type(ck, model_architecture(ck->model)));
        check_layers_alike(ck);
        return ASSAY_OK;
    }
    if (ck->options->explain)
        explain_layout(ck, &l);
    diagnose(&d);
    return ASSAY_OK;
}
