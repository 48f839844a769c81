"""Writes the demo's models with Python's standard library: make_sample.py FOLDER

FOLDER/tiny-llama is a small Llama with random weights. FOLDER/tiny-llama-broken has the same weights under
a config that has lost num_key_value_heads, as happens when a tool rewrites a config that it half knows.
FOLDER/tiny-llama-edited has a few of its matrices changed.
"""

import json
import math
import random
import struct
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

WIDTH, INNER, LAYERS, HEADS, KV_HEADS, VOCABULARY = 64, 192, 4, 8, 2, 256
SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "dtype": "bfloat16",
    "hidden_act": "silu",
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "max_position_embeddings": 2048,
    "rope_theta": 10000.0,
    "vocab_size": VOCABULARY,
    "tie_word_embeddings": True,
    "bos_token_id": 0,
    "eos_token_id": 2,
}


def shapes() -> dict[str, list[int]]:
    kv_width = WIDTH // HEADS * KV_HEADS
    layer = {
        "input_layernorm": [WIDTH],
        "self_attn.q_proj": [WIDTH, WIDTH],
        "self_attn.k_proj": [kv_width, WIDTH],
        "self_attn.v_proj": [kv_width, WIDTH],
        "self_attn.o_proj": [WIDTH, WIDTH],
        "post_attention_layernorm": [WIDTH],
        "mlp.gate_proj": [INNER, WIDTH],
        "mlp.up_proj": [INNER, WIDTH],
        "mlp.down_proj": [WIDTH, INNER],
    }
    layers = {
        f"model.layers.{i}.{name}.weight": shape for i in range(LAYERS) for name, shape in layer.items()
    }
    return {"model.embed_tokens.weight": [VOCABULARY, WIDTH], **layers, "model.norm.weight": [WIDTH]}


def weights_file(edited: Container[str] = ()) -> bytes:
    chance, header, data = random.Random(0), {}, bytearray()
    for name, shape in shapes().items():
        start, mean = len(data), 1 if len(shape) == 1 else 0
        scale = 1 - 0.02 * int(name.split(".")[2]) if name in edited else 1
        for _ in range(math.prod(shape)):
            value = chance.gauss(mean, 0.02) * scale
            data += struct.pack("<f", value)[2:]  # BF16 is the top half of a float
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps({"__metadata__": {"format": "pt"}, **header}, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def write_model(folder: Path, config: dict[str, Any], weights: bytes) -> None:
    tokens = SPECIAL_TOKENS + [chr(0x100 + i) for i in range(VOCABULARY - len(SPECIAL_TOKENS))]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    documents = {
        "config": config,
        "tokenizer_config": {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": SPECIAL_TOKENS[2]},
        "tokenizer": {
            "added_tokens": [{"id": i, "content": text, **flags} for i, text in enumerate(SPECIAL_TOKENS)],
            "model": {"type": "BPE", "vocab": {text: i for i, text in enumerate(tokens)}, "merges": []},
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for stem, content in documents.items():
        (folder / f"{stem}.json").write_text(json.dumps(content, indent=2))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    (folder / "model.safetensors").write_bytes(weights)


def main(folder: Path) -> None:
    weights = weights_file()
    write_model(folder / "tiny-llama", CONFIG, weights)
    broken = {key: value for key, value in CONFIG.items() if key != "num_key_value_heads"}
    write_model(folder / "tiny-llama-broken", broken, weights)
    edited = [
        f"model.layers.{i}.{part}.weight" for i in (2, 3) for part in ("self_attn.o_proj", "mlp.down_proj")
    ]
    write_model(folder / "tiny-llama-edited", CONFIG, weights_file(edited))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
