"""The norms of a LoRA's updates, beside torch doing the same with and without forming B A."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from harness import ASSAY, Row, cached, peak_memory, race, speedup
from safetensors import safe_open
from support.writers import write, write_safetensors

# The linear layers of Llama 3 8B, as (outputs, inputs).
MODULES = {
    "q_proj": (4096, 4096),
    "k_proj": (1024, 4096),
    "v_proj": (1024, 4096),
    "o_proj": (4096, 4096),
    "gate_proj": (14336, 4096),
    "up_proj": (14336, 4096),
    "down_proj": (4096, 14336),
}


def write_lora(folder: Path, rank: int, layers: int) -> None:
    values = np.random.default_rng(0).normal(0, 0.02, rank * 14336).astype(ml_dtypes.bfloat16)
    tensors = {}
    for layer in range(layers):
        for module, (outputs, inputs) in MODULES.items():
            name = f"base_model.model.model.layers.{layer}.{module}"
            tensors[f"{name}.lora_A.weight"] = values[: rank * inputs].reshape(rank, inputs)
            tensors[f"{name}.lora_B.weight"] = values[: rank * outputs].reshape(outputs, rank)
    write_safetensors(folder / "adapter_model.safetensors", tensors)
    write(folder / "adapter_config.json", {"peft_type": "LORA", "r": rank, "lora_alpha": rank})


def torch_norms(folder: Path, by_gram: bool) -> None:
    with safe_open(folder / "adapter_model.safetensors", "pt") as file:
        for name in [name for name in file.keys() if "lora_A" in name]:  # noqa: SIM118 (it is no dict)
            a, b = file.get_tensor(name).float(), file.get_tensor(name.replace("lora_A", "lora_B")).float()
            ((a @ a.T) * (b.T @ b)).sum().sqrt() if by_gram else torch.linalg.norm(b @ a)


def run() -> Iterator[Row]:
    for rank, layers in (16, 32), (64, 16), (256, 4):
        folder = cached(f"lora-{rank}", partial(write_lora, rank=rank, layers=layers))
        command = [ASSAY, "stats", str(folder)]
        job = f"stats of a LoRA of rank {rank}, {layers} layers"
        ours, gram = race(command, partial(torch_norms, folder, by_gram=True), seconds=2)
        (product,) = race(partial(torch_norms, folder, by_gram=False), seconds=0, least_rounds=1)
        yield speedup(job, "torch, forming B A", ours, product, 10)
        yield speedup(job, "torch, by Gram matrices of floats", ours, gram, None)
    yield peak_memory(job, command, 64)
