/* A GGUF's tokenizer keys, as llama.cpp reads them. */
#include "analysis/check/general.h"
#include "base/suggest.h"

#define PREFIX "tokenizer.ggml."

static const rule rule_tokenizer_incomplete = {"tokenizer-incomplete", SEVERITY_ERROR};
static const rule rule_tokenizer_key_type = {"tokenizer-key-type", SEVERITY_ERROR};
static const rule rule_unknown_tokenizer = {"unknown-tokenizer", SEVERITY_WARNING};
static const rule rule_no_pre_tokenizer = {"no-pre-tokenizer", SEVERITY_WARNING};
static const rule rule_token_count = {"token-count", SEVERITY_ERROR};

static const char *const models[] = {"llama", "gpt2",   "gemma4", "hybriddna", "whitespace", "bert", "t5",
                                     "rwkv",  "plamo2", "plamo3", "none",      "no_vocab",   NULL};
static const char *const models_with_merges[] = {"gpt2", "gemma4", "hybriddna", "whitespace", NULL};

/* clang-format off */
static const char *const pre_tokenizers[] = {
    "a.x-4.0", "afmoe", "bailingmoe", "bailingmoe2", "bloom", "chameleon", "chatglm-bpe", "codeshell", "cohere2moe",
    "command-r", "dbrx", "deepseek-coder", "deepseek-llm", "deepseek-r1-qwen", "deepseek-v3", "default", "exaone",
    "exaone-moe", "exaone4", "f2llmv2", "falcon", "falcon-h1", "falcon3", "gemma4", "gigachat", "glm4", "glm5",
    "gpt-2", "gpt-4o", "gpt3-finnish", "granite-docling", "granite-embed-multi-311m", "granite-embed-multi-97m",
    "grok-2", "hunyuan", "hunyuan-dense", "jais", "jais-2", "jina-de", "jina-es", "jina-v1-en", "jina-v2-code",
    "jina-v2-de", "jina-v2-es", "jina-v5-nano", "joyai-llm", "kanana2", "kimi-k2", "kormo", "laguna", "lfm2",
    "llada-moe", "llama-bpe", "llama-v3", "llama3", "llama4", "megrez", "mellum", "mellum2", "midm-2.0",
    "minerva-7b", "minicpm5", "minimax-m2", "modern-bert", "mpt", "olmo", "phi-2", "pixtral", "poro-chat", "qwen2",
    "qwen35", "refact", "roberta-bpe", "sarvam-moe", "seed-coder", "smaug-bpe", "smollm", "solar-open",
    "stablelm2", "starcoder", "superbpe", "talkie", "tekken", "tiny_aya", "trillion", "viking", "whitespace",
    "youtu", NULL};

static const struct {
    const char *type, *other_type;
    const char *keys[18];
} typed_keys[] = {
    {"string", NULL, {"model", "pre"}},
    {"string[]", NULL, {"tokens", "merges"}},
    {"f32[]", "i32[]", {"scores"}},
    {"i32[]", NULL, {"token_type", "suppress_tokens"}},
    {"u8[]", "i8[]", {"precompiled_charsmap"}},
    {"bool", NULL, {"add_bos_token", "add_eos_token", "add_sep_token", "add_space_prefix", "remove_extra_whitespaces"}},
    {"u32", NULL, {"bos_token_id", "eos_token_id", "eot_token_id", "eom_token_id", "unknown_token_id",
                   "seperator_token_id", "padding_token_id", "mask_token_id", "fim_pre_token_id",
                   "fim_suf_token_id", "fim_mid_token_id", "fim_pad_token_id", "fim_rep_token_id",
                   "fim_sep_token_id", "token_type_count"}},
};
/* clang-format on */

static const char *full_key(const checker *ck, const char *name) {
    return str_format(ck->arena, PREFIX "%s", name).data;
}

static const datum *value_of(const checker *ck, const char *name) {
    return datum_get(ck->model->settings, full_key(ck, name));
}

static uint64_t length_of(const checker *ck, const char *name) {
    const datum *d = value_of(ck, name);
    return datum_is(d, DATUM_ARRAY) || datum_is(d, DATUM_UNREAD_ARRAY) ? d->count : UNKNOWN_COUNT;
}

static void check_types(checker *ck) {
    finding *f = NULL;
    for (size_t i = 0; i < COUNT_OF(typed_keys); i++) {
        for (const char *const *name = typed_keys[i].keys; *name; name++) {
            const file_key *key = check_stored_key(ck, full_key(ck, *name));
            if (!key || str_is(str_of(key->type), typed_keys[i].type) ||
                str_is(str_of(key->type), typed_keys[i].other_type))
                continue;
            f = f ? f
                  : check_report(ck, &rule_tokenizer_key_type, "llama.cpp wants these keys in other types");
            finding_detail(ck, f, "", "%s is %s, and must be %s", key->name.data, key->type,
                           typed_keys[i].type);
        }
    }
}

/* llama.cpp's lists grow every month, so a name that is not on ours may yet load. */
static void check_known(checker *ck, const char *key, str name, const char *const *known) {
    if (str_is_any(name, known))
        return;
    suggester nearest = {.typed = name};
    for (; *known; known++)
        suggest_consider(&nearest, str_of(*known));
    check_report(ck, &rule_unknown_tokenizer,
                 PREFIX "%s is \"%s\". llama.cpp refuses a name that it doesn't know, and this one is wrong, "
                        "from a fork, or newer than this version of assay%s",
                 key, name.data, suggestion(ck->arena, &nearest, ""));
}

static void check_merging(checker *ck, str model_name) {
    str pre = datum_string(value_of(ck, "pre"));
    if (!value_of(ck, "merges") && !str_is(pre, "kimi-k2"))
        check_report(ck, &rule_tokenizer_incomplete,
                     "the tokenizer is BPE and has no " PREFIX "merges. Convert the model again, with its "
                     "tokenizer.json or merges.txt at hand");
    if (str_is(model_name, "gemma4"))
        return;
    if (pre.size > 0)
        check_known(ck, "pre", pre, pre_tokenizers);
    else
        check_report(ck, &rule_no_pre_tokenizer,
                     "the tokenizer is BPE and has no " PREFIX
                     "pre, so llama.cpp may split text otherwise than "
                     "the model learnt it. Convert the model again");
}

static void check_lengths(checker *ck, uint64_t tokens) {
    static const char *const per_token[] = {"scores", "token_type"};
    for (size_t i = 0; i < COUNT_OF(per_token); i++)
        if (length_of(ck, per_token[i]) < tokens)
            check_report(ck, &rule_token_count, PREFIX "%s has %" PRIu64 " items for %" PRIu64 " tokens",
                         per_token[i], length_of(ck, per_token[i]), tokens);
    const weight *embedding = token_embedding(ck->arena, ck->model);
    if (!ck->coverage.rules.data && embedding && embedding->shape.dims[0] != tokens) /* else the rules tell */
        finding_touches(ck,
                        check_report(ck, &rule_token_count,
                                     "there are %" PRIu64 " tokens, and %s has %" PRIu64 " rows", tokens,
                                     embedding->name.data, embedding->shape.dims[0]),
                        embedding->name);
}

static void report_missing(checker *ck, const char *name) {
    check_report(ck, &rule_tokenizer_incomplete, "there is no " PREFIX "%s, which llama.cpp requires", name);
}

assay_status check_gguf_tokenizer(checker *ck, assay_error *err) {
    (void)err;
    const model *m = ck->model;
    /* Diffusion models and others that llama.cpp never sees come as GGUF too, and have no tokenizer. */
    if (!model_is_gguf(m) || !(value_of(ck, "model") || value_of(ck, "tokens") || ck->coverage.rules.data))
        return ASSAY_OK;
    if (m->kind == KIND_VOCABULARY)
        ck->coverage.rules = STR("the rules for a vocabulary (llama.cpp)");
    check_types(ck);
    str name = datum_string(value_of(ck, "model"));
    if (!value_of(ck, "model"))
        report_missing(ck, "model");
    if (!name.data || str_is(name, "none") || str_is(name, "no_vocab"))
        return ASSAY_OK;
    check_known(ck, "model", name, models);
    if (str_is_any(name, models_with_merges))
        check_merging(ck, name);
    if (!value_of(ck, "tokens"))
        report_missing(ck, "tokens");
    else if (length_of(ck, "tokens") != UNKNOWN_COUNT)
        check_lengths(ck, length_of(ck, "tokens"));
    return ASSAY_OK;
}
