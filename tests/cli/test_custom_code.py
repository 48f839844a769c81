"""Models that ship their own code, with the shapes that this code builds."""

import pytest
from support.command import result
from support.writers import write_folder

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
LLAMA_TOP = {"model.embed_tokens.weight": (50, 32), "model.norm.weight": (32,)}
LLAMA_REST = {"input_layernorm": (32,), "post_attention_layernorm": (32,), "self_attn.o_proj": (32, 32)}
LLAMA_REST |= {"mlp.gate_proj": (48, 32), "mlp.up_proj": (48, 32), "mlp.down_proj": (32, 48)}
LLAMA_LAYER = LLAMA_REST | {f"self_attn.{part}_proj": (32, 32) for part in "qkv"}

# The class, its settings, the tensors outside the layers, the layers' prefix, and one layer.
MODELS = {
    "chatglm": (
        "ChatGLMModel",
        {
            "num_layers": 2,
            "padded_vocab_size": 50,
            "ffn_hidden_size": 48,
            "kv_channels": 8,
            "add_qkv_bias": True,
        }
        | {"multi_query_attention": True, "multi_query_group_num": 2},
        {f"transformer.{name}.weight": (50, 32) for name in ("embedding.word_embeddings", "output_layer")}
        | {"transformer.encoder.final_layernorm.weight": (32,), "transformer.rotary_pos_emb.inv_freq": (2,)},
        "transformer.encoder.layers",
        {"input_layernorm": (32,), "post_attention_layernorm": (32,), "self_attention.dense": (32, 32)}
        | {"self_attention.query_key_value": (64, 32), "self_attention.query_key_value.bias": (64,)}
        | {"mlp.dense_h_to_4h": (96, 32), "mlp.dense_4h_to_h": (32, 48)},
    ),
    "internlm2": (
        "InternLM2ForCausalLM",
        {"num_key_value_heads": 2, "bias": False},
        {"model.tok_embeddings.weight": (50, 32), "model.norm.weight": (32,), "output.weight": (50, 32)},
        "model.layers",
        {"attention_norm": (32,), "ffn_norm": (32,), "attention.wqkv": (64, 32), "attention.wo": (32, 32)}
        | {"feed_forward.w1": (48, 32), "feed_forward.w3": (48, 32), "feed_forward.w2": (32, 48)},
    ),
    "qwen": (
        "QWenLMHeadModel",
        {"kv_channels": 8},
        {"transformer.wte.weight": (50, 32), "transformer.ln_f.weight": (32,), "lm_head.weight": (50, 32)},
        "transformer.h",
        {
            "ln_1": (32,),
            "ln_2": (32,),
            "attn.c_attn": (96, 32),
            "attn.c_attn.bias": (96,),
            "attn.c_proj": (32, 32),
        }
        | {"mlp.w1": (24, 32), "mlp.w2": (24, 32), "mlp.c_proj": (32, 24)},
    ),
    "minicpm": ("MiniCPMForCausalLM", {}, LLAMA_TOP, "model.layers", LLAMA_LAYER),
    "baichuan": (
        "BaichuanForCausalLM",
        {},
        LLAMA_TOP | {"lm_head.weight": (50, 32)},
        "model.layers",
        LLAMA_REST | {"self_attn.W_pack": (96, 32)},
    ),
}


@pytest.mark.parametrize("model_type", MODELS)
def test_a_sound_model_is_checked_whole_and_a_wrong_width_is_solved(model_type):
    name, settings, shapes, prefix, layer = MODELS[model_type]
    config = (
        SIZES
        | settings
        | {"model_type": model_type, "architectures": [name], "auto_map": {"AutoModel": f"code.{name}"}}
    )
    for i in range(2):
        shapes = shapes | {
            f"{prefix}.{i}.{part}{'' if 'bias' in part else '.weight'}": shape
            for part, shape in layer.items()
        }
    write_folder("m", config, {name: ("BF16", shape) for name, shape in shapes.items()})
    sound = result("check", "m", "--strict")
    assert sound["coverage"]["checked"] == len(shapes)
    (finding,) = [
        f
        for f in result("check", "m", "--set", "hidden_size=16", status=1)["findings"]
        if f["severity"] == "error"
    ]
    assert [(fix["key"], fix["value"]) for fix in finding["fixes"]] == [("hidden_size", 32)]
