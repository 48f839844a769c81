"""A tiny Llama, as a folder and as a GGUF, for tests that need some sound model."""

import numpy as np

from support.writers import write, write_folder, write_gguf

SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "lm_head": "output",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def llama_config(**changes):
    return {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "dtype": "float32",
        "vocab_size": 96,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 512,
        "hidden_act": "silu",
        "rope_theta": 10000.0,
        "tie_word_embeddings": False,
        "bos_token_id": 0,
        "eos_token_id": 2,
    } | changes


def llama_shapes(config):
    width, inner, vocabulary = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    kv_width = width // config["num_attention_heads"] * config["num_key_value_heads"]
    layer = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (kv_width, width),
        "self_attn.v_proj": (kv_width, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    shapes = {"model.embed_tokens.weight": (vocabulary, width)}
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{name}.weight": shape for name, shape in layer.items()}
    shapes["model.norm.weight"] = (width,)
    return shapes if config["tie_word_embeddings"] else shapes | {"lm_head.weight": (vocabulary, width)}


def llama_tensors(config=None, seed=0):
    random = np.random.default_rng(seed)
    return {
        name: random.normal(1 if len(shape) == 1 else 0, 0.02, shape).astype(np.float32)
        for name, shape in llama_shapes(config or llama_config()).items()
    }


def tokens(count):
    return SPECIAL_TOKENS + [f"t{i}" for i in range(len(SPECIAL_TOKENS), count)]


def write_llama(folder="llama", config=None, tensors=None, shards=1, **documents):
    config = config or llama_config()
    tokenizer = {
        "added_tokens": [
            {"id": i, "content": text, "special": True} for i, text in enumerate(SPECIAL_TOKENS)
        ],
        "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(tokens(config["vocab_size"]))}},
    }
    documents = {
        "tokenizer": tokenizer,
        "tokenizer_config": {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"},
    } | documents
    tensors = llama_tensors(config) if tensors is None else tensors
    folder = write_folder(folder, config, tensors, shards, **documents)
    write(folder / "chat_template.jinja", TEMPLATE)
    return folder


def llama_gguf_keys(config=None):
    config = config or llama_config()
    return {
        "general.architecture": "llama",
        "general.name": "tiny llama",
        "general.file_type": 0,
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": config["hidden_size"],
        "llama.block_count": config["num_hidden_layers"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.freq_base": config["rope_theta"],
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": tokens(config["vocab_size"]),
        "tokenizer.ggml.token_type": ("i32[]", [3] * 3 + [1] * (config["vocab_size"] - 3)),
        "tokenizer.ggml.merges": ["t 3"],
        "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.chat_template": TEMPLATE,
    }


def llama_gguf_tensors(config=None, seed=0):
    """The folder's tensors as llama.cpp's converter leaves them: renamed, with q and k rows interleaved."""
    config, converted = config or llama_config(), {}
    for name, values in llama_tensors(config, seed).items():
        for part, heads in ("q_proj", "num_attention_heads"), ("k_proj", "num_key_value_heads"):
            if part in name:
                halves = values.reshape(config[heads], 2, -1, values.shape[1])
                values = halves.swapaxes(1, 2).reshape(values.shape)
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        converted[name] = values
    return converted


def write_llama_gguf(path="llama.gguf", keys=None, tensors=None, **options):
    keys = llama_gguf_keys() if keys is None else keys
    return write_gguf(path, keys, llama_gguf_tensors() if tensors is None else tensors, **options)
