/* The files of a checkpoint: damaged, absent, or more than one set of them. */
#include "analysis/check/general.h"
#include "analysis/damage.h"

static const rule rule_no_weights = {"no-weights", SEVERITY_WARNING};
static const rule rule_rival_weights = {"rival-weights", SEVERITY_WARNING};
static const rule rule_second_copy = {"second-copy", SEVERITY_NOTE};
static const rule rule_adapter_beside_model = {"adapter-beside-model", SEVERITY_WARNING};
static const rule rule_later_part = {"later-part", SEVERITY_WARNING};

static void report_damage(checker *ck, damage_list all) {
    for (size_t i = 0; i < all.count; i++)
        check_report(ck, all.items[i].rule, "%s", all.items[i].message.data)->tensors = all.items[i].tensors;
}

void report_defects(checker *ck, const defect_list *defects) {
    report_damage(ck, damage_among(ck->arena, defects));
}

assay_status check_damage(checker *ck, assay_error *err) {
    (void)err;
    report_damage(ck, damage_of(ck->arena, ck->model, SEVERITY_NOTE));
    return ASSAY_OK;
}

static void report_no_weights(checker *ck) {
    static const char *const unread[] = {"onnx", "h5", "msgpack", "npz", "tflite", "ot", "nemo", NULL};
    const model *m = ck->model;
    for (size_t i = 0; i < m->listing.count; i++) {
        str name = m->listing.items[i].name;
        if (str_is_any(str_after_last(name, '.'), unread)) {
            check_report(ck, &rule_no_weights, "the weights, %s, are in a format that assay does not read",
                         name.data)
                ->severity = SEVERITY_NOTE;
            return;
        }
    }
    check_report(ck, &rule_no_weights, "there is a %s, and no weights beside it", m->settings_file);
}

static str set_text(arena *a, const weight_set *set) {
    if (set->files.count <= 1)
        return set_label(set);
    return str_format(a, "%s and %s", set->files.items[0].data,
                      plural(a, set->files.count - 1, "more shard"));
}

/* Another format is usually the same model again. The same name and format twice is one save over another. */
static void check_other_sets(checker *ck) {
    arena *a = ck->arena;
    const model *m = ck->model;
    str_list rivals = {0}, copies = {0};
    EACH (const weight_set, other, m->sets) {
        set_family family = set_family_of(other);
        bool is_own = str_equal(set_label(other), set_label(m->set)) || other->files.count == 0;
        if (is_own || family == FAMILY_OTHER || !str_equal(other->variant, m->set->variant) ||
            (family == FAMILY_ADAPTER) != (m->kind == KIND_ADAPTER))
            continue;
        if (str_equal(other->stem, m->set->stem) && str_equal(other->extension, m->set->extension))
            PUSH(a, rivals, set_text(a, other));
        else
            PUSH(a, copies, set_text(a, other));
    }
    finding *f = NULL;
    if (rivals.count > 0)
        f = check_report(
            ck, &rule_rival_weights,
            "one save was written over another, and loaders choose differently: transformers takes "
            "a single file first, and vLLM what the index names. Delete the older one");
    else if (copies.count > 0)
        f = check_report(ck, &rule_second_copy,
                         "the weights are here in more than one form, and each loader takes its own");
    if (f) {
        finding_detail(ck, f, "checked", "%s", set_text(a, m->set).data);
        finding_some(ck, f, "also", rivals.count > 0 ? &rivals : &copies);
    }
}

static void check_part_opened(checker *ck) {
    const model *m = ck->model;
    str opened = str_after_last(str_of(m->source), '/');
    for (size_t i = 1; i < m->files.count; i++)
        if (str_equal(opened, str_after_last(str_of(m->files.items[i]->file->name), '/')) && !m->partial)
            check_report(ck, &rule_later_part,
                         "this is part %zu of %zu, and llama.cpp must be given the first: %s", i + 1,
                         m->files.count, m->files.items[0]->file->name);
}

assay_status check_weight_sets(checker *ck, assay_error *err) {
    (void)err;
    const model *m = ck->model;
    if (!m->set) {
        report_no_weights(ck);
    } else if (model_is_gguf(m)) {
        check_part_opened(ck);
    } else if (set_family_of(m->set) != FAMILY_OTHER && !(m->partial && m->set->named_by_user)) {
        check_other_sets(ck);
        if (m->kind == KIND_MODEL && listing_has(&m->listing, "adapter_config.json"))
            check_report(
                ck, &rule_adapter_beside_model,
                "adapter_config.json lies beside full weights. With PEFT installed, transformers applies "
                "that adapter too; other loaders don't. If it is already merged, move it away");
    }
    return ASSAY_OK;
}
