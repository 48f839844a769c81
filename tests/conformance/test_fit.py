"""fit gives the sizes that llama.cpp projects for weights and cache, on sparse files."""

import re
import subprocess

import pytest
from support import llama_cpp
from support.command import LLAMA_CPP, result

MIB = 1 << 20

# llama.cpp prints whole MiB, so both sizes must be hundreds of them for 1% to mean something.
LARGE = {"vocab_size": 500_000, "context_length": 1 << 20}
WIDE_HEADS = {"attention.key_length": 128, "attention.value_length": 128, "rope.dimension_count": 128}
LONG_WINDOW = {"attention.sliding_window": 70_000}
LARGE_STATE = {"ssm.state_size": 1 << 16}
MAMBA2 = {"vocab_size": 10_000, "embedding_length": 1536, "ssm.inner_size": 3072, "ssm.state_size": 3072}
DELTA_NET = WIDE_HEADS | {"ssm.state_size": 1024, "ssm.inner_size": 12 * 1024}
LATENT = {"attention.kv_lora_rank": 496, "attention.key_length": 512, "attention.value_length": 496}
GEMMA4 = {
    "attention.key_length_swa": 64,
    "attention.value_length_swa": 64,
    "embedding_length_per_layer_input": 8,
}

MODELS = {
    "llama": WIDE_HEADS,
    "qwen3moe": WIDE_HEADS,
    "phi3": LONG_WINDOW | {"attention.head_count_kv": 6},
    "deci": WIDE_HEADS | {"attention.head_count_kv": [2, 1, 0, 3]},
    "deepseek2": LATENT,
    "deepseek2 old": {},
    "gemma2": WIDE_HEADS | LONG_WINDOW,
    "gemma3": WIDE_HEADS | LONG_WINDOW,
    "gpt-oss": WIDE_HEADS | LONG_WINDOW,
    "cohere2": LONG_WINDOW | {"attention.head_count_kv": 6},
    "olmo2": LONG_WINDOW | {"attention.head_count_kv": 6},
    "exaone4": {"block_count": 64, "attention.sliding_window": 4096},
    "llama4": WIDE_HEADS,
    "gemma3n": LONG_WINDOW | {"vocab_size": 10_000},
    "gemma4": WIDE_HEADS | LONG_WINDOW | GEMMA4,
    "qwen35": DELTA_NET,
    "qwen3next": DELTA_NET,
    "jamba": LARGE_STATE,
    "granitehybrid": WIDE_HEADS | MAMBA2,
    "nemotron_h": WIDE_HEADS | MAMBA2,
    "falcon-h1": WIDE_HEADS | MAMBA2,
    "lfm2": {"attention.head_count_kv": [0, 6, 0, 6], "shortconv.l_cache": 50_000},
    "mamba": LARGE_STATE,
    "mamba2": MAMBA2,
}


def fit_params(path, *flags):
    command = [LLAMA_CPP / "bin/llama-fit-params", "-m", path, "-fitp", "on", "-dev", "none", *flags]
    return subprocess.run([*map(str, command)], check=True, capture_output=True, text=True)


def projected(path, *flags):
    _, weights, cache, _ = fit_params(path, *flags).stdout.splitlines()[-1].split()
    return int(weights), int(cache)


def compute_buffer(path, *flags):
    """From the log, since the table counts it twice. Now and then the log is cut short."""
    for _ in range(3):
        if sizes := re.findall(r"compute buffer size = +([\d.]+)", fit_params(path, *flags, "-v").stderr):
            return float(sizes[-1])
    raise AssertionError("llama.cpp logged no compute buffer")


def assert_agrees(path, context, parallel=1, types=("f16", "f16")):
    expected = projected(
        path, "-c", context, "-np", parallel, "-ctk", types[0], "-ctv", types[1], "-fa", "on"
    )
    ours = result("fit", path, "--context", context, "--parallel", parallel, "--cache-type", ",".join(types))
    assert min(expected) >= 100
    assert (ours["weights_bytes"] // MIB, ours["cache_bytes"] // MIB) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("name", MODELS)
def test_weights_and_cache_are_within_one_percent_of_llama_cpp(name, tmp_path):
    path = llama_cpp.build(name, tmp_path, LARGE | MODELS[name]).write(tmp_path / "model.gguf")
    assert_agrees(path, 200_000)
    assert_agrees(path, 300_001, parallel=3)


@pytest.mark.parametrize("types", [("q8_0", "q8_0"), ("q5_1", "q4_0"), ("f32", "bf16"), ("iq4_nl", "q4_1")])
def test_each_cache_type_is_sized_as_by_llama_cpp(types, tmp_path):
    path = llama_cpp.build("gemma3", tmp_path, LARGE | MODELS["gemma3"]).write(tmp_path / "model.gguf")
    assert_agrees(path, 300_000, types=types)


def test_short_contexts_and_windows_are_rounded_up_as_by_llama_cpp(tmp_path):
    keys = (
        LARGE
        | WIDE_HEADS
        | {"attention.head_count_kv": 6, "block_count": 60, "attention.sliding_window": 100}
    )
    assert_agrees(llama_cpp.build("gemma2", tmp_path, keys).write(tmp_path / "model.gguf"), 2600, parallel=2)


def test_draft_layers_take_neither_weights_nor_cache(tmp_path):
    keys = LARGE | WIDE_HEADS | {"expert_feed_forward_length": 4096}
    model = llama_cpp.with_draft_layer(llama_cpp.build("glm4moe", tmp_path, keys))
    assert_agrees(model.write(tmp_path / "model.gguf"), 200_000)


def sized(vocabulary, width, feed_forward):
    heads = {"attention.head_count": width // 128, "attention.head_count_kv": 8}
    sizes = {"vocab_size": vocabulary, "embedding_length": width, "feed_forward_length": feed_forward}
    return LARGE | WIDE_HEADS | heads | sizes


EXPERTS = {"expert_count": 32, "expert_used_count": 8, "expert_feed_forward_length": 768}
RUNTIME = 512  # MiB of the estimate that are not for buffers


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("llama", sized(128_256, 4096, 14_336)),
        ("llama", sized(32_000, 8192, 28_672)),
        ("gemma3", sized(262_144, 4096, 21_504) | {"attention.sliding_window": 1024}),
        ("qwen3moe", sized(151_936, 2048, 6144) | EXPERTS),
        ("gpt-oss", sized(201_088, 3072, 2880) | EXPERTS),
        ("qwen35", sized(248_320, 4096, 12_288) | {"ssm.state_size": 128, "ssm.inner_size": 12 * 128}),
        ("mamba", {"vocab_size": 50_000, "embedding_length": 2560, "ssm.inner_size": 5120}),
    ],
)
def test_the_working_estimate_is_within_a_third_of_llama_cpps_compute_buffer(name, keys, tmp_path):
    path = llama_cpp.build(name, tmp_path, keys).write(tmp_path / "model.gguf")
    for context, parallel in (512, 1), (32_768, 1), (262_144, 1), (262_144, 4):
        expected = compute_buffer(path, "-c", context, "-np", parallel, "-fa", "on")
        ours = result("fit", path, "--context", context, "--parallel", parallel)["working_bytes"]
        assert ours / MIB - RUNTIME == pytest.approx(expected, rel=1 / 3)
