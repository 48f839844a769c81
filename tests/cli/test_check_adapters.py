"""A LoRA against its own settings, and against a base."""

import random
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
from support.command import result
from support.findings import alarms, found, rules, tried_fix
from support.models import llama_config, llama_tensors, write_llama, write_llama_gguf
from support.writers import write, write_folder, write_safetensors


def renamed(tensors, old, new):
    return {name.replace(old, new, 1): values for name, values in tensors.items()}


def test_a_sound_lora_on_its_base_draws_no_finding():
    said = result("check", write_peft(), "--against", write_llama(), "--strict")
    assert (said["findings"], said["coverage"]["checked"]) == ([], 12)
    assert not rules(write_gguf_lora(), "--against", write_llama_gguf())
    assert rules("lora.gguf") == {"companion"}


def test_a_lone_or_misshapen_factor_is_an_error():
    tensors = peft_tensors()
    b_name = f"{PREFIX}{Q_PROJ}.lora_B.weight"
    assert alarms(write_peft(tensors=tensors | {b_name: ("F32", (32, 5))})) == {"lora-factors"}
    del tensors[b_name]
    assert found("lora-half", write_peft(tensors=tensors))["tensors"] == [b_name.replace("_B", "_A")]


def test_a_rank_or_alpha_of_a_type_that_peft_refuses_is_an_error():
    assert tried_fix(found("setting-type", write_peft(r=4.0))) == ("r", 4)
    assert tried_fix(found("setting-type", write_peft(lora_alpha="8"))) == ("lora_alpha", 8)
    assert not alarms(write_peft(lora_alpha=8.0))
    assert not alarms(write_peft(r=4.0, rank_pattern={".*_proj": 4}))
    assert not alarms(write_llama(config=llama_config(r=0.5)))


@pytest.mark.parametrize(
    ("key", "written"), [("r", "null"), ("lora_alpha", "null"), ("lora_alpha", '"high"')]
)
def test_a_rank_or_alpha_that_is_no_number_is_an_error(key, written):
    assert key in found("setting-type", write_peft(), "--set", f"{key}={written}")["message"]


def test_a_wrong_rank_is_fixed_in_the_setting_that_states_it():
    assert tried_fix(found("lora-rank", write_peft(r=16))) == ("r", 4)
    write_peft(rank_pattern={"self_attn.v_proj": 2})
    assert tried_fix(found("lora-rank", "lora")) == ("rank_pattern.self_attn.v_proj", 4)


def test_ranks_may_vary_by_pattern_and_then_no_one_rank_is_offered():
    tensors = peft_tensors(llama_factors() | {Q_PROJ: factors(32, 32, 2)})
    assert not rules(write_peft(tensors=tensors, rank_pattern={r"layers\.[0].*q_proj": 2, "q_proj": 4}))
    assert found("lora-rank", write_peft(tensors=tensors))["fixes"] == []


@pytest.mark.parametrize(("old", "new"), [(PREFIX, ""), (PREFIX, PREFIX + "_orig_mod.")])
def test_names_that_peft_would_drop_are_one_error(old, new):
    write_peft(tensors=renamed(peft_tensors(), old, new))
    assert alarms("lora", "--against", write_llama()) == {"lora-names"}


def test_modules_that_the_config_does_not_target_are_an_error():
    finding = found("lora-untargeted", write_peft(target_modules=["q_proj", "o_proj"]))
    assert tried_fix(finding) == ("target_modules", ["q_proj", "o_proj", "v_proj"])
    assert len(found("lora-untargeted", write_peft(layers_to_transform=[0, 2]))["tensors"]) == 4
    assert alarms(write_peft(target_modules=".*q_proj")) == {"lora-untargeted"}
    assert not rules(write_peft(target_modules=r".*\.[qv]_proj"))
    assert not rules(write_peft(target_modules="all-linear"))


def test_use_dora_has_to_agree_with_the_magnitudes():
    assert tried_fix(found("dora-flag", write_peft(use_dora=True))) == ("use_dora", False)
    magnitudes = {
        f"{PREFIX}{m}.lora_magnitude_vector": b[:, 0].copy() for m, (_, b) in llama_factors().items()
    }
    assert tried_fix(found("dora-flag", write_peft(tensors=peft_tensors() | magnitudes))) == (
        "use_dora",
        True,
    )


def test_an_adapter_needs_the_settings_that_its_loader_asks_for():
    Path(write_peft(), "adapter_config.json").unlink()
    assert alarms("lora") == {"adapter-settings"}
    finding = found("adapter-settings", write_gguf_lora(keys={"general.type": "model"}))
    assert tried_fix(finding) == ("general.type", "adapter")


def test_a_gguf_lora_may_carry_norms_and_nothing_else():
    ones = np.ones(32, np.float32)
    assert not alarms(write_gguf_lora(gguf_lora_tensors() | {"blk.0.attn_norm.weight": ones}))
    assert alarms(write_gguf_lora(gguf_lora_tensors() | {"output.weight": ones})) == {"adapter-stray"}


def test_other_kinds_of_adapter_are_not_called_sound():
    write_peft(tensors={f"{PREFIX}{Q_PROJ}.ia3_l": ("F32", (32, 1))}, peft_type="IA3")
    said = result("check", "lora")
    assert (said["verdict"], said["findings"]) == ("unverified", [])


def test_another_base_is_told_with_both_shapes():
    said = found("wrong-base", write_peft(), "--against", write_llama(config=llama_config(hidden_size=64)))[
        "said"
    ]
    assert "[32, 32]" in said
    assert "[64, 64]" in said
    other = write_gguf_lora(keys={"general.architecture": "qwen2"})
    assert alarms(other, "--against", write_llama_gguf()) == {"wrong-base"}


def test_a_resized_vocabulary_is_told_apart_from_another_base():
    def carrying(rows):
        whole = {f"{PREFIX}lm_head.weight": ("F32", (rows, 32)), f"{PREFIX}score.weight": ("F32", (3, 32))}
        return write_peft(tensors=peft_tensors() | whole)

    assert rules(carrying(96), "--against", write_llama()) == {"adapter-carries"}
    assert alarms(carrying(98), "--against", "llama") == {"vocabulary-resized"}


@pytest.mark.parametrize("prefix", ["", "model.model.", "model.language_model."])
def test_a_prefix_that_matches_nothing_is_given_with_the_one_that_does(prefix):
    write_peft(tensors=renamed(peft_tensors(), PREFIX + "model.", PREFIX + prefix))
    said = found("lora-prefix", "lora", "--against", write_llama())["said"]
    assert "6 of 6" in said
    assert "in the place of" in said


def test_prefixes_that_the_loader_bridges_are_sound():
    write_folder("backbone", {}, renamed(llama_tensors(), "model.", ""))
    assert not rules(write_peft(), "--against", "backbone")
    write_peft(tensors=renamed(peft_tensors(), PREFIX + "model.", PREFIX), task_type="FEATURE_EXTRACTION")
    assert not rules("lora", "--against", write_llama())

    tower = {"vision_tower.encoder.layers.0.self_attn.q_proj.weight": ("F32", (8, 8))}
    older = tower | {f"language_model.{name}": values for name, values in llama_tensors().items()}
    write_folder("llava", {"vision_config": {"hidden_size": 8}}, older)
    write_peft(tensors=renamed(peft_tensors(), "model.layers", "model.language_model.layers"))
    assert not rules("lora", "--against", "llava")
    assert found("lora-prefix", write_peft(), "--against", "llava")["severity"] == "warning"


def test_updates_for_layers_that_the_base_lacks_are_reported():
    write_peft(tensors=peft_tensors(llama_factors(llama_config(num_hidden_layers=4))))
    assert "2 of 8" in found("lora-unmatched", "lora", "--against", write_llama())["said"]
    write_gguf_lora(
        gguf_lora_tensors({"blk.0.attn_q": factors(32, 32, 4), "blk.3.attn_q": factors(32, 32, 4)})
    )
    assert found("lora-unmatched", "lora.gguf", "--against", write_llama_gguf())["severity"] == "error"


@pytest.mark.parametrize(
    ("a_name", "b_name"),
    [
        (
            "lora_unet_down_blocks_1_attn2_to_k.lora_down.weight",
            "lora_unet_down_blocks_1_attn2_to_k.lora_up.weight",
        ),
        (
            "lora_unet_input_blocks_4_attn2_to_k.lora_down.weight",
            "lora_unet_input_blocks_4_attn2_to_k.lora_up.weight",
        ),
        (
            "down_blocks.1.attn2.processor.to_k_lora.down.weight",
            "down_blocks.1.attn2.processor.to_k_lora.up.weight",
        ),
        ("unet.down_blocks.1.attn2.to_k.lora_A.weight", "unet.down_blocks.1.attn2.to_k.lora_B.weight"),
    ],
)
def test_a_diffusion_lora_is_fitted_to_a_pipeline_under_any_tools_names(a_name, b_name):
    write("xl/model_index.json", {"unet": ["diffusers", "UNet"]})
    write_folder("xl/unet", {}, {"down_blocks.1.attn2.to_k.weight": ("F16", (640, 2048))})
    for text_width, expected in (2048, set()), (768, {"wrong-base"}):
        write_safetensors("style.safetensors", named({"": factors(640, text_width, 4)}, a_name, b_name))
        assert rules("style.safetensors", "--against", "xl") == expected


def test_unknown_module_names_are_an_error_only_if_no_weight_has_their_shape():
    for outputs, severity in (32, "note"), (80, "error"):
        pair = {"model.layers.0.attention.query": factors(outputs, 32, 4)}
        write_peft(tensors=peft_tensors(pair), target_modules=["query"])
        assert found("lora-unmatched", "lora", "--against", write_llama())["severity"] == severity


@pytest.mark.parametrize("seed", range(4))
def test_any_shapes_and_settings_get_an_answer(seed):
    chance, base = random.Random(seed), write_llama()
    values = [
        None,
        True,
        -1,
        0,
        3,
        2**63,
        0.5,
        "",
        "(",
        ".*",
        [],
        [None, 1, "experts.x", "."],
        {"(": "x", "": 0},
    ]
    keys = "r lora_alpha rank_pattern alpha_pattern target_modules target_parameters layers_to_transform"
    endings = ["lora_A.weight", "lora_B.weight", "lora_a", "lora_b", "lora_down.weight", "alpha", "weight"]
    for _ in range(8):
        tensors = {
            f"{PREFIX}{module}.{ending}": (
                "F32",
                chance.choices([0, 1, 4, 4, 4, 32, 32], k=chance.choice([0, 1, 2, 2, 2, 3])),
            )
            for module in [Q_PROJ, "", "0", "lm_head", "model.layers.0.mlp.experts"]
            for ending in chance.sample(endings, 5)
        }
        write_peft(tensors=tensors, **{key: chance.choice(values) for key in keys.split()})
        assert result("check", "lora", "--against", base, "--deep", status=(0, 1))["coverage"]["total"] == 25
        assert result("stats", "lora", "--against", base)["updates"]
