/* Notes on what a runtime must have to load the model, from a table of facts. */
#include "analysis/check/general.h"
#include "model/dimensions.h"

static const rule rule_runtime_needs = {"runtime-needs", SEVERITY_NOTE};

typedef enum {
    SIGN_GGUF_KEY, /* after "<architecture>.", and not zero */
    SIGN_GGUF_ARCHITECTURE,
    SIGN_GGUF_TYPE,   /* of any tensor */
    SIGN_GGUF_PREFIX, /* of any tensor's name */
    SIGN_CONFIG_KEY,  /* of the language model */
    SIGN_LAYER_KIND,
} sign_kind;

#define OWN_SUPPORT                                                                                          \
    "llama.cpp needs support for this very architecture, and builds older than the model lack it"

/* A fact holds if any of its signs shows. */
static const struct {
    sign_kind kind;
    const char *signs[6], *fact;
} facts[] = {
    {SIGN_GGUF_KEY, {"ssm.state_size", "wkv.head_size"}, "it has recurrent layers. " OWN_SUPPORT},
    {SIGN_GGUF_KEY, {"shortconv.l_cache"}, "it mixes attention with convolution layers. " OWN_SUPPORT},
    {SIGN_GGUF_KEY,
     {"nextn_predict_layers"},
     "its last blocks are for multi-token prediction. A llama.cpp too old to know of them misses their "
     "tensors"},
    {SIGN_GGUF_ARCHITECTURE,
     {"gptoss", "qwen25vl", "olmo3", "glm4moelite", "deepseekocr"},
     "its architecture has Ollama's name, which llama.cpp itself doesn't know"},
    {SIGN_GGUF_PREFIX,
     {"v.blk.", "a.blk.", "mtp."},
     "it keeps an encoder or draft layers inside the model's file, as Ollama does. llama.cpp itself refuses "
     "that"},
    {SIGN_GGUF_TYPE, {"MXFP4"}, "MXFP4 tensors need a llama.cpp of August 2025 or later"},
    {SIGN_GGUF_TYPE, {"NVFP4"}, "NVFP4 tensors need a llama.cpp of March 2026 or later"},
    {SIGN_GGUF_TYPE, {"Q1_0"}, "Q1_0 tensors need a llama.cpp of April 2026 or later"},
    {SIGN_GGUF_TYPE, {"Q2_0"}, "Q2_0 tensors need a llama.cpp of July 2026 or later"},
    {SIGN_CONFIG_KEY,
     {"auto_map"},
     "it names Python code of its own (auto_map), which transformers runs only with trust_remote_code"},
    {SIGN_CONFIG_KEY,
     {"per_layer_config"},
     "its layers differ by per_layer_config. A loader that doesn't know that key builds them all alike"},
    {SIGN_LAYER_KIND,
     {"linear_attention", "mamba"},
     "it mixes attention with recurrent layers, so a runtime has to support this very architecture"},
};

static bool has_tensor(const model *m, sign_kind kind, const char *sign) {
    for (size_t i = 0; i < m->tensors.count; i++) {
        const tensor *t = m->tensors.items[i];
        if (kind == SIGN_GGUF_TYPE ? strcmp(t->type->name, sign) == 0 : str_starts(t->name, sign))
            return true;
    }
    return false;
}

static bool has_layer_kind(const datum *kinds, const char *name) {
    for (size_t i = 0; i < datum_item_count(kinds); i++)
        if (str_is(datum_string(&kinds->items[i]), name))
            return true;
    return false;
}

static bool shows(arena *a, const model *m, sign_kind kind, const char *sign) {
    str architecture = model_architecture(m);
    if (model_is_gguf(m) != (kind < SIGN_CONFIG_KEY))
        return false;
    switch (kind) {
    case SIGN_GGUF_KEY:
        return datum_count_or(
                   datum_member(m->settings, str_format(a, "%.*s.%s", STR_ARG(architecture), sign)), 0) > 0;
    case SIGN_GGUF_ARCHITECTURE: return str_is(architecture, sign);
    case SIGN_CONFIG_KEY: return datum_member_count(text_setting(m->settings, sign)) > 0;
    case SIGN_LAYER_KIND: return has_layer_kind(dimensions_read(a, m).layer_kinds, sign);
    default: return has_tensor(m, kind, sign);
    }
}

static bool lacks_tokenizer(const checker *ck) {
    const model *m = ck->model;
    if (model_is_gguf(m)) {
        str name = datum_string(datum_get(m->settings, "tokenizer.ggml.model"));
        return name.data ? str_is(name, "none") || str_is(name, "no_vocab")
                         : model_architecture(m).data && !check_has(ck, "tokenizer-incomplete");
    }
    if (!m->settings_file || m->folder[0] != '\0') /* a pipeline's tokenizers are components of their own */
        return false;
    for (size_t i = 0; i < m->listing.count; i++) {
        str name = m->listing.items[i].name;
        if (str_starts(name, "tokenizer.") || str_contains(name, "vocab") || str_ends(name, ".model") ||
            str_contains(name, "tiktoken") || str_is(name, "tekken.json"))
            return false;
    }
    return token_embedding(ck->arena, m) != NULL;
}

assay_status check_runtime_needs(checker *ck, assay_error *err) {
    (void)err;
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const char *const *sign = facts[i].signs;
        while (*sign && !shows(ck->arena, ck->model, facts[i].kind, *sign))
            sign++;
        if (*sign)
            check_report(ck, &rule_runtime_needs, "%s", facts[i].fact);
    }
    if (lacks_tokenizer(ck))
        check_report(ck, &rule_runtime_needs,
                     "it has no tokenizer, so a runtime that takes text needs one from elsewhere");
    return ASSAY_OK;
}
