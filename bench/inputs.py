"""Large headers of realistic shape. Unless they are `filled`, the values are holes in the files."""

import math
import random
import string
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
from harness import cached
from support.models import GGUF_NAMES, llama_config, llama_gguf_keys, llama_shapes
from support.writers import write_folder, write_gguf


@cache
def random_q4_k(count: int) -> bytes:
    blocks = np.random.default_rng(0).integers(0, 256, (count // 256, 144), np.uint8)
    blocks[:, :4] = np.full(2, 0.01, np.float16).view(np.uint8)  # finite scales
    return blocks.tobytes()


@cache
def random_bf16(count: int) -> bytes:
    return np.random.default_rng(0).normal(0, 0.02, count).astype(ml_dtypes.bfloat16).tobytes()


def write_large_vocabulary(path: Path, tokens: int, width: int = 4096, filled: bool = False) -> None:
    chance = random.Random(0)

    def word(number: int) -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 7))) + f"{number:X}"

    config = llama_config(
        vocab_size=tokens, hidden_size=width, intermediate_size=3 * width, num_hidden_layers=36
    )
    words = [word(number) for number in range(tokens)]
    keys = llama_gguf_keys(config) | {
        "tokenizer.ggml.tokens": words,
        "tokenizer.ggml.merges": [f"{text[:2]} {text[2:]}" for text in words],
    }
    tensors = {}
    for name, shape in llama_shapes(config).items():
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        count = math.prod(shape)
        matrix = random_q4_k(count) if filled else count // 256 * 144
        tensors[name] = (12, shape, matrix) if shape[1:] else np.ones(shape, np.float32)
    write_gguf(path, keys, tensors)


def write_many_experts(
    path: Path, layers: int, shards: int, width: int = 1024, inner: int = 256, filled: bool = False
) -> None:
    experts, vocabulary = 500, 32000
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
    tensors = {
        name: ("BF16", shape, random_bf16(math.prod(shape))) if filled else ("BF16", shape)
        for name, shape in shapes.items()
    }
    write_folder(path, config, tensors, shards)


def large_vocabulary(scale: int = 1) -> Path:
    """A GGUF of 150,000 tokens and as many merges, times `scale`."""
    return cached(f"vocabulary-{scale}.gguf", lambda path: write_large_vocabulary(path, 150_000 * scale))


def many_tensors(scale: int = 1) -> Path:
    """A folder of 90,543 tensors in 160 shards, times `scale`."""
    return cached(f"experts-{scale}", lambda path: write_many_experts(path, 60 * scale, 160 * scale))
