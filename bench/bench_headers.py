"""Reading headers, beside ggml and safetensors."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import ASSAY, Row, compile_peer, peak_memory, race, speedup
from inputs import large_vocabulary, many_tensors
from safetensors import safe_open


def list_with_safetensors(folder: Path) -> None:
    """In this process, so that Python's start-up is not counted against it."""
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    for shard in sorted(set(index["weight_map"].values())):
        with safe_open(folder / shard, "numpy") as file:  # type: ignore[no-untyped-call, unused-ignore]
            for part in map(file.get_slice, file.keys()):
                part.get_shape(), part.get_dtype()


def run() -> Iterator[Row]:
    gguf, job = large_vocabulary(), "list a GGUF of 150,000 tokens"
    ours, theirs = race([ASSAY, "tensors", gguf], [compile_peer("ggml_list.c"), gguf])
    yield speedup(job, "gguf_init_from_file", ours, theirs, 10)
    yield peak_memory(job, [ASSAY, "tensors", gguf], 16)

    folder, job = many_tensors(), "summarize 90,000 tensors in 160 shards"
    ours, theirs = race([ASSAY, "info", folder], lambda: list_with_safetensors(folder), seconds=6)
    yield speedup(job, "safe_open", ours, theirs, 10)
    yield peak_memory(job, [ASSAY, "info", folder], 64)
