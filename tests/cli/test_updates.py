"""The size of a LoRA's updates, against numpy forming each one."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.adapters import (
    PREFIX,
    Q_PROJ,
    factors,
    gguf_lora_tensors,
    llama_factors,
    named,
    peft_tensors,
    write_gguf_lora,
    write_peft,
)
from support.command import failure, rows, text
from support.models import llama_tensors, write_llama
from support.writers import write, write_safetensors


def updates(*args, **options):
    return rows("stats", *args, table="updates", **options)


def only_update(*args):
    (update,) = updates(*args).values()
    return update


def norm(a, b, scale=1):
    return pytest.approx(scale * np.linalg.norm(b.astype(float) @ a.astype(float)), rel=1e-9)


def test_any_shape_and_rank_gives_the_norm_on_every_instruction_set_and_thread_count():
    sizes = np.random.default_rng(0).integers(1, [300, 300, 70], (24, 3)).tolist()
    pairs = {
        f"layers.{i}.fc": factors(*size, seed=i)
        for i, size in enumerate([*sizes, [9, 70000, 17], [70000, 9, 17]])
    }
    path = write_safetensors("lora.safetensors", peft_tensors(pairs, prefix=""))
    measured = updates(path)
    assert {name: row["l2"] for name, row in measured.items()} == {
        name: norm(*pair) for name, pair in pairs.items()
    }
    assert measured == updates(path, "--threads", 1, env={"ASSAY_ISA": "baseline"})


@pytest.mark.parametrize("alpha", [None, "high"])
def test_an_alpha_that_is_no_number_leaves_the_scale_unknown(alpha):
    assert {row["scale"] for row in updates(write_peft(lora_alpha=alpha)).values()} == {None}


def test_an_update_that_nearly_cancels_keeps_its_digits():
    a, b = factors(200, 300, 8)
    a, b = np.vstack([a * np.float32(1.0001), a]), np.hstack([b, -b])
    expected = np.linalg.norm(b.astype(float) @ a.astype(float))
    write_peft(tensors=peft_tensors({Q_PROJ: (a, b)}), r=16, lora_alpha=16)
    assert only_update("lora")["l2"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({}, 2),
        ({"use_rslora": True}, 4),
        ({"alpha_pattern": {"proj": 1, "0.self_attn.q_proj": 12, "q_proj": 2}}, 3),
        ({"alpha_pattern": {"^model.*[q]_proj": 20, "q_proj": 2}}, 5),
    ],
)
def test_pefts_scale_follows_alpha_its_patterns_and_rslora(settings, scale):
    update = updates(write_peft(**settings))[Q_PROJ]
    assert (update["rank"], update["scale"], update["l2"]) == (
        4,
        scale,
        norm(*llama_factors()[Q_PROJ], scale),
    )


def test_kohya_takes_each_modules_alpha_and_flattens_kernels():
    a, b = factors(8, 27, 4)
    pair = {"lora_unet_conv": (a.reshape(4, 3, 3, 3), b.reshape(8, 4, 1, 1))}
    tensors = named(pair, "{}.lora_down.weight", "{}.lora_up.weight")
    for alpha, scale in (1, 0.25), (0, 1):
        write_safetensors("style.safetensors", tensors | {"lora_unet_conv.alpha": np.float16(alpha)})
        assert only_update("style.safetensors")["l2"] == norm(a, b, scale)


def test_diffusers_takes_its_settings_from_the_files_metadata():
    a, b = factors(8, 16, 4)
    settings = {"lora_adapter_metadata": json.dumps({"transformer.r": 4, "transformer.lora_alpha": 12})}
    write_safetensors("flux.safetensors", peft_tensors({"blocks.0.to_q": (a, b)}, "transformer."), settings)
    assert only_update("flux.safetensors")["l2"] == norm(a, b, 3)


def test_gguf_has_one_alpha_a_turned_embedding_and_stacked_experts():
    (a, b), stack = factors(32, 96, 4), [factors(12, 32, 2, seed) for seed in range(3)]
    stacked = tuple(map(np.stack, zip(*stack)))
    pairs = {"blk.0.attn_q": (a, b), "token_embd": (a.T.copy(), b), "blk.0.ffn_up_exps": stacked}
    measured = updates(write_gguf_lora(gguf_lora_tensors(pairs), {"adapter.lora.alpha": 8.0}))
    assert measured["blk.0.attn_q"]["l2"] == norm(a, b, 2)
    assert measured["token_embd"]["l2"] == norm(a, b, 2)
    assert measured["blk.0.ffn_up_exps"]["l2"] == norm(*stacked, 4)


def test_mlx_turns_both_factors_and_states_its_scale():
    a, b = factors(24, 32, 4)
    write("mlx/adapter_config.json", {"lora_parameters": {"rank": 4, "alpha": 16, "scale": 10.0}})
    write_safetensors(
        "mlx/adapters.safetensors", named({Q_PROJ: (a.T.copy(), b.T.copy())}, "{}.lora_a", "{}.lora_b")
    )
    assert only_update("mlx")["l2"] == norm(a, b, 10)


@pytest.mark.parametrize(("experts", "rank"), [(5, 4), (40, 128)])
def test_pefts_fused_experts_are_taken_apart(experts, rank):
    a, b = factors(24, 32, experts * rank)
    tensors = peft_tensors({"model.layers.0.mlp.experts": (a, b)})
    write_peft(tensors=tensors, r=rank, lora_alpha=rank, target_parameters=["mlp.experts.down_proj"])
    update = updates("lora")["model.layers.0.mlp.experts.down_proj"]
    assert (update["rank"], update["experts"]) == (rank, experts)
    assert update["l2"] == norm(a.reshape(experts, rank, 32), b.reshape(24, rank, experts).transpose(2, 0, 1))


def test_against_a_base_the_answer_is_where_it_changed_most():
    pairs, module = llama_factors(), "model.layers.2.self_attn.v_proj"
    pairs[module][1][:] *= 10
    args = write_peft(tensors=peft_tensors(pairs)), "--against", write_llama()
    update = updates(*args)[module]
    assert update["relative"] == pytest.approx(
        update["l2"] / np.linalg.norm(llama_tensors()[module + ".weight"])
    )
    answer = text("stats", *args).splitlines()[-4:]
    assert answer[0] == "It trained: 6 of 6 updates moved from zero."
    assert [line[15:].split()[0] for line in answer[1:]] == [module, "self_attn.v_proj", "model.layers.2"]
    assert (update["layer"], update["role"]) == (2, "self_attn.v_proj")
    assert "no LoRA" in failure("stats", "llama", "--against", "llama")


@pytest.mark.parametrize(
    ("factor", "settings", "answer"),
    [(0, {}, "did not train"), (np.nan, {}, "diverged"), (1, {"init_lora_weights": "pissa"}, "don't show")],
)
def test_the_answer_claims_training_only_where_the_sizes_show_it(factor, settings, answer):
    pairs = {module: (a, b * factor) for module, (a, b) in llama_factors().items()}
    assert answer in text("stats", write_peft(tensors=peft_tensors(pairs), **settings))


def test_what_cannot_be_measured_has_a_reason_and_no_number():
    tensors = peft_tensors({"half": factors(4, 4, 2), "huge": (("F32", (4096, 2)), ("F32", (2, 4096)))})
    del tensors[f"{PREFIX}half.lora_B.weight"]
    measured = updates(write_peft(tensors=tensors))
    assert [(row["l2"], row["unmeasured"].split()[-1]) for row in measured.values()] == [
        (None, "missing"),
        (None, "2,048"),
    ]


def test_without_its_config_the_scale_is_unknown():
    Path(write_peft(), "adapter_config.json").unlink()
    assert [row["scale"] for row in updates("lora", "--match", "*.0.*").values()] == [None, None]
    assert "scale is unknown" in text("stats", "lora")
