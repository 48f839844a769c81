"""Checking shapes and finding fixes, beside what it takes to learn the same from transformers."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from bench_headers import list_with_safetensors
from harness import ASSAY, Row, cached, race, speedup
from inputs import many_tensors
from support.models import llama_config, llama_shapes
from support.writers import write_folder

FAULTS = {
    "a head count": "num_key_value_heads=4",
    "every expert's width": "moe_intermediate_size=512",
    "half the experts missing": "num_experts=1000",
    "half the layers surplus": "num_hidden_layers=30",
    "a billion experts": "num_experts=1000000000",
    "experts in the wrong layers": "decoder_sparse_step=2",
}


def build_on_meta_device(folder: Path) -> None:
    config = transformers.AutoConfig.from_pretrained(folder)
    with torch.device("meta"):
        transformers.AutoModelForCausalLM.from_config(config).state_dict()  # type: ignore[no-untyped-call, unused-ignore]
    list_with_safetensors(folder)


def write_ordinary(path: Path) -> None:
    config = llama_config(vocab_size=128256, hidden_size=4096, intermediate_size=14336, num_hidden_layers=32)
    write_folder(path, config, {name: ("BF16", shape) for name, shape in llama_shapes(config).items()}, 4)


def run() -> Iterator[Row]:
    ordinary = cached("ordinary", write_ordinary)
    check, info = race([ASSAY, "check", ordinary], [ASSAY, "info", ordinary], seconds=1)
    detail = f"{check * 1000:.2f} ms; info {info * 1000:.2f} ms"
    yield Row("check an 8B Llama, beyond info", detail, (check - info) * 1000, 5, " ms", at_most=True)

    folder = many_tensors()
    sound = [ASSAY, "check", str(folder)]
    script = ["env", f"PYTHONPATH={os.pathsep.join(sys.path)}", sys.executable, __file__, str(folder)]
    ours, theirs, imported = race(sound, script, lambda: build_on_meta_device(folder), seconds=5)
    yield speedup("check 90,000 tensors", "a script for the meta device", ours, theirs, 50)
    yield speedup("check 90,000 tensors", "the same, with torch already imported", ours, imported, None)

    whole, *broken = race(sound, *([*sound, "--set", fault] for fault in FAULTS.values()), seconds=5)
    for fault, seconds in zip(FAULTS, broken):
        detail = f"{seconds * 1000:.2f} ms; sound {whole * 1000:.2f} ms"
        yield Row(f"find the fix among them: {fault}", detail, seconds / whole, 5, at_most=True)


if __name__ == "__main__":
    build_on_meta_device(Path(sys.argv[1]))
