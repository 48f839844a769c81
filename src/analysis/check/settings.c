/* Settings that are well formed, and that a loader reads otherwise than their author meant. */
#include "analysis/check/general.h"
#include "base/json_write.h"
#include "model/mistyped.h"

#define DEFAULT_ROPE_BASE 10000.0

static const rule rule_setting_type = {"setting-type", SEVERITY_ERROR};
static const rule rule_rope_form = {"rope-new-form", SEVERITY_NOTE};
static const rule rule_rope_base_lost = {"rope-base-lost", SEVERITY_WARNING};
static const rule rule_sampling_off = {"sampling-off", SEVERITY_NOTE};

/* It refuses a newer architecture outright, and so can't get its RoPE wrong. */
static const char *const known_to_version_4[] = {
    "cohere",    "cohere2",     "deepseek_v2",     "deepseek_v3", "falcon",        "gemma",
    "gemma2",    "glm4",        "glm4_moe",        "gpt_oss",     "granite",       "lfm2",
    "llama",     "llama4_text", "mistral",         "mixtral",     "olmo2",         "phi",
    "phi3",      "qwen2",       "qwen2_5_vl_text", "qwen2_moe",   "qwen2_vl_text", "qwen3",
    "qwen3_moe", "qwen3_next",  "qwen3_vl_text",   "smollm3",     "starcoder2",    NULL};

static void check_rope(checker *ck, const datum *config, const char *section) {
    const datum *base = datum_path(config, STR("rope_parameters.rope_theta"));
    const datum *scaling = datum_get(config, "rope_scaling");
    double value;
    if (!datum_to_real(base, &value) || value == DEFAULT_ROPE_BASE ||
        datum_is_set(datum_get(config, "rope_theta")))
        return;
    bool is_lost = datum_member_count(scaling) > 0 && !datum_get(scaling, "rope_theta");
    if (!is_lost && !str_is_any(datum_string(datum_get(config, "model_type")), known_to_version_4))
        return;
    finding *f;
    if (is_lost)
        f = check_report(
            ck, &rule_rope_base_lost,
            "%srope_scaling replaces rope_parameters whole, so the RoPE base of %.0f is lost and the "
            "default is used: quality falls as prompts grow",
            section, value);
    else
        f = check_report(
            ck, &rule_rope_form,
            "the RoPE base is only in %srope_parameters. transformers 4 and tools built on it don't "
            "look there, and silently use their default",
            section);
    f->fix_lead = "every version finds it with";
    finding_fix(ck, f, str_format(ck->arena, "%srope_theta", section), *base);
}

static void check_sampling(checker *ck, const datum *generation) {
    static const struct {
        const char *key;
        double neutral;
    } knobs[] = {{"temperature", 1}, {"top_p", 1}, {"top_k", 50}, {"typical_p", 1}};
    str_list idle = {0};
    double value;
    for (size_t i = 0; i < COUNT_OF(knobs); i++)
        if (datum_to_real(datum_get(generation, knobs[i].key), &value) && value != knobs[i].neutral)
            PUSH(ck->arena, idle, str_format(ck->arena, "%s = %g", knobs[i].key, value));
    if (idle.count == 0 || datum_bool_or(datum_get(generation, "do_sample"), false))
        return;
    finding *f =
        check_report(ck, &rule_sampling_off,
                     "generation_config.json has sampling values while do_sample is off: transformers "
                     "ignores them, and older versions refuse to save the file again");
    finding_some(ck, f, "", &idle);
    f->fix_lead = "they take effect with";
    finding_fix(ck, f, STR("generation_config.do_sample"), datum_of_bool(true));
}

/* PEFT never looks at `r` or `lora_alpha` if a pattern gives each module its own. */
static bool may_go_unused(const datum *config, str key) {
    return datum_member_count(datum_get(config, str_is(key, "r") ? "rank_pattern" : "alpha_pattern")) > 0;
}

void check_setting_types(checker *ck, const datum *config) {
    static const char *const of_peft[] = {"r", "lora_alpha", NULL};
    bool is_adapter = ck->model->kind == KIND_ADAPTER;
    mistyped_list found = mistyped_find(ck->arena, config);
    for (size_t i = 0; i < found.count; i++) {
        const mistyped_setting *setting = &found.items[i];
        if (str_is_any(setting->key, of_peft) != is_adapter ||
            (is_adapter && may_go_unused(config, setting->key)))
            continue;
        builder written = {.arena = ck->arena};
        put_json(&written, setting->written);
        finding *f =
            check_report(ck, &rule_setting_type, "%s is written %s%s, a type that %s does not take for it",
                         setting->key.data, datum_is(setting->written, DATUM_REAL) ? "as the float " : "as ",
                         builder_str(&written).data, is_adapter ? "PEFT" : "transformers 5");
        f->fix_lead = "it takes";
        if (setting->meant)
            finding_fix(ck, f, setting->key, *setting->meant);
    }
}

/* Only the config classes of transformers are known to be strict: code that comes with a model may not be. */
static bool is_read_strictly(const checker *ck, const datum *config) {
    return str_is(str_of(ck->model->settings_file), "config.json") && ck->coverage.rules.data &&
           !datum_get(config, "auto_map") && datum_get(config, "model_type");
}

assay_status check_settings(checker *ck, assay_error *err) {
    (void)err;
    const datum *text = datum_get(ck->model->settings, "text_config");
    check_rope(ck, text ? text : ck->model->settings, text ? "text_config." : "");
    const datum *written = model_document(ck->model, "config.json");
    if (is_read_strictly(ck, written))
        check_setting_types(ck, written);
    check_sampling(ck, model_document(ck->model, "generation_config.json"));
    return ASSAY_OK;
}
