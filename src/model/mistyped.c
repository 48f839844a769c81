#include "model/mistyped.h"

#include "base/json.h"

/* Each mend copies the config, and no real one has this many of the keys below. */
#define MAX_MISTYPED 64

static const char *const integers[] = {"vocab_size",
                                       "hidden_size",
                                       "intermediate_size",
                                       "num_hidden_layers",
                                       "num_attention_heads",
                                       "num_key_value_heads",
                                       "head_dim",
                                       "max_position_embeddings",
                                       "sliding_window",
                                       "num_experts",
                                       "num_local_experts",
                                       "num_experts_per_tok",
                                       "moe_intermediate_size",
                                       "d_model",
                                       "n_embd",
                                       "n_head",
                                       "n_layer",
                                       "n_positions",
                                       "bos_token_id",
                                       "eos_token_id",
                                       "pad_token_id",
                                       "r",
                                       NULL};
static const char *const reals[] = {"rope_theta",         "rms_norm_eps", "layer_norm_eps",
                                    "layer_norm_epsilon", "lora_alpha",   NULL};
static const char *const flags[] = {"tie_word_embeddings", "attention_bias", "mlp_bias", "use_sliding_window",
                                    NULL};
static const char *const sections[] = {"text_config", "vision_config", "audio_config", "thinker_config",
                                       NULL};

static const datum *unquoted(arena *a, const datum *value) {
    return value->kind == DATUM_STRING ? json_parse(a, value->string) : value;
}

static const datum *meant_flag(arena *a, const datum *value) {
    str word = datum_string(value);
    uint64_t number = datum_count_or(unquoted(a, value), UNKNOWN_COUNT);
    bool is_on = number == 1 || str_is_caseless(word, "true"),
         is_off = number == 0 || str_is_caseless(word, "false");
    return is_on || is_off ? datum_keep(a, datum_of_bool(is_on)) : NULL;
}

/* NULL if the value has the right type, or no plain meaning. */
static const datum *meant_value(arena *a, str key, const datum *value) {
    int64_t integer;
    double real;
    if (value->kind != DATUM_INTEGER && str_is_any(key, integers) &&
        datum_to_integer(unquoted(a, value), &integer))
        return datum_keep(a, datum_of_integer(integer));
    if (value->kind == DATUM_STRING && str_is_any(key, reals) && datum_to_real(unquoted(a, value), &real))
        return datum_keep(a, datum_of_real(real));
    return str_is_any(key, flags) ? meant_flag(a, value) : NULL;
}

/* Lists, and the nulls of transformers, are left alone: some classes take them. */
static bool is_refused(const member *setting) {
    const datum *value = &setting->value;
    if (str_is(setting->key, "lora_alpha"))
        return value->kind == DATUM_NULL || value->kind == DATUM_STRING;
    if (value->kind == DATUM_NULL)
        return str_is(setting->key, "r");
    return (value->kind == DATUM_STRING || value->kind == DATUM_REAL || value->kind == DATUM_BOOL) &&
           str_is_any(setting->key, integers);
}

static bool is_section(const member *setting) {
    return setting->value.kind == DATUM_OBJECT && str_is_any(setting->key, sections);
}

/* Its text_config may be null, for the default. A plain model with such a null has no other section. */
static bool wraps_language_model(const datum *section) {
    bool has_section = false;
    for (size_t i = 0; i < datum_member_count(section); i++)
        has_section |= is_section(&section->members[i]);
    return has_section && datum_get(section, "text_config");
}

static void find_in(arena *a, const datum *section, const char *prefix, mistyped_list *found) {
    /* A wrapper's own numbers are not the language model's, and its class may well compute them as floats. */
    bool is_wrapper = wraps_language_model(section);
    for (size_t i = 0; i < datum_member_count(section) && found->count < MAX_MISTYPED; i++) {
        const member *each = &section->members[i];
        if (is_wrapper && each->value.kind == DATUM_REAL)
            continue;
        const datum *meant = meant_value(a, each->key, &each->value);
        if (meant || is_refused(each))
            PUSH(
                a, *found,
                (mistyped_setting){str_format(a, "%s%.*s", prefix, STR_ARG(each->key)), &each->value, meant});
        else if (is_section(each))
            find_in(a, &each->value, str_format(a, "%s%.*s.", prefix, STR_ARG(each->key)).data, found);
    }
}

mistyped_list mistyped_find(arena *a, const datum *config) {
    mistyped_list found = {0};
    find_in(a, config, "", &found);
    return found;
}

const datum *mistyped_mend(arena *a, const datum *config) {
    mistyped_list found = mistyped_find(a, config);
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].meant)
            config = datum_keep(a, datum_with(a, config, found.items[i].key, *found.items[i].meant));
    return config;
}
