"""Writes the starting inputs of each fuzzer: make_inputs.py FOLDER"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from support.command import ROOT
from support.models import llama_config, llama_gguf_keys, llama_gguf_tensors, llama_tensors, write_llama
from support.torch_files import write_legacy_torch, write_torch
from support.writers import DTYPE_BITS, GGUF_VALUE_TYPES, write, write_folder, write_gguf, write_safetensors

TINY = llama_config(
    vocab_size=4,
    hidden_size=2,
    intermediate_size=2,
    num_hidden_layers=1,
    num_attention_heads=1,
    num_key_value_heads=1,
)
LORA = {"m.q.lora_A.weight": np.ones((1, 2), np.float32), "m.q.lora_B.weight": np.ones((2, 1), np.float32)}
GROUP = {
    "group_0": {"targets": ["re:.*m"], "weights": {"num_bits": 4, "group_size": 16, "strategy": "group"}}
}
PACKINGS = [
    (
        {"quant_method": "gptq", "bits": 4, "group_size": 8},
        "qweight I32 1 8, qzeros I32 1 1, scales F16 1 8, g_idx I32 8",
    ),
    ({"quant_method": "awq", "bits": 4, "group_size": 2}, "qweight I32 2 1, qzeros I32 1 1, scales F16 1 8"),
    (
        {"quant_method": "compressed-tensors", "config_groups": GROUP},
        "weight_packed I32 2 2, weight_scale F16 2 1, weight_shape I64 2",
    ),
    (
        {"quant_method": "compressed-tensors"},
        "weight_packed U8 2 8, weight_scale F8_E4M3 2 1, weight_global_scale F32 1",
    ),
    ({"quant_method": "modelopt"}, "weight U8 2 8, weight_scale F8_E4M3 2 1, weight_scale_2 F32"),
    ({"quant_method": "fp8", "weight_block_size": [2, 2]}, "weight F8_E4M3 3 4, weight_scale_inv F32 2 2"),
    ({"quant_method": "mxfp4"}, "up_blocks U8 1 2 1 16, up_scales U8 1 2 1"),
    ({"quant_method": "bitsandbytes", "load_in_8bit": True}, "weight I8 2 4, SCB F32 2"),
    (
        {"quant_method": "bitsandbytes", "load_in_4bit": True},
        "weight U8 32 1, weight.absmax F32 1, weight.quant_map F32 16",
    ),
    ({"bits": 4, "group_size": 32}, "weight U32 2 4, scales F16 2 1, biases F16 2 1"),
    ({"quant_method": "exl3"}, "trellis I16 1 1 16, suh F16 16, svh F16 16"),
]


def write_ggufs(folder):
    keys, tensors = llama_gguf_keys(TINY), llama_gguf_tensors(TINY)
    write_gguf(folder / "llama", keys, tensors, alignment=32)
    write_gguf(folder / "old", keys, tensors, version=1, order=">")
    numbers = {kind: (f"{kind}[]", [1, 0]) for kind in GGUF_VALUE_TYPES if kind not in ("string", "array")}
    write_gguf(folder / "values", numbers | {"n": ("u8[][]", [[1], []]), "long": ("u8[]", [1] * 1030)})
    write_gguf(
        folder / "strings", {"tokenizer.ggml.tokens": [""] * 1030, "tokenizer.ggml.eos_token_id": 1029}
    )
    pair = {"blk.0.attn_q.weight.lora_a": (0, (1, 2), 8), "blk.0.attn_q.weight.lora_b": (0, (2, 1), 8)}
    write_gguf(
        folder / "lora", {"general.type": "adapter", "adapter.type": "lora", "adapter.lora.alpha": 2.0}, pair
    )
    for type_id in range(43):
        write_gguf(folder / f"type-{type_id}", {}, {"t": (type_id, (1, 256), bytes(range(256)) * 2)})


def write_safetensors_files(folder):
    write_safetensors(folder / "types", {dtype: (dtype, (2, 2)) for dtype in DTYPE_BITS}, {"format": "pt"})
    write_safetensors(folder / "lora", LORA)
    layers = json.dumps({"layers": {"m": {"format": "float8_e4m3fn"}}})
    scaled = {"m.weight": ("F8_E4M3", (2, 2)), "m.weight_scale": ("F32", ())}
    write_safetensors(folder / "comfy", scaled, {"_quantization_metadata": layers})


def write_pickles(folder):
    values = np.arange(6, dtype=np.float32).reshape(2, 3).copy()
    checkpoint = {
        "state": {"a": values, "view": values.T, "slice": values[1:]},
        "epoch": 3,
        "lr": [0.1, None],
    }
    for protocol in 2, 4:
        write_torch(folder / f"zip-{protocol}", checkpoint, protocol)
        write_legacy_torch(folder / f"legacy-{protocol}", checkpoint, protocol)


def packed_tensors(listing):
    tensors = {
        f"m.{name}": (dtype, tuple(map(int, dims)))
        for name, dtype, *dims in map(str.split, listing.split(","))
    }
    if "m.weight.absmax" in tensors:
        state = json.dumps({"quant_type": "nf4", "blocksize": 64, "shape": [8, 8]}).encode()
        tensors["m.weight.quant_state.bitsandbytes__nf4"] = ("U8", (len(state),), state)
    return tensors


def write_folders(folder, scratch):
    write(
        write_llama(scratch / "llama", TINY, generation_config={"eos_token_id": [2]}) / "README.md",
        "---\nbase_model: [a]\n---\n",
    )
    write_llama(scratch / "shards", TINY, shards=2)
    for kind in "qwen3_moe", "gemma3", "deepseek_v3", "jamba", "llava", "t5":
        write_folder(
            scratch / kind,
            TINY | {"model_type": kind, "num_experts": 2, "text_config": TINY},
            llama_tensors(TINY),
        )
    for number, (settings, listing) in enumerate(PACKINGS):
        write_folder(scratch / f"packed-{number}", {"quantization_config": settings}, packed_tensors(listing))
    adapter = {
        "peft_type": "LORA",
        "r": 1,
        "lora_alpha": 2,
        "target_modules": ".*q",
        "rank_pattern": {"q": 1},
    }
    write(scratch / "adapter/adapter_config.json", adapter)
    write_safetensors(scratch / "adapter/adapter_model.safetensors", LORA)
    write(scratch / "pipeline/model_index.json", {"unet": ["diffusers", "UNet"]})
    write_folder(scratch / "pipeline/unet", {"_class_name": "UNet"}, LORA)
    for part in 0, 1:
        keys = {"split.no": ("u16", part), "split.count": ("u16", 2), "split.tensors.count": ("i32", 2)}
        write_gguf(scratch / f"split/m-0000{part + 1}-of-00002.gguf", keys, {f"t{part}": (0, (2,), 8)})
    for model in scratch.iterdir():
        files = [path for path in sorted(model.rglob("*")) if path.is_file()]
        write(
            folder / model.name,
            b"".join(f"\n=== {f.relative_to(model)}\n".encode() + f.read_bytes() for f in files),
        )


def main(folder):
    write_ggufs(folder / "gguf")
    write_safetensors_files(folder / "safetensors")
    write_pickles(folder / "pytorch")
    with tempfile.TemporaryDirectory() as scratch:
        write_folders(folder / "folder", Path(scratch))
    write(folder / "json/config", json.dumps(TINY | {"a": [None, -1e-7, 2**70, float("inf"), "é\n😀"]}))
    write(folder / "json/card", "base_model:\n  - &a org/name\ntags: [*a, {b: 1}]\n")
    (folder / "rules").mkdir(exist_ok=True)
    for number, rules in enumerate(sorted(ROOT.glob("rules/*/*"))):
        shutil.copy(rules, folder / f"rules/{number}")
    sources = ["hf://org/name@refs/pr/1/a%20b.gguf", "org/name:Q4_K_M", "ollama://host/space/name:tag"]
    sources += [
        "https://huggingface.co/org/name/blob/main/m.gguf?download=true",
        "http://u:p@[::1]:80/a/../b#c",
    ]
    for number, source in enumerate(sources):
        write(folder / f"source/{number}", source)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
