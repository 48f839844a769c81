"""Recognizing and counting packed weights, and describing their settings."""

import json
from functools import partial

import numpy as np
import pytest
from support import packers
from support.command import result, rows, text
from support.hub import StandInHub
from support.models import llama_tensors
from support.packers import compressed, method, named, packed_llama_tensors, write_packed_llama
from support.writers import write, write_folder, write_safetensors

PARAMETERS = sum(values.size for values in llama_tensors().values())


@pytest.mark.parametrize(
    "packer", [packers.gptq, packers.awq, packers.integers, packers.fp8, packers.nvfp4, packers.bnb]
)
def test_the_header_counts_a_packed_model_even_across_shards_and_with_no_config(packer):
    folder = write_packed_llama({}, packed_llama_tensors(packer), shards=7)
    assert result("info", folder)["parameters"] == PARAMETERS
    assert rows("stats", folder).keys() == llama_tensors().keys()


def test_each_module_of_a_mixed_model_has_its_own_type():
    exceptions = {"q_proj": partial(packers.gptq, bits=8), "k_proj": packers.fp8, "v_proj": None}
    types = rows(
        "info", write_packed_llama({}, packed_llama_tensors(packers.gptq, exceptions)), table="types"
    )
    counts = {name: row["count"] for name, row in types.items()}
    assert counts == {"GPTQ 4-bit": 12, "GPTQ 8-bit": 3, "FP8 blocks": 3, "F32": 12}


def test_scales_of_activations_and_the_cache_are_no_parameters():
    tensors = packed_llama_tensors(packers.nvfp4)
    for name in "self_attn.k_proj.input_scale", "self_attn.k_proj.k_scale", "self_attn.v_scale":
        tensors[f"model.layers.0.{name}"] = np.float32(1)
    assert result("info", write_packed_llama({}, tensors))["parameters"] == PARAMETERS


def test_the_same_names_are_parameters_in_a_plain_model():
    tensors = {"attn.k_scale": ("F32", (8,)), "norm.scale": ("F32", (4,)), "norm.weight": ("F32", (2, 2))}
    path = write_safetensors("m.safetensors", tensors | {"ids": ("I32", (3,))})
    assert result("info", path)["parameters"] == 19


def test_comfy_marker_and_input_scale_are_no_parameters():
    module = {".weight": ("F8_E4M3", (8, 4)), ".scale_weight": np.float32(1), ".scale_input": np.float32(1)}
    path = write_safetensors("m.safetensors", named("fc", module) | {"scaled_fp8": ("F8_E4M3", (2,))})
    assert result("info", path)["parameters"] == 32


SHAPE = np.array([256, 128])


@pytest.mark.parametrize(
    ("config", "tensors"),
    [
        (
            method("exl2"),
            {".q_weight": ("I32", (20, 256)), ".q_invperm": ("I32", (128,)), ".q_scale": ("I32", (4, 32))},
        ),
        (
            method("exl3"),
            {".trellis": ("I16", (8, 16, 48)), ".suh": ("F16", (128,)), ".svh": ("F16", (256,))},
        ),
        (method("hqq"), {".W_q": ("U8", (256, 64)), ".scale": ("F16", (512, 1)), ".shape": SHAPE}),
        (method("torchao"), {"._weight_qdata": ("F8_E4M3", (256, 128)), "._weight_scale": ("F32", (256, 1))}),
        (method("quark"), {".weight": ("U8", (256, 64)), ".weight_scale": ("U8", (256, 4))}),
        (method("quark"), {".weight": ("U8", (256, 96)), ".weight_scale": ("U8", (256, 4))}),
        (method("quark"), {".weight": ("I32", (128, 32)), ".weight_scale": ("F16", (2, 256))}),
        (
            method("awq"),
            {".qweight": ("I32", (256, 16)), ".scales": ("F16", (256, 8)), ".qzeros": ("I32", (256, 1))},
        ),
        (
            method("awq"),
            {".qweight": ("I16", (64, 128)), ".scales": ("F16", (8, 256)), ".qzeros": ("F16", (8, 256))},
        ),
        (method("gptq", bits=4, is_marlin_format=True), {".B": ("I32", (8, 512)), ".s": ("F16", (1, 256))}),
        (
            method("compressed-tensors"),
            {".compressed": ("F16", (256, 64)), ".bitmask": ("U8", (256, 16)), ".shape": SHAPE},
        ),
    ],
)
def test_packings_without_a_decoder_are_counted(config, tensors):
    folder = write_folder("model", config, named("layer", tensors))
    assert result("info", folder)["parameters"] == 256 * 128
    assert rows("stats", folder)["layer.weight"].get("l2") is None


def test_torchao_nibbles_are_told_by_the_metadata():
    metadata = {"fc.weight": json.dumps({"_type": "Int4Tensor"})}
    path = write_safetensors("m.safetensors", {"fc._weight_qdata": ("I8", (8, 16))}, metadata)
    assert result("info", path)["parameters"] == 8 * 32


def test_an_unknown_method_has_no_count_and_says_why():
    folder = write_folder(
        "model", method("aqlm"), {"fc.codes": ("I16", (8, 2, 1)), "fc.codebooks": ("F16", (4, 8))}
    )
    assert result("info", folder)["parameters"] is None
    assert '"aqlm" is not known' in text("info", folder)


def test_a_server_is_asked_for_one_shape_of_each_kind():
    tensors = {}
    for layer in range(30):
        tensors |= named(f"layers.{layer}.mlp.0", packers.bnb(2048, 512)[0])
        tensors |= named(f"layers.{layer}.mlp.2", packers.bnb(512, 2048)[0])
    with StandInHub() as hub:
        hub.add("org/model", write_folder("model", {}, tensors))
        assert result("info", "hf://org/model", env=hub.env)["parameters"] == 60 * 2048 * 512
        assert len(hub.seen("^storage")) < 8


def described(config, **documents):
    return result("info", write_folder("model", config, {"w": ("F32", (1,))}, **documents))["quantization"]


def assert_has(found, **expected):
    assert {key: found[key] for key in expected} == expected


def test_groups_that_differ_are_listed():
    config = compressed(ignore=["lm_head", "re:.*gate$"])
    settings = config["quantization_config"] | {"version": "0.14"}
    settings["config_groups"]["other"] = {"weights": {"num_bits": 8}, "input_activations": {"num_bits": 8}}
    assert_has(
        described({"text_config": {"quantization_config": settings}}),
        where="text_config.quantization_config",
        method="compressed-tensors",
        format="pack-quantized",
        bits="4, 8",
        group_size="16",
        activation_bits="8",
        status="compressed",
        version="0.14",
        exclusions=["lm_head", "re:.*gate$"],
    )


def test_mlx_settings_are_described():
    settings = {"bits": 4, "group_size": 64, "mode": "affine", "lm_head": {"bits": 6, "group_size": 64}}
    assert_has(
        described({"quantization": settings}), method="mlx", format="affine", bits="4, 6", group_size="64"
    )


def test_side_files_are_described():
    settings = {"quant_algo": "NVFP4", "group_size": 16, "exclude_modules": ["lm_head"]}
    found = described({}, hf_quant_config={"producer": {"version": "0.35.0"}, "quantization": settings})
    assert_has(found, method="modelopt", format="NVFP4", bits="4", version="0.35.0", exclusions=["lm_head"])


@pytest.mark.parametrize(
    ("documents", "name"),
    [
        ({"quantize_config": {"bits": 3, "group_size": 32}}, "gptq"),
        ({"quant_config": {"w_bit": 3, "q_group_size": 32}}, "awq"),
    ],
)
def test_the_side_files_of_older_tools_are_described(documents, name):
    assert_has(described({}, **documents), method=name, bits="3", group_size="32")


def test_a_recipe_is_described():
    write(
        "model/recipe.yaml",
        "stage:\n  modifiers:\n    QuantizationModifier:\n      ignore: [lm_head]\n      scheme: NVFP4\n",
    )
    assert_has(described({}), where="recipe.yaml", format="NVFP4", exclusions=["lm_head"])


def test_comfy_metadata_is_described():
    layers = {"a": {"format": "nvfp4"}, "b": {"format": "float8_e4m3fn"}, "c": {"format": "nvfp4"}}
    path = write_safetensors(
        "m.safetensors", {"w": ("F32", (1,))}, {"_quantization_metadata": json.dumps({"layers": layers})}
    )
    assert_has(result("info", path)["quantization"], method="comfy", format="nvfp4, float8_e4m3fn", layers=3)


def test_the_parts_of_a_packed_weight_have_its_role_and_can_be_dumped():
    tensors = packed_llama_tensors(packers.gptq)
    folder = write_packed_llama(method("gptq", bits=4, group_size=16), tensors)
    parts = rows("tensors", folder, "--roles", "--match", "model.layers.0.mlp.up_proj.*")
    assert len(parts) > 2 and {part["role"] for part in parts.values()} == {"ffn_up"}
    name = "model.layers.0.mlp.up_proj.qweight"
    assert (
        np.ravel(result("dump", folder, name, "--slice", ":2,:2")["values"]).tolist()
        == tensors[name][:2, :2].ravel().tolist()
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"quant_algo": "FP8"}, "modelopt"),
        ({"load_in_4bit": True}, "bitsandbytes"),
        ({"config_groups": {}}, "compressed-tensors"),
        ({"bits": 4, "desc_act": False}, "gptq"),
        ({"bits": 4, "group_size": 64}, "mlx"),
    ],
)
def test_a_config_that_names_no_method_is_known_by_its_keys(settings, expected):
    write_folder("m", {"quantization_config": settings}, llama_tensors())
    assert result("info", "m")["quantization"]["method"] == expected
