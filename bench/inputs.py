"""Large headers of realistic shape. The values are holes in the files, so they take no disk space."""

import random
import string
from pathlib import Path

from harness import cached
from support.models import GGUF_NAMES, llama_config, llama_gguf_keys, llama_shapes
from support.writers import write_folder, write_gguf


def write_large_vocabulary(path: Path, tokens: int) -> None:
    chance = random.Random(0)

    def word(number: int) -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 7))) + f"{number:x}"

    config = llama_config(vocab_size=tokens, hidden_size=4096, intermediate_size=12288, num_hidden_layers=36)
    words = [word(number) for number in range(tokens)]
    keys = llama_gguf_keys(config) | {
        "tokenizer.ggml.tokens": words,
        "tokenizer.ggml.merges": [f"{text[:2]} {text[2:]}" for text in words],
    }
    tensors = {}
    for name, shape in llama_shapes(config).items():
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        tensors[name] = (
            (12, shape, shape[0] * shape[1] // 256 * 144) if shape[1:] else (0, shape, shape[0] * 4)
        )
    write_gguf(path, keys, tensors)


def write_many_experts(path: Path, layers: int, shards: int) -> None:
    width, inner, experts, vocabulary = 1024, 256, 500, 32000
    config = llama_config(vocab_size=vocabulary, hidden_size=width, num_hidden_layers=layers) | {
        "architectures": ["Qwen3MoeForCausalLM"],
        "model_type": "qwen3_moe",
        "dtype": "bfloat16",
        "head_dim": width // 4,
        "num_experts": experts,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": inner,
    }
    shapes: dict[str, tuple[int, ...]] = {}
    for name, shape in llama_shapes(config).items():
        layer, is_mlp, module = name.partition(".mlp.")
        if not is_mlp:
            shapes[name] = shape
        elif module == "down_proj.weight":
            shapes[f"{layer}.self_attn.q_norm.weight"] = shapes[f"{layer}.self_attn.k_norm.weight"] = (
                width // 4,
            )
            shapes[f"{layer}.mlp.gate.weight"] = (experts, width)
            for expert in (f"{layer}.mlp.experts.{number}" for number in range(experts)):
                shapes[f"{expert}.gate_proj.weight"] = shapes[f"{expert}.up_proj.weight"] = (inner, width)
                shapes[f"{expert}.down_proj.weight"] = (width, inner)
    write_folder(path, config, {name: ("BF16", shape) for name, shape in shapes.items()}, shards)


def large_vocabulary(scale: int = 1) -> Path:
    """A GGUF of 150,000 tokens and as many merges, times `scale`."""
    return cached(f"vocabulary-{scale}.gguf", lambda path: write_large_vocabulary(path, 150_000 * scale))


def many_tensors(scale: int = 1) -> Path:
    """A folder of 90,543 tensors in 160 shards, times `scale`."""
    return cached(f"experts-{scale}", lambda path: write_many_experts(path, 60 * scale, 160 * scale))
