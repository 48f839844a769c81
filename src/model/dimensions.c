#include "model/dimensions.h"

#define MAX_SPELLINGS 8

typedef struct {
    size_t offset;
    const char *in_gguf; /* after "<architecture>." */
    const char *spellings[MAX_SPELLINGS];
} dimension_key;

#define KEY(field, in_gguf, ...)                                                                             \
    {                                                                                                        \
        offsetof(dimensions, field), in_gguf, {                                                              \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

static const dimension_key keys[] = {
    KEY(context, "context_length", "max_position_embeddings", "n_positions", "max_seq_len", "n_ctx",
        "max_sequence_length", "seq_length", "max_target_positions", "model_max_length"),
    KEY(blocks, "block_count", "num_decoder_layers", "decoder_layers", "num_hidden_layers", "n_layer",
        "num_layers", "n_layers", "depth"),
    KEY(encoder_blocks, NULL, "encoder_layers", "num_encoder_layers"),
    KEY(width, "embedding_length", "hidden_size", "n_embd", "d_model", "dim", "n_embed", "embed_dim"),
    KEY(feed_forward, "feed_forward_length", "intermediate_size", "n_inner", "ffn_dim", "d_ff",
        "ffn_hidden_size", "decoder_ffn_dim", "intermediate_dim", "hidden_dim"),
    KEY(heads, "attention.head_count", "num_attention_heads", "n_head", "num_heads", "n_heads",
        "decoder_attention_heads"),
    KEY(kv_heads, "attention.head_count_kv", "num_key_value_heads", "num_kv_heads", "n_head_kv", "n_kv_heads",
        "multi_query_group_num"),
    KEY(head_size, "attention.key_length", "qk_head_dim", "head_dim", "attention_head_dim", "head_size",
        "d_kv", "kv_channels"),
    KEY(experts, "expert_count", "num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts",
        "ffn_config.moe_num_experts", "moe.num_experts"),
    KEY(experts_used, "expert_used_count", "num_experts_per_tok", "num_experts_per_token", "top_k_experts",
        "moe_k", "moe_topk", "ffn_config.moe_top_k", "moe.num_experts_per_tok"),
    KEY(expert_width, "expert_feed_forward_length", "moe_intermediate_size", "expert_intermediate_size"),
    KEY(vocabulary, "vocab_size", "vocab_size", "padded_vocab_size"),
    KEY(sliding_window, "attention.sliding_window", "sliding_window", "sliding_window_size"),
    KEY(rope_base, "rope.freq_base", "rope_scaling.rope_theta", "rope_parameters.rope_theta",
        "rope_parameters.full_attention.rope_theta", "rope_theta", "rotary_emb_base"),
    KEY(rope_factor, "rope.scaling.factor", "rope_scaling.factor", "rope_parameters.factor",
        "rope_parameters.full_attention.factor"),
    KEY(norm_epsilon, "attention.layer_norm_rms_epsilon", "rms_norm_eps"),
    KEY(rope_type, "rope.scaling.type", "rope_scaling.rope_type", "rope_scaling.type",
        "rope_parameters.rope_type", "rope_parameters.full_attention.rope_type"),
    KEY(activation, NULL, "hidden_activation", "hidden_act", "activation_function", "feed_forward_proj",
        "activation"),
    KEY(layer_kinds, "attention.sliding_window_pattern", "layer_types", "layers_block_type",
        "sliding_window_pattern"),
    KEY(tied, NULL, "tie_word_embeddings", "tie_embeddings", "tie_embedding"),
};

const datum *text_setting(const datum *config, const char *key) {
    static const char *const sections[] = {"text_config", "llm_config", "language_config", "thinker_config",
                                           "decoder"};
    for (size_t i = 0; i < COUNT_OF(sections) && config; i++) {
        const datum *nested = text_setting(datum_get(config, sections[i]), key);
        if (nested)
            return nested;
    }
    const datum *own = datum_path(config, str_of(key));
    return datum_is_set(own) ? own : NULL;
}

/* `prefix` is that of a GGUF's keys, and absent for a config. */
static dimensions read_stated(arena *a, const datum *settings, str prefix) {
    dimensions d = {0};
    for (const dimension_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const datum **field = (const datum **)((char *)&d + key->offset);
        if (prefix.data && key->in_gguf)
            *field = datum_member(settings, str_format(a, "%s.%s", prefix.data, key->in_gguf));
        for (size_t i = 0; !prefix.data && !*field && i < MAX_SPELLINGS && key->spellings[i]; i++)
            *field = text_setting(settings, key->spellings[i]);
    }
    return d;
}

static const datum *count_datum(arena *a, uint64_t count) {
    return datum_keep(a, datum_of_count(a, count));
}

static void complete_gguf(arena *a, const model *m, dimensions *d) {
    const datum *tokens = datum_get(m->settings, "tokenizer.ggml.tokens");
    const datum *latent = datum_member(
        m->settings, str_format(a, "%.*s.attention.key_length_mla", STR_ARG(model_architecture(m))));
    if (datum_is(tokens, DATUM_ARRAY) || datum_is(tokens, DATUM_UNREAD_ARRAY))
        d->vocabulary = count_datum(a, tokens->count);
    d->head_size = latent ? latent : d->head_size;
    if (!m->partial && tensor_find(&m->tensors, STR("output_norm.weight")))
        d->tied = datum_keep(a, datum_of_bool(!tensor_find(&m->tensors, STR("output.weight"))));
}

static void complete_config(arena *a, const datum *config, dimensions *d) {
    uint64_t plain = datum_count_or(text_setting(config, "qk_nope_head_dim"), 0);
    if (plain > 0) /* latent attention: head_dim, if stated, is only the rotary part */
        d->head_size = count_datum(a, plain + datum_count_or(text_setting(config, "qk_rope_head_dim"), 0));
    if (!datum_bool_or(text_setting(config, "use_sliding_window"), true))
        d->sliding_window = NULL;
    if (!d->encoder_blocks && datum_bool_or(datum_get(config, "is_encoder_decoder"), false))
        d->encoder_blocks = datum_get(config, "num_layers");
    const datum *outer_flag = datum_get(config, "tie_word_embeddings"); /* it overrides a section's */
    if (datum_is(outer_flag, DATUM_BOOL))
        d->tied = outer_flag;
}

dimensions dimensions_read(arena *a, const model *m) {
    bool gguf = model_is_gguf(m);
    str architecture = model_architecture(m);
    dimensions d = read_stated(a, m->settings, !gguf ? (str){0} : architecture.data ? architecture : STR(""));
    gguf ? complete_gguf(a, m, &d) : complete_config(a, m->settings, &d);
    uint64_t width = datum_count_or(d.width, 0), heads = datum_count_or(d.heads, 0);
    if (!d.head_size && width > 0 && heads > 0 && width % heads == 0)
        d.head_size = count_datum(a, width / heads);
    if (!datum_is(d.layer_kinds, DATUM_ARRAY))
        d.layer_kinds = NULL;
    return d;
}

tower_list towers_read(arena *a, const model *m) {
    static const char *const kinds[] = {"vision", "audio"};
    const datum *thinker = datum_get(m->settings, "thinker_config"), *outer = thinker ? thinker : m->settings;
    bool gguf = model_is_gguf(m);
    tower_list towers = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const datum *config = datum_member(outer, str_format(a, "%s_config", kinds[i]));
        config = config ? config : datum_member(outer, str_format(a, "%s_tower", kinds[i]));
        str prefix = gguf ? str_format(a, "%.*s.%s", STR_ARG(model_architecture(m)), kinds[i]) : (str){0};
        dimensions d = read_stated(a, gguf ? m->settings : config, prefix);
        str name = datum_string(datum_is(config, DATUM_STRING) ? config : datum_get(config, "model_type"));
        const datum *own_width = datum_get(config, "embed_dim"); /* Qwen2-VL's hidden_size is its output's */
        if (d.blocks || d.encoder_blocks || d.width || name.data)
            PUSH(a, towers,
                 (tower){kinds[i], name, d.blocks ? d.blocks : d.encoder_blocks,
                         own_width ? own_width : d.width, d.heads});
    }
    return towers;
}
