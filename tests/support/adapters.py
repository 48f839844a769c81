"""A LoRA for the tiny Llama, in each form."""

from pathlib import Path

import numpy as np

from support.models import llama_config, llama_shapes
from support.writers import write, write_gguf, write_safetensors

PREFIX = "base_model.model."
Q_PROJ = "model.layers.0.self_attn.q_proj"


def factors(outputs, inputs, rank, seed=0):
    """A and B."""
    random = np.random.default_rng(seed)
    return tuple(
        random.normal(0, 0.1, shape).astype(np.float32) for shape in [(rank, inputs), (outputs, rank)]
    )


def llama_factors(config=None, rank=4):
    shapes = llama_shapes(config or llama_config())
    adapted = [name for name in shapes if "q_proj" in name or "v_proj" in name]
    return {name[: -len(".weight")]: factors(*shapes[name], rank, seed) for seed, name in enumerate(adapted)}


def named(pairs, a_name, b_name):
    """Each pair as two tensors. `{}` in a name stands for the module."""
    return {
        name.format(module): half
        for module, pair in pairs.items()
        for name, half in zip((a_name, b_name), pair)
    }


def peft_tensors(pairs=None, prefix=PREFIX):
    return named(pairs or llama_factors(), prefix + "{}.lora_A.weight", prefix + "{}.lora_B.weight")


def write_peft(folder="lora", tensors=None, **settings):
    config = {"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 4, "lora_alpha": 8}
    write(Path(folder, "adapter_config.json"), config | {"target_modules": ["q_proj", "v_proj"]} | settings)
    write_safetensors(
        Path(folder, "adapter_model.safetensors"), peft_tensors() if tensors is None else tensors
    )
    return folder


def gguf_lora_tensors(pairs=None):
    return named(pairs or {"blk.0.attn_q": factors(32, 32, 4)}, "{}.weight.lora_a", "{}.weight.lora_b")


def write_gguf_lora(tensors=None, keys=None):
    usual = {"general.architecture": "llama", "general.type": "adapter", "adapter.type": "lora"}
    return write_gguf("lora.gguf", usual | (keys or {}), tensors or gguf_lora_tensors())
