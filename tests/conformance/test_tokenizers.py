"""Verdicts on a GGUF's tokenizer against llama.cpp's, and on RoPE settings against transformers'."""

import subprocess

import pytest
import transformers
from support.command import LLAMA_CPP, findings
from support.findings import rules
from support.models import llama_config, llama_gguf_keys, tokens, write_llama, write_llama_gguf

CHANGES = [
    {},
    {"model": None},
    {"model": 7},
    {"model": "gpt3"},
    {"model": "llama", "merges": None, "pre": None},
    {"pre": None},
    {"pre": "gpt-9"},
    {"merges": None},
    {"merges": None, "pre": "kimi-k2"},
    {"tokens": None},
    {"tokens": [*tokens(95), "t7"]},
    {"tokens": [*tokens(94), "", ""]},
    {"scores": [0.0] * 95},
    {"scores": [0.0] * 97},
    {"token_type": ("i32[]", [1] * 95)},
    {"eos_token_id": 9000},
    {"eos_token_id": ("i32", 2)},
    {"padding_token_id": ("u64", 2)},
    {"add_bos_token": 1},
]


@pytest.mark.parametrize("changes", CHANGES, ids=lambda changes: str(changes)[:60])
def test_a_tokenizer_is_refused_exactly_if_llama_cpp_refuses_it(changes):
    keys = llama_gguf_keys() | {f"tokenizer.ggml.{key}": value for key, value in changes.items()}
    path = write_llama_gguf(keys={key: value for key, value in keys.items() if value is not None})
    command = [LLAMA_CPP / "bin/llama-tokenize", "-m", path, "-p", "<|im_end|>", "--ids"]
    refused = subprocess.run(command, capture_output=True, check=False).returncode != 0
    said = findings(path)
    assert refused == any(each["severity"] == "error" or each["rule"] == "unknown-tokenizer" for each in said)


@pytest.mark.parametrize("scaling", [None, {"rope_type": "linear", "factor": 2.0}])
def test_the_rope_base_is_called_lost_exactly_if_transformers_loses_it(scaling):
    config = llama_config(rope_parameters={"rope_type": "default", "rope_theta": 5e5}, rope_scaling=scaling)
    del config["rope_theta"]
    loaded = transformers.AutoConfig.from_pretrained(write_llama(config=config))
    assert ("rope-base-lost" in rules("llama")) == (loaded.rope_parameters["rope_theta"] != 5e5)
