"""Digests, beside llama-gguf-hash."""

from collections.abc import Iterator

from harness import ASSAY, LLAMA_CPP, Command, Row, peak_memory, race, speedup
from support.real import smollm_gguf


def run() -> Iterator[Row]:
    peer = LLAMA_CPP / "bin/llama-gguf-hash"
    for recipe in "BF16", "Q4_K_M":
        model = smollm_gguf(recipe)
        for algorithm, theirs in ("xxh3", "xxh64"), ("sha256", "sha256"):
            job = f"{algorithm} of SmolLM2 in {recipe}"
            ours: Command = [ASSAY, "hash", model, "--algorithm", algorithm]
            times = race(ours, [peer, f"--{theirs}", model], seconds=2)
            yield speedup(job, f"llama-gguf-hash --{theirs}", times[0], times[1], 8)
    yield peak_memory("sha256 of SmolLM2", [ASSAY, "hash", smollm_gguf(), "--algorithm", "sha256"], 128)
