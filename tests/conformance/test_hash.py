"""Digests beside llama-gguf-hash."""

import subprocess

import pytest
from support.command import LLAMA_CPP, rows
from support.real import smollm_gguf


@pytest.mark.parametrize("algorithm", ["sha256", "xxh64"])
@pytest.mark.parametrize("recipe", ["BF16", "Q4_K_M"])
def test_each_tensors_digest_is_that_of_llama_gguf_hash(recipe, algorithm):
    path = smollm_gguf(recipe)
    printed = subprocess.check_output([LLAMA_CPP / "bin/llama-gguf-hash", f"--{algorithm}", path], text=True)
    lines = [line.split() for line in printed.splitlines() if f"{path}:" in line]
    theirs = {place.removeprefix(f"{path}:"): digest for _, digest, place in lines}
    assert {
        name: row["digest"] for name, row in rows("hash", path, "--algorithm", algorithm).items()
    } == theirs
