/* What a training run leaves when it saves the wrong thing. */
#include "analysis/check/general.h"

static const rule rule_no_tensors = {"no-tensors", SEVERITY_ERROR};
static const rule rule_empty_tensors = {"empty-tensors", SEVERITY_ERROR};
static const rule rule_unmerged_lora = {"unmerged-lora", SEVERITY_ERROR};

static bool is_named_as_matrix(str name) {
    static const char *const endings[] = {"_proj.weight",   "dense.weight",  "embed_tokens.weight",
                                          "lm_head.weight", "c_attn.weight", "lora_A.weight",
                                          "lora_B.weight"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (str_ends(name, endings[i]))
            return true;
    return false;
}

/* ZeRO-3 leaves a parameter that it has partitioned with the shape [0], or in old versions [1]. */
static void check_placeholders(checker *ck) {
    const weight_table *weights = &ck->model->weights;
    str_list empty = {0};
    EACH (const weight, w, *weights) {
        if (w->shape.rank != 1 || w->packed)
            continue;
        if (w->shape.dims[0] > 1 && is_named_as_matrix(w->name) && ck->model->kind == KIND_MODEL)
            return; /* one rank's slice of an FSDP model, which the architecture's rules diagnose */
        if (w->shape.dims[0] == 0 ? str_ends(w->name, ".weight")
                                  : w->shape.dims[0] == 1 && is_named_as_matrix(w->name))
            PUSH(ck->arena, empty, w->name);
    }
    finding *f = check_report_on(ck, &rule_empty_tensors, empty,
                                 "%zu of %s are empty placeholders: the weights are not in this file",
                                 empty.count, plural(ck->arena, weights->count, "tensor"));
    if (f) {
        finding_detail(ck, f, "cause",
                       "saved under DeepSpeed ZeRO-3 or FSDP without gathering the partitions");
        finding_detail(ck, f, "remedy",
                       "consolidate the trainer's own checkpoint (DeepSpeed: zero_to_fp32.py)");
    }
}

/* A model with code of its own may keep named adapters for good, as Phi-4-multimodal does. */
static void check_unmerged(checker *ck) {
    const model *m = ck->model;
    if (m->kind != KIND_MODEL || !m->settings_file)
        return;
    bool has_own_code = datum_get(m->settings, "auto_map") != NULL;
    str_list factors = {0};
    for (size_t i = 0; i < m->tensors.count; i++) {
        str name = m->tensors.items[i]->name, rest = name;
        bool wrapped = str_starts(name, PEFT_PREFIX);
        if (!str_cut_suffix(&rest, ".weight") || (has_own_code && !wrapped))
            continue;
        if ((str_cut_suffix(&rest, ".default") || wrapped) &&
            (str_ends(rest, ".lora_A") || str_ends(rest, ".lora_B")))
            PUSH(ck->arena, factors, name);
    }
    finding *f =
        check_report_on(ck, &rule_unmerged_lora, factors,
                        "it was saved while still wrapped by PEFT: %s were never merged, and a loader "
                        "won't find the weights that they adapt",
                        plural(ck->arena, factors.count, "LoRA tensor"));
    if (f)
        finding_detail(ck, f, "remedy", "call merge_and_unload() on the model, and save what that returns");
}

assay_status check_saving(checker *ck, assay_error *err) {
    (void)err;
    const model *m = ck->model;
    if (m->format && m->tensors.count == 0 && !m->partial)
        check_report(
            ck, &rule_no_tensors,
            "%s holds no tensors: nothing was saved. Look for an earlier checkpoint of the training run",
            m->files.items[0]->file->name);
    check_placeholders(ck);
    check_unmerged(ck);
    return ASSAY_OK;
}
