"""stats on 537 million weights of each packing, against its quantizer's decoder and against our own Q4_K.

The peer decodes one module that is already in memory and takes its norm, and its best time counts for each.
PACKINGS="awq mlx-4" chooses packings.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from bench_stats import ROW, THREADS, WEIGHTS, Kind, model, stats
from harness import INPUTS, Row, peak_memory, race, speedup
from support.quantizers import quantize

MODULES = WEIGHTS // ROW**2

# With the groups that published models use.
PACKINGS: dict[str, dict[str, Any]] = {
    **{name: {"group": 128} for name in ("gptq-2", "gptq-3", "gptq-4", "gptq-8", "gptq-reordered", "awq")},
    **{name: {"group_size": 128} for name in ("ct-int4", "ct-int4-zeros", "ct-int4-reordered", "ct-int8")},
    **{name: {} for name in ("ct-int8-bytes", "ct-fp8-channel", "ct-nvfp4", "ct-mxfp4", "ct-mxfp8")},
    "fp8-blocks": {"block": (128, 128)},
    **{name: {} for name in ("deepseek-fp4", "modelopt-nvfp4", "modelopt-fp8", "gpt-oss")},
    **{name: {} for name in ("bnb-nf4", "bnb-nf4-nested", "bnb-int8")},
    **{name: {"group": 64} for name in ("mlx-3", "mlx-4", "mlx-6", "mlx-8")},
    **{name: {} for name in ("comfy-fp8", "comfy-nvfp4")},
}


def race_packing(name: str, q4_k: Path) -> Iterator[Row]:
    # compressed-tensors no longer writes or reads an index of groups, so its peer decodes without one.
    reordered = name == "ct-int4-reordered"
    packing = quantize("ct-int4" if reordered else name, ROW, ROW, **PACKINGS[name])
    stored = packing.tensors
    if reordered:
        groups = torch.randperm(ROW, dtype=torch.int32) // PACKINGS[name]["group_size"]
        packing.tensors = stored | {".weight_g_idx": groups}
    folder = packing.save(INPUTS / "packing", [f"layers.{i}" for i in range(MODULES)])
    try:
        with open(folder / "model.safetensors", "rb") as file:
            os.fsync(file.fileno())  # or writing it back would compete with the race
        ours, ours_on_q4_k = race(stats(folder, THREADS), stats(q4_k, THREADS), seconds=0.7)
        (theirs,) = race(lambda: torch.linalg.vector_norm(packing.decode(stored)), seconds=0.3)
        yield speedup(name, "its decoder", ours, theirs * MODULES, 10)
        yield speedup(name, "Q4_K", ours, ours_on_q4_k, 0.5)
        if name == "gptq-reordered":  # which holds the most at once
            yield peak_memory(name, stats(folder, THREADS), 64)
    finally:
        shutil.rmtree(folder)


def run() -> Iterator[Row]:
    torch.set_num_threads(THREADS)
    with model(Kind.Q4_K) as q4_k:
        for name in os.environ.get("PACKINGS", " ".join(PACKINGS)).split():
            yield from race_packing(name, q4_k)
