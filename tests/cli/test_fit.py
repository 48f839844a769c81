"""Expected sizes are worked out by hand here. tests/conformance holds them to llama.cpp's own."""

import os
import random

import pytest
from support.command import failure, result, run, text
from support.hub import StandInHub
from support.models import llama_config, llama_gguf_keys, llama_gguf_tensors, write_llama, write_llama_gguf
from support.writers import write, write_gguf

MIB = 1 << 20
TOKEN = 3 * 2 * 2 * 8 * 2  # the tiny Llama's layers x (key, value) x heads x head size x bytes
WEIGHTS = sum(values.nbytes for values in llama_gguf_tensors().values())


def sparse_gguf(path, architecture, keys, mebibytes, **others):
    """Only the settings and the sizes of the tensors matter to fit."""
    keys = {"context_length": 8192, "embedding_length": 512, "attention.head_count": 4} | keys
    keys = {"general.architecture": architecture} | {f"{architecture}.{k}": v for k, v in keys.items()}
    tensors = {f"{name}.weight": (0, (size, MIB // 4), size * MIB) for name, size in mebibytes.items()}
    return write_gguf(path, keys | others, tensors)


def layered(path="m.gguf", experts=0, output=3, keys=None):
    """Four layers of 2 MiB and their experts. At 512 tokens each also caches 1 MiB."""
    sizes = {"token_embd": 3} | ({"output": output} if output else {})
    for i in range(4):
        sizes |= {f"blk.{i}.attn_q": 2} | ({f"blk.{i}.ffn_up_exps": experts} if experts else {})
    return sparse_gguf(path, "llama", {"block_count": 4} | (keys or {}), sizes)


def config_alone(**config):
    return write("settings/config.json", config).parent


def cache_groups(*args):
    return {
        group["kind"]: (group["layers"], group["tokens"], group["bytes"]) for group in fit(*args)["cache"]
    }


def fit(*args, **options):
    return result("fit", *args, **options)


# ---- Sizes ----


@pytest.mark.parametrize("make", [write_llama, write_llama_gguf])
def test_the_total_is_weights_and_cache_and_a_working_allowance(make):
    sizes = fit(make(), "--context", "1k")
    assert (sizes["weights_bytes"], sizes["cache_bytes"]) == (WEIGHTS, 1024 * TOKEN)
    assert sizes["total_bytes"] == WEIGHTS + 1024 * TOKEN + sizes["working_bytes"]
    assert sizes["fits"] is None
    assert "estimate" in text("fit", make())
    assert fit(make(), "--working", 0)["total_bytes"] == WEIGHTS + 512 * TOKEN


def test_the_working_allowance_grows_with_the_vocabulary_and_the_context():
    def working(context, **changes):
        return fit(config_alone(**llama_config(**changes)), "--context", context)["working_bytes"]

    assert fit(write_llama(), "--memory", "1GiB")["fits"] is True
    assert working(512, vocab_size=300_000) - working(512, vocab_size=200_000) == 100_000 * 512 * 4
    assert working(1 << 20) - working(1 << 19) == (1 << 19) * 512 * 6
    assert working(1 << 20, model_type="mistral", sliding_window=512) == working(512)


def test_only_a_gguf_is_rounded_up_as_llama_cpp_does():
    asked = "--context", 1000, "--parallel", 3
    assert fit(write_llama(), *asked)["cache_bytes"] == 3 * 334 * TOKEN
    assert fit(write_llama_gguf(), *asked)["cache_bytes"] == 3 * 512 * TOKEN


@pytest.mark.parametrize(("types", "per_32"), [("f32", 256), ("BF16", 128), ("q8_0", 68), ("q8_0,q4_0", 52)])
def test_keys_and_values_take_the_bytes_of_their_cache_types(types, per_32):
    assert fit(layered(), "--context", 256, "--cache-type", types)["cache_bytes"] == 4 * 256 * 16 * per_32


def test_sliding_layers_stop_growing_at_their_window():
    keys = {"block_count": 12, "attention.sliding_window": 1024}
    assert cache_groups(sparse_gguf("m.gguf", "gemma3", keys, {})) == {
        "sliding": (10, 1536, 10 * 1536 * 2048),
        "full": (2, 8192, 2 * 8192 * 2048),
    }
    folder = config_alone(**llama_config(model_type="mistral", sliding_window=100))
    assert cache_groups(folder) == {"sliding": (3, 100, 100 * TOKEN)}


def test_shared_layers_keep_nothing():
    keys = {"block_count": 30, "attention.sliding_window": 512}
    groups = cache_groups(sparse_gguf("m.gguf", "gemma3n", keys, {}))
    assert (groups["shared"], groups["sliding"][0], groups["full"][0]) == ((10, None, 0), 16, 4)


def test_latent_attention_keeps_one_vector_for_each_token():
    folder = config_alone(
        model_type="deepseek_v3", num_hidden_layers=61, kv_lora_rank=512, qk_rope_head_dim=64
    )
    assert fit(folder, "--context", 1000, "--cache-type", "fp8")["cache_bytes"] == 61 * 576 * 1000
    assert "one cache type" in failure("fit", folder, "--cache-type", "f16,fp8")


def test_recurrent_state_grows_with_sequences_and_not_with_context():
    state = {"ssm.conv_kernel": 4, "ssm.inner_size": 1024, "ssm.state_size": 16}
    path = sparse_gguf("m.gguf", "jamba", state | {"block_count": 2, "attention.head_count_kv": [0, 1]}, {})
    for context in 2048, 4096:
        sizes = fit(path, "--context", context, "--parallel", 2)
        assert sizes["state_bytes"] == 2 * 4 * (3 + 16) * 1024
        assert sizes["cache_bytes"] == sizes["state_bytes"] + context * 512


def test_an_encoder_has_no_cache():
    assert fit(sparse_gguf("m.gguf", "bert", {"block_count": 2}, {"token_embd": 1}))["cache_bytes"] == 0


def test_draft_layers_are_counted_apart():
    sizes = {"blk.0.attn_norm": 1, "blk.1.attn_norm": 2}
    path = sparse_gguf("m.gguf", "glm4", {"block_count": 2, "nextn_predict_layers": 1}, sizes)
    sizes = fit(path, "--context", 512)
    assert (sizes["weights_bytes"], sizes["draft_bytes"], sizes["cache_bytes"]) == (MIB, 2 * MIB, MIB)


def test_a_side_file_is_its_draft_layers():
    keys = {"block_count": 5, "nextn_predict_layers": 1}
    sizes = fit(sparse_gguf("m.gguf", "glm4", keys, {"blk.4.attn_norm": 2}), "--context", 512)
    assert (sizes["weights_bytes"], sizes["draft_bytes"], sizes["cache_bytes"]) == (2 * MIB, 0, MIB)


def test_the_curve_passes_through_the_sizes_of_each_context_and_the_window():
    keys = {"block_count": 2, "attention.sliding_window": 300, "context_length": 100_000}
    path = sparse_gguf("m.gguf", "gemma2", keys, {"token_embd": 1})
    curve = {point["context"]: point["total_bytes"] for point in fit(path, "--context", 777)["curve"]}
    assert list(curve) == sorted(curve)
    assert (min(curve), max(curve)) == (0, 100_000)
    for context in 777, 1024, 50_000:
        assert curve[context] == fit(path, "--context", context)["total_bytes"]


# ---- What is unknown ----


@pytest.mark.parametrize("layers", [None, [3], 3.5])
def test_an_unusable_layer_count_leaves_the_cache_unknown(layers):
    folder = write_llama()
    write(folder / "config.json", llama_config(num_hidden_layers=layers))
    assert fit(folder)["cache_bytes"] is None


def test_without_rules_the_cache_is_unknown_and_only_weights_can_settle_the_verdict():
    folder = write_llama(config=llama_config(model_type="zebra"))
    sizes = fit(folder, "--memory", "24GiB")
    assert [sizes[key] for key in ("weights_bytes", "cache_bytes", "total_bytes", "fits")] == [
        WEIGHTS,
        *[None] * 3,
    ]
    assert "no rules for zebra" in text("fit", folder)
    assert fit(folder, "--memory", "1MiB")["fits"] is False
    write("zebra.rules", "arch zebra { for i < 2 { cache keys = 3, values = 4 } }")
    assert fit(folder, "--arch-file", "zebra.rules")["cache_bytes"] == 2 * 7 * 2 * 512


def test_a_missing_shard_leaves_the_weights_unknown():
    folder = write_llama(shards=2)
    os.remove(folder / "model-00002-of-00002.safetensors")
    sizes = fit(folder)
    assert (sizes["weights_bytes"], sizes["cache_bytes"]) == (None, 512 * TOKEN)


def test_without_a_trained_context_one_must_be_given():
    config = llama_config()
    del config["max_position_embeddings"]
    assert "give --context" in text("fit", write_llama(config=config))
    assert fit("llama", "--context", 10)["cache_bytes"] == 10 * TOKEN


@pytest.mark.parametrize("change", [{"num_hidden_layers": 10**9}, {"head_dim": 2**60}, {"head_dim": "wide"}])
def test_impossible_settings_give_no_number(change):
    assert fit(config_alone(**llama_config(**change)), "--memory", "1TiB")["cache_bytes"] is None


def test_settings_that_disagree_with_the_weights_are_mentioned():
    assert run("fit", write_llama_gguf()).stderr == ""
    wrong = llama_gguf_keys() | {"llama.attention.head_count_kv": 4}
    assert "assay check" in run("fit", write_llama_gguf(keys=wrong)).stderr
    assert fit("llama.gguf")["doubtful"] is True


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cache-type", "q3_k"], "q8_0"),
        (["--cache-type", "q8_0"], "heads of 8"),
        (["--cache-type", "fp8"], "llama.cpp has no"),
        (["--parallel", 0], "from 1"),
        (["--context", 2, "--parallel", 3], "shared"),
        (["--context", 1 << 40], "at most"),
    ],
)
def test_impossible_options_are_refused(options, cause):
    assert cause in failure("fit", write_llama_gguf(), *options)


# ---- Budgets ----


def test_the_longest_context_fits_and_one_token_more_does_not():
    keys = {"block_count": 7, "attention.sliding_window": 700, "context_length": 1 << 20}
    sources = sparse_gguf("m.gguf", "gemma3", keys, {"token_embd": 1}), write_llama()
    rng = random.Random(1)
    for _ in range(8):
        memory = rng.randrange(20 * MIB, 100 * MIB)
        asked = rng.choice(sources), "--memory", 512 * MIB + memory, "--parallel", rng.randint(1, 4)
        longest = fit(*asked, "--context", "4096k")["longest_context"]
        assert [fit(*asked, "--context", longest + more)["fits"] for more in (0, 1)] == [True, False]


def test_the_longest_context_is_none_or_at_most_the_trained_one():
    assert fit(write_llama(), "--memory", "1TiB")["longest_context"] == 512
    assert fit(write_llama(), "--memory", "1MiB")["longest_context"] == 0


@pytest.mark.parametrize(
    ("model", "room", "flags", "on_gpu"),
    [
        ({}, 15, "-ngl 5", 15),
        ({}, 14, "-ngl 4", 12),
        ({}, 3, "-ngl 1", 3),
        ({}, 2, "-ngl 0", 0),
        ({"output": 0}, 14, "-ngl 4", 12),
        ({"experts": 10}, 55, "-ngl 5", 55),
        ({"experts": 10}, 44, "-ngl 5 --n-cpu-moe 2", 35),
        ({"experts": 10}, 10, "-ngl 3 --n-cpu-moe 4", 9),
    ],
)
def test_the_flags_put_the_most_on_the_gpu_that_it_holds(model, room, flags, on_gpu):
    asked = layered(**model), "--context", 512, "--working", "5MiB", "--memory", f"{room + 5}MiB"
    placed = fit(*asked)["llama_cpp"]
    assert (placed["flags"], placed["gpu_bytes"]) == (f"{flags} -c 512 -np 1", on_gpu * MIB)
    assert placed["flags"] in text("fit", *asked)


# ---- Several quantizations ----


def quantizations():
    for name, experts in {"m-Q8_0": 8, "m-Q2_K": 2, "large/m-BF16": 16}.items():
        layered(f"repo/{name}.gguf", experts)
    layered("repo/other-Q4_0.gguf", 4, keys={"attention.head_count_kv": 1})
    sparse_gguf("repo/mmproj-F16.gguf", "clip", {}, {"v.patch_embd": 1})
    return "repo"


BUDGET = "--context", 512, "--working", "1MiB", "--memory", "60MiB"
EXPECTED = [
    ("m-Q2_K.gguf", 22 * MIB, 4 * MIB, True),
    ("other-Q4_0.gguf", 30 * MIB, MIB, True),
    ("m-Q8_0.gguf", 46 * MIB, 4 * MIB, True),
    ("large/m-BF16.gguf", 78 * MIB, 4 * MIB, False),
]


def summary(choices):
    return [(each["name"], each["weights_bytes"], each["cache_bytes"], each["fits"]) for each in choices]


def test_a_folder_of_quantizations_shows_which_fit_and_what_is_broken():
    write(f"{quantizations()}/m-Q5_0.gguf", "<html>")
    choices = fit("repo", *BUDGET)["choices"]
    assert summary(choices) == [*EXPECTED, ("m-Q5_0.gguf", None, None, None)]
    assert "m-Q5_0.gguf" in choices[-1]["problem"]
    assert "The largest that fits in 60.00 MiB is repo/m-Q8_0.gguf" in text("fit", "repo", *BUDGET)


def test_the_largest_that_fits_is_named_as_a_shell_takes_it():
    os.rename(quantizations(), "$(my) repo")
    assert "is '$(my) repo/m-Q8_0.gguf'" in text("fit", "$(my) repo", *BUDGET)


def test_a_repository_costs_one_header_for_each_model():
    with StandInHub() as hub:
        hub.add("org/name", quantizations())
        assert summary(fit("org/name", *BUDGET, env=hub.env)["choices"]) == EXPECTED
        assert len({each.path for each in hub.requests if each.port == "storage"}) == 2
