"""Published models, and llama.cpp quantizations of one of them, for conformance tests and benchmarks."""

import json
import os
import subprocess
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

from support.command import LLAMA_CPP, ROOT

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = ["openai-community/gpt2", "google/flan-t5-small", "openai/whisper-tiny", SMOLLM]
CONVERSIONS = Path(os.environ.get("BENCH_INPUTS", ROOT / "build/bench"))


def download(repository):
    wanted = ["model.safetensors", "*.json", "*.txt", "*.model", "*.jinja", "README.md"]
    return Path(snapshot_download(repository, allow_patterns=wanted, ignore_patterns=["*/*"]))


def convert_llama(folder, path):
    """What llama.cpp's converter does with a Llama, by the gguf package's writer, name map and vocabulary."""
    config = json.loads((folder / "config.json").read_text())
    vocabulary = json.loads((folder / "tokenizer.json").read_text())
    special = {token["id"] for token in vocabulary["added_tokens"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(SMOLLM)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary["model"]["vocab"], key=vocabulary["model"]["vocab"].get))
    writer.add_token_types([3 if id in special else 1 for id in range(config["vocab_size"])])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in load_file(folder / "model.safetensors").items():
        for part, heads in ("q_proj", "num_attention_heads"), ("k_proj", "num_key_value_heads"):
            if part in name:
                values = (
                    values.reshape(config[heads], 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
                )
        name = names.get_name(name, try_suffixes=(".weight",))
        if values.ndim == 1:
            writer.add_tensor(name, values.astype(np.float32))
        else:
            writer.add_tensor(name, values.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def smollm_gguf(recipe="BF16"):
    """SmolLM2 as a GGUF, quantized by llama.cpp with that recipe. It is made once and kept."""
    path = CONVERSIONS / f"smollm2-{recipe}.gguf"
    unfinished = path.with_suffix(".part")
    if not path.exists():
        CONVERSIONS.mkdir(parents=True, exist_ok=True)
        if recipe == "BF16":
            convert_llama(download(SMOLLM), unfinished)
        else:
            quantize = [LLAMA_CPP / "bin/llama-quantize", smollm_gguf(), unfinished, recipe]
            subprocess.run(quantize, check=True, capture_output=True)
        unfinished.rename(path)
    return path
