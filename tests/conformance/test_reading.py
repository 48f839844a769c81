"""Published models, as the libraries that load them see them."""

import math
import subprocess

import gguf
import pytest
from safetensors import safe_open
from support.command import LLAMA_CPP, result, rows, text
from support.real import MODELS, download, smollm_gguf
from transformers import AutoConfig, AutoTokenizer


@pytest.mark.parametrize("repository", MODELS)
def test_tensors_and_totals_agree_with_safetensors(repository):
    folder = download(repository)
    with safe_open(folder / "model.safetensors", "numpy") as file:
        expected = [
            (name, file.get_slice(name).get_dtype(), file.get_slice(name).get_shape())
            for name in file.offset_keys()
        ]
    assert [(name, row["type"], row["shape"]) for name, row in rows("tensors", folder).items()] == expected
    summary = result("info", folder)
    assert (summary["parameters"], summary["damage"]) == (sum(math.prod(shape) for *_, shape in expected), [])


@pytest.mark.parametrize("repository", MODELS)
def test_the_summary_agrees_with_transformers(repository):
    folder = download(repository)
    summary, config, tokenizer = (
        result("info", folder),
        AutoConfig.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    sizes = summary["dimensions"]
    assert (summary["architecture"], sizes["vocabulary"]) == (config.model_type, config.vocab_size)
    assert (sizes["width"], sizes["blocks"], sizes["heads"]) == (
        config.hidden_size,
        config.num_hidden_layers,
        config.num_attention_heads,
    )
    assert summary["special_tokens"]
    for token in summary["special_tokens"]:
        assert tokenizer.convert_ids_to_tokens(token["id"]) == token["text"]
    if tokenizer.chat_template:
        assert text("meta", folder, "tokenizer.chat_template") == tokenizer.chat_template


def test_a_llama_cpp_quantization_agrees_with_the_gguf_package():
    path = smollm_gguf("Q4_K_M")
    reader = gguf.GGUFReader(path)
    listed = [
        (name, row["type"], row["ne"], row["bytes"], row["offset"])
        for name, row in rows("tensors", path).items()
    ]
    assert listed == [
        (t.name, t.tensor_type.name, t.shape.tolist(), t.n_bytes, t.data_offset) for t in reader.tensors
    ]
    keys = {name: field.contents() for name, field in reader.fields.items() if not name.startswith("GGUF.")}
    assert result("meta", path)["metadata"] == keys
    summary = result("info", path)
    assert (summary["file_type"], summary["parameters"]) == (
        "Q4_K_M",
        sum(t.n_elements for t in reader.tensors),
    )


def test_a_model_that_llama_cpp_split_is_the_same_model():
    path = smollm_gguf("Q4_K_M")
    split = [
        LLAMA_CPP / "bin/llama-gguf-split",
        "--split-max-tensors",
        "100",
        "--no-tensor-first-split",
        path,
        "m",
    ]
    subprocess.run(split, check=True, capture_output=True)
    whole, parts = result("info", path), result("info", ".")
    assert (parts["types"], parts["files"], parts["damage"]) == (whole["types"], 4, [])
