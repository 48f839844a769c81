"""Models of each GGUF architecture, with the tensors that llama.cpp asks for, and its verdict on them."""

import functools
import math
import subprocess
from dataclasses import dataclass

from support.command import LLAMA_CPP, PROGRAM, ROOT
from support.writers import write_gguf

# Sizes differ from each other where they can, so that a formula with the wrong one shows.
BASE = {
    "context_length": 512,
    "embedding_length": 96,
    "block_count": 4,
    "feed_forward_length": 160,
    "attention.head_count": 6,
    "attention.head_count_kv": 2,
    "attention.layer_norm_rms_epsilon": 1e-5,
    "attention.layer_norm_epsilon": 1e-5,
    "rope.dimension_count": 16,
    "rope.freq_base": 1e4,
    "vocab_size": 40,
}
HEAD = {"attention.key_length": 32, "attention.value_length": 32, "rope.dimension_count": 32}
UNGROUPED = {"attention.head_count_kv": 6}
EXPERTS = {"expert_count": 5, "expert_used_count": 2}
SIZED = EXPERTS | {"expert_feed_forward_length": 48}
SHARED = {"expert_shared_feed_forward_length": 80}
MIXTURE = SIZED | {"expert_shared_count": 3, "leading_dense_block_count": 1, "expert_gating_func": 1}
WINDOW = {"attention.sliding_window": 128}
SECTIONS = {"rope.dimension_sections": ("i32[]", [4, 2, 2, 0])}
MAMBA = {"ssm.conv_kernel": 4, "ssm.inner_size": 192, "ssm.state_size": 8, "ssm.time_step_rank": 12}
MAMBA2 = MAMBA | {"ssm.group_count": 2}
DELTA_NET = HEAD | MAMBA2 | {"ssm.inner_size": 96, "full_attention_interval": 2}
HYBRID = {"attention.head_count_kv": [0, 2, 0, 2]}
NEMOTRON_H = HEAD | MAMBA2 | {"attention.head_count_kv": [0, 2, 0, 0], "feed_forward_length": [0, 0, 160, 0]}
LATENT = MIXTURE | {
    "attention.head_count_kv": 1,
    "attention.q_lora_rank": 56,
    "attention.kv_lora_rank": 48,
    "attention.key_length": 64,
    "attention.value_length": 48,
    "attention.key_length_mla": 40,
    "attention.value_length_mla": 20,
    "rope.dimension_count": 16,
}
WHOLE_LATENT = {key: value for key, value in LATENT.items() if not key.endswith("_mla")} | UNGROUPED
INDEXER = {
    "attention.indexer.head_count": 3,
    "attention.indexer.key_length": 32,
    "attention.indexer.top_k": 8,
}
GEMMA4 = (HEAD | WINDOW) | {
    "attention.sliding_window_pattern": [True, False, True, False],
    "attention.key_length_swa": 16,
    "attention.value_length_swa": 16,
    "rope.dimension_count_swa": 16,
    "embedding_length_per_layer_input": 24,
    "attention.shared_kv_layers": 2,
    "feed_forward_length": [160, 160, 320, 320],
}
BERT = UNGROUPED | {"/tokenizer.ggml.token_type_count": 2, "attention.causal": False}
XIELU = {f"/xielu.{name}": [0.5] * 4 for name in ("alpha_n", "alpha_p", "beta", "eps")}
SCALED = {"logit_scale": 2.0}

# An architecture, perhaps with a variant, and its keys beside BASE. A key with a "/" has no prefix.
MODELS = {
    "apertus": HEAD | XIELU,
    "arcee": HEAD,
    "bert": BERT | {"classifier.output_labels": ["a", "b", "c"]},
    "bloom": UNGROUPED,
    "chatglm": {"rope.dimension_count": 8},
    "cohere2": WINDOW | SCALED,
    "command-r": SCALED,
    "command-r plus": {"block_count": 64},
    "deci": {
        "attention.head_count": [6, 6, 0, 6],
        "attention.head_count_kv": [2, 0, 0, 3],
        "feed_forward_length": [160, 64, 0, 32],
    },
    "deepseek": MIXTURE,
    "deepseek2": LATENT,
    "deepseek2 lite": LATENT | {"block_count": 27},
    "deepseek2 old": WHOLE_LATENT,
    "dots1": HEAD | MIXTURE | UNGROUPED,
    "ernie4_5": HEAD,
    "ernie4_5-moe": HEAD | SIZED | SHARED | {"interleave_moe_layer_step": 1, "leading_dense_block_count": 1},
    "exaone": HEAD,
    "exaone4": {},
    "falcon": {},
    "falcon-h1": HEAD | MAMBA2,
    "gemma": HEAD,
    "gemma-embedding": HEAD | WINDOW | {"block_count": 6},
    "gemma2": HEAD | WINDOW,
    "gemma3": HEAD | WINDOW | {"block_count": 7},
    "gemma3n": HEAD | WINDOW | {"block_count": 22},
    "gemma4": GEMMA4,
    "gemma4 experts": GEMMA4 | SIZED | {"embedding_length_per_layer_input": 0},
    "glm-dsa": LATENT | INDEXER,
    "glm4": HEAD | {"rope.dimension_count": 16},
    "glm4moe": HEAD | MIXTURE,
    "gpt-oss": HEAD | SIZED | WINDOW,
    "gpt2": UNGROUPED,
    "gptneox": UNGROUPED | {"use_parallel_residual": True},
    "granite": HEAD | SCALED,
    "granitehybrid": HEAD | MAMBA2 | HYBRID,
    "granitehybrid experts": HEAD | MAMBA2 | HYBRID | EXPERTS | SHARED,
    "granitemoe": HEAD | SCALED | EXPERTS | SHARED,
    "hunyuan-dense": HEAD,
    "hunyuan-moe": HEAD | SIZED | SHARED,
    "hunyuan_vl": HEAD,
    "internlm2": {},
    "jamba": MAMBA | HYBRID,
    "jamba experts": MAMBA | HYBRID | EXPERTS,
    "jina-bert-v3": BERT,
    "lfm2": HYBRID | {"shortconv.l_cache": 3},
    "lfm2moe": HYBRID | MIXTURE | {"shortconv.l_cache": 3},
    "llama": HEAD,
    "llama experts": EXPERTS | {"expert_count": 6, "expert_group_count": 2, "expert_group_used_count": 1},
    "llama longrope": {"rope.scaling.type": "longrope"},
    "llama-embed": HEAD,
    "llama4": HEAD | SIZED | {"interleave_moe_layer_step": 2},
    "mamba": MAMBA,
    "mamba2": MAMBA2 | {"attention.head_count": 12, "attention.head_count_kv": 12},
    "minicpm": HEAD,
    "minimax-m2": HEAD | SIZED | {"expert_gating_func": 1},
    "mistral3": HEAD,
    "mistral4": LATENT,
    "modern-bert": BERT | WINDOW,
    "nemotron": {},
    "nemotron_h": NEMOTRON_H,
    "nemotron_h_moe": NEMOTRON_H | SIZED | SHARED | {"moe_latent_size": 64},
    "nomic-bert": BERT,
    "nomic-bert-moe": BERT | EXPERTS | {"moe_every_n_layers": 2},
    "olmo": {},
    "olmo2": WINDOW,
    "olmoe": EXPERTS | UNGROUPED,
    "phi2": {"rope.dimension_count": 8},
    "phi3": {"rope.dimension_count": 12},
    "phimoe": EXPERTS,
    "qwen2": {},
    "qwen2moe": SIZED | SHARED,
    "qwen2vl": SECTIONS,
    "qwen3": HEAD,
    "qwen35": DELTA_NET | SECTIONS,
    "qwen35moe": DELTA_NET | SECTIONS | SIZED | SHARED,
    "qwen3moe": HEAD | SIZED,
    "qwen3next": DELTA_NET | SIZED | SHARED,
    "qwen3vl": HEAD | SECTIONS,
    "qwen3vlmoe": HEAD | SECTIONS | SIZED,
    "seed_oss": HEAD,
    "smollm3": HEAD,
    "stablelm": {"rope.dimension_count": 4},
    "starcoder": {"attention.head_count_kv": 1},
    "starcoder2": {},
}


@functools.cache
def loader():
    program = f"{PROGRAM}-llama-loader"
    source, library = ROOT / "tests/conformance/llama_loader.c", LLAMA_CPP / "lib"
    links = [f"-L{library}", f"-Wl,-rpath,{library}", "-lllama", "-lggml", "-lggml-base"]
    subprocess.run(["cc", source, f"-I{LLAMA_CPP}/include", "-o", program, *links], check=True)
    return program


def ask(*arguments):
    done = subprocess.run([loader(), *arguments], check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


def refusals(paths):
    """For each file, why llama.cpp refuses it, or None."""
    return [None if line == "loads" else line for line in ask("load", *paths)]


@dataclass
class Model:
    architecture: str
    keys: dict
    tensors: dict  # extents in GGUF's order

    def changed(self, keys=None, tensors=None):
        """With these keys and tensors set, or removed by None."""

        def merged(old, new):
            return {name: value for name, value in (old | (new or {})).items() if value is not None}

        return Model(self.architecture, merged(self.keys, keys), merged(self.tensors, tensors))

    def write(self, path):
        """The values are float32 zeros, and take no disk space."""
        keys = {"general.architecture": self.architecture, "tokenizer.ggml.model": "no_vocab"}
        for name, value in self.keys.items():
            keys[name[1:] if name.startswith("/") else f"{self.architecture}.{name}"] = value
        tensors = {name: (0, ne[::-1], 4 * math.prod(ne)) for name, ne in self.tensors.items()}
        return write_gguf(path, keys, tensors)


def is_wanted(name, model):
    """llama.cpp lists every tensor that it would take, also those that exclude each other."""
    if name.endswith((".scale", ".input_scale")):
        return model.architecture == "gemma4" and "ffn_gate_inp" in name
    return not (model.architecture == "qwen3next" and "ssm_in" in name)


def build(name, folder, keys=None):
    """The model of that name in MODELS, with every tensor that llama.cpp has a place for. It has none if
    llama.cpp refuses the keys."""
    model = Model(name.split()[0], BASE | MODELS[name], {}).changed(keys)
    lines = [line.split() for line in ask("tensors", model.write(folder / "keys.gguf"))]
    if lines[-1][0] == "refused":
        return model
    return model.changed(tensors={name: [*map(int, ne)] for name, *ne in lines if is_wanted(name, model)})


def with_draft_layer(model):
    """The model with a copy of its last layer for multi-token prediction."""
    count, width = model.keys["block_count"], model.keys["embedding_length"]
    last = f"blk.{count - 1}."
    layer = {name.removeprefix(last): ne for name, ne in model.tensors.items() if name.startswith(last)}
    layer |= {f"nextn.{name}.weight": [width] for name in ("enorm", "hnorm", "shared_head_norm")}
    layer |= {"nextn.eh_proj.weight": [2 * width, width]}
    keys = {"block_count": count + 1, "nextn_predict_layers": 1}
    return model.changed(keys, {f"blk.{count}.{name}": ne for name, ne in layer.items()})
