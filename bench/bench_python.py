"""The Python package beside gguf, safetensors and torch, and beside the command."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import assay
import gguf
from bench_headers import list_with_safetensors
from harness import ASSAY, INPUTS, PACKAGES, Row, cached, race, speedup
from inputs import large_vocabulary, many_tensors, random_q4_k
from support.models import llama_config, llama_shapes
from support.writers import write_gguf

SHAPES = llama_shapes(
    llama_config(vocab_size=32000, hidden_size=1536, intermediate_size=6144, num_hidden_layers=12)
)


def import_milliseconds() -> float:
    code = f"import sys; sys.path.insert(0, {PACKAGES!r}); import assay"
    environment = {"PYTHONPYCACHEPREFIX": str(INPUTS / "bytecode")}  # as pip leaves it: compiled
    report = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], env=environment, capture_output=True, text=True
    ).stderr
    return int(re.findall(r"(\d+) \| assay$", report, re.MULTILINE)[0]) / 1000


def write_q4_k(path: Path) -> None:
    rows, columns = 4096, 14336
    write_gguf(
        path, {}, {"w": (gguf.GGMLQuantizationType.Q4_K, (rows, columns), random_q4_k(rows * columns))}
    )


def write_gigabyte(path: Path) -> None:
    import torch

    torch.save({name: torch.randn(shape).bfloat16() for name, shape in SHAPES.items()}, path)


def run() -> Iterator[Row]:
    yield Row(
        "import assay", "-X importtime", min(import_milliseconds() for _ in range(9)), 20, " ms", at_most=True
    )

    path = large_vocabulary()
    ours, theirs = race(lambda: assay.tensor_map(path), lambda: gguf.GGUFReader(path), least_rounds=2)
    yield speedup("tensor_map of a GGUF of 150,000 tokens", "GGUFReader", ours, theirs, 500)

    folder = many_tensors()
    ours, theirs = race(lambda: assay.open(folder).tensors, lambda: list_with_safetensors(folder))
    yield speedup("list 90,000 tensors in Python", "safe_open", ours, theirs, 3)

    quantized = cached("q4_k-matrix.gguf", write_q4_k)
    model, stored = assay.open(quantized), gguf.GGUFReader(quantized).tensors[0]
    ours, theirs = race(lambda: model.read("w"), lambda: gguf.dequantize(stored.data, stored.tensor_type))
    yield speedup("read a Q4_K matrix of 59M values", "gguf.dequantize", ours, theirs, 10)

    checkpoint = cached("gigabyte.bin", write_gigabyte)
    ours, theirs = race(lambda: assay.open(checkpoint).stats().tensors, [ASSAY, "stats", checkpoint])
    detail = f"{ours * 1000:.1f} ms; the command {theirs * 1000:.1f} ms"
    yield Row("stats of 1 GB in Python", detail, ours / theirs, 1.1, at_most=True)

    load = f"import torch; [t.shape for t in torch.load({str(checkpoint)!r}, mmap=True).values()]"
    ours, theirs = race([ASSAY, "tensors", checkpoint], [sys.executable, "-c", load])
    yield speedup("list a .bin of 1 GB", "a process that calls torch.load", ours, theirs, 100)
