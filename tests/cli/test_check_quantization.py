"""Packed weights against their own settings."""

import json
from functools import partial

import numpy as np
import pytest
from support import packers
from support.command import findings, text
from support.models import llama_tensors
from support.packers import compressed, method, named, packed_llama_tensors, write_packed_llama
from support.writers import write_folder, write_safetensors

GPTQ = partial(method, "gptq", bits=4, group_size=16)
AWQ = partial(method, "awq", bits=4, group_size=16, version="gemm")
FP8 = partial(method, "fp8", weight_block_size=[16, 16])
MODELOPT = partial(method, "modelopt", quant_algo="NVFP4", group_size=16, exclude_modules=["lm_head"])
BNB = partial(method, "bitsandbytes", load_in_4bit=True)
UP = "model.layers.1.mlp.up_proj"
WEIGHTS = "quantization_config.config_groups.group_0.weights"

SOUND = {
    "gptq": (GPTQ(), packers.gptq),
    "awq": (AWQ(), packers.awq),
    "compressed-tensors": (compressed(), packers.integers),
    "fp8": (FP8(), packers.fp8),
    "modelopt": (MODELOPT(), packers.nvfp4),
    "bitsandbytes": (BNB(), packers.bnb),
    "mlx": ({"quantization": {"bits": 4, "group_size": 32}}, packers.mlx),
}


def alarms(source, *options):
    return [f for f in findings(source, *options) if f["severity"] != "note"]


def model(settings, packer, exceptions=None, drop=None, add=None, **options):
    tensors = packed_llama_tensors(packer, exceptions) | (add or {})
    kept = {name: tensor for name, tensor in tensors.items() if not (drop and name.endswith(drop))}
    return write_packed_llama(settings, kept, **options)


def the_finding(source, rule, *options):
    """The only alarm. Each fix that it offers must silence the check."""
    (finding,) = alarms(source, *options)
    assert finding["rule"] == rule
    for fix in finding["fixes"]:
        assert alarms(source, *options, "--set", f"{fix['key']}={json.dumps(fix['value'])}") == []
    return finding


def fixes(finding):
    return {fix["key"]: fix["value"] for fix in finding["fixes"]}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_model_raises_no_alarm_whole_or_in_part(name):
    folder = model(*SOUND[name], shards=5)
    assert alarms(folder) == alarms(folder, "--deep") == []
    for shard in folder.glob("*.safetensors"):
        assert alarms(shard, "--single") == []


@pytest.mark.parametrize("name", SOUND)
def test_shapes_are_checked_through_the_packing(name):
    (finding,) = alarms(model(*SOUND[name]), "--set", "intermediate_size=128")
    assert fixes(finding) == {"intermediate_size": 64}


@pytest.mark.parametrize(
    ("settings", "packer", "key", "value"),
    [
        (GPTQ(bits=8), packers.gptq, "quantization_config.bits", 4),
        (GPTQ(bits=4), partial(packers.gptq, bits=3, order="natural"), "quantization_config.bits", 3),
        (GPTQ(group_size=128), packers.gptq, "quantization_config.group_size", 16),
        (GPTQ(), partial(packers.gptq, group=64), "quantization_config.group_size", -1),
        (AWQ(group_size=32), packers.awq, "quantization_config.group_size", 16),
        (AWQ(version="GEMV"), packers.awq, "quantization_config.version", "gemm"),
        (FP8(weight_block_size=[128, 128]), packers.fp8, "quantization_config.weight_block_size", [16, 16]),
        (method("fp8"), packers.fp8, "quantization_config.weight_block_size", [16, 16]),
        (MODELOPT(group_size=8), packers.nvfp4, "quantization_config.group_size", 16),
        (compressed(num_bits=8), packers.integers, f"{WEIGHTS}.num_bits", 4),
        (compressed(group_size=32), packers.integers, f"{WEIGHTS}.group_size", 16),
        (
            compressed(strategy="tensor"),
            partial(packers.integers, group=64),
            f"{WEIGHTS}.strategy",
            "channel",
        ),
        (compressed(), partial(packers.integers, symmetric=False), f"{WEIGHTS}.symmetric", False),
        (compressed(form="int-quantized"), packers.integers, "quantization_config.format", "pack-quantized"),
        ({"text_config": GPTQ(bits=2)}, packers.gptq, "text_config.quantization_config.bits", 4),
        (
            {"quantization": {"bits": 4, "group_size": 32}},
            partial(packers.mlx, bits=8),
            "quantization.bits",
            8,
        ),
        ({"quantization": {"bits": 4, "group_size": 64}}, packers.mlx, "quantization.group_size", 32),
    ],
)
def test_a_wrong_setting_is_one_finding_with_its_fix(settings, packer, key, value):
    assert fixes(the_finding(model(settings, packer), "quant-setting")) == {key: value}


def test_bitsandbytes_flags_are_fixed_together():
    folder = model(BNB(load_in_4bit=False, load_in_8bit=True), packers.bnb)
    assert fixes(the_finding(folder, "quant-setting"))["quantization_config"]["load_in_4bit"]


def test_no_fix_is_offered_that_would_break_other_modules():
    finding = the_finding(model(GPTQ(), packers.gptq, {UP: partial(packers.gptq, bits=8)}), "quant-setting")
    assert (finding["tensors"], finding["fixes"]) == ([f"{UP}.qweight"], [])


def test_a_side_file_is_checked_and_named():
    side_file = {"quantization": {"quant_algo": "FP8", "exclude_modules": ["lm_head"]}}
    finding = the_finding(model({}, packers.nvfp4, hf_quant_config=side_file), "quant-setting")
    assert 'hf_quant_config.json, quant_algo is "FP8"' in finding["message"]


def two_groups(targets):
    settings = compressed()
    groups = settings["quantization_config"]["config_groups"]
    groups["wide"] = compressed(targets, num_bits=8)["quantization_config"]["config_groups"]["group_0"]
    return settings


@pytest.mark.parametrize(
    ("settings", "packer", "other"),
    [
        (GPTQ(dynamic={r"+:.*\.1\.mlp\.up": {"bits": 8}}), packers.gptq, partial(packers.gptq, bits=8)),
        (GPTQ(dynamic={r"-:.*\.1\.mlp\.up": {}}), packers.gptq, None),
        (method("auto-round", bits=4, extra_config={UP: {"bits": 16}}), packers.gptq, None),
        (AWQ(modules_to_not_convert=["1.mlp.up_proj"]), packers.awq, None),
        (FP8(modules_to_not_convert=["gate", UP]), packers.fp8, None),
        (BNB(llm_int8_skip_modules=[UP]), packers.bnb, None),
        (MODELOPT(exclude_modules=["*.1.mlp.up*"]), packers.nvfp4, None),
        (
            MODELOPT(
                quant_algo="MIXED_PRECISION",
                quantized_layers={"model": {"quant_algo": "NVFP4"}, UP: {"quant_algo": "FP8"}},
            ),
            packers.nvfp4,
            partial(packers.fp8, scale=".weight_scale"),
        ),
        (compressed(ignore=["lm_head", r"re:.*1\.mlp\.up"]), packers.integers, None),
        (compressed(ignore=["lm_head", "model.language_model.layers.1.mlp.up_proj"]), packers.integers, None),
        (two_groups([UP]), packers.integers, partial(packers.integers, bits=8)),
        (two_groups([r"re:.*1\.mlp\.up"]), packers.integers, partial(packers.integers, bits=8)),
        (SOUND["mlx"][0], packers.mlx, None),
        (
            {"quantization": {"bits": 4, "group_size": 32, UP: {"bits": 8}}},
            packers.mlx,
            partial(packers.mlx, bits=8),
        ),
    ],
)
def test_a_module_that_differs_as_the_config_says_raises_no_alarm(settings, packer, other):
    assert alarms(model(settings, packer, {UP: other})) == []


def test_the_settings_of_one_module_get_a_fix_of_their_own():
    settings = {"quantization": {"bits": 4, "group_size": 32, UP: {"bits": 6}}}
    folder = model(settings, packers.mlx, {UP: partial(packers.mlx, bits=8)})
    assert fixes(the_finding(folder, "quant-setting")) == {f"quantization.{UP}": {"bits": 8}}


@pytest.mark.parametrize("name", ["awq", "compressed-tensors", "fp8", "modelopt", "bitsandbytes"])
def test_a_plain_module_must_be_excluded(name):
    finding = the_finding(model(*SOUND[name], {UP: None}), "quant-not-excluded")
    assert (finding["tensors"], [*fixes(finding).values()]) == ([f"{UP}.weight"], [["lm_head", UP]])


def test_a_kind_of_module_that_is_plain_in_every_layer_must_be_excluded():
    assert (
        len(the_finding(model(GPTQ(), packers.gptq, {"o_proj": None}), "quant-not-excluded")["tensors"]) == 3
    )
    finding = the_finding(model(compressed(ignore=[]), packers.integers), "quant-not-excluded")
    assert fixes(finding) == {"quantization_config.ignore": ["lm_head"]}


def test_towers_routers_and_further_layers_may_be_plain():
    plain = [
        "visual.blocks.0.attn.q_proj",
        "talker.model.layers.0.self_attn.q_proj",
        "model.layers.0.mlp.gate",
        "model.layers.3.mlp.up_proj",
        "mtp.0.up_proj",
    ]
    tensors = packed_llama_tensors(packers.fp8) | {f"{name}.weight": ("BF16", (32, 32)) for name in plain}
    assert alarms(write_folder("model", FP8() | {"num_hidden_layers": 3}, tensors)) == []


def test_one_expert_can_be_excluded():
    experts = [f"layers.0.mlp.experts.{number}.up_proj" for number in range(3)]
    tensors = named(experts[0], packers.integers(32, 32)[0]) | {
        f"{e}.weight": ("F16", (32, 32)) for e in experts[1:]
    }
    folder = write_folder("model", compressed(ignore=[r"re:.*experts\.1\."]), tensors)
    assert the_finding(folder, "quant-not-excluded")["tensors"] == [f"{experts[2]}.weight"]


def test_a_quantized_module_must_not_be_excluded():
    finding = the_finding(
        model(compressed(ignore=["lm_head", "re:.*mlp.gate"]), packers.integers), "quant-excluded"
    )
    assert (len(finding["tensors"]), fixes(finding)) == (3, {"quantization_config.ignore": ["lm_head"]})
    assert (
        len(the_finding(model(compressed(["re:.*self_attn"]), packers.integers), "quant-excluded")["tensors"])
        == 9
    )


@pytest.mark.parametrize("name", SOUND)
def test_packed_weights_need_a_config(name):
    finding = the_finding(model({}, SOUND[name][1]), "quant-config-missing")
    assert (len(finding["tensors"]), bool(finding["fixes"])) == (21, name in ("awq", "fp8", "bitsandbytes"))


@pytest.mark.parametrize("name", SOUND)
def test_a_config_needs_packed_weights(name):
    folder = write_packed_llama(SOUND[name][0], llama_tensors())
    assert [*fixes(the_finding(folder, "quant-config-unused")).values()] == [None]


@pytest.mark.parametrize(
    "settings",
    [
        compressed(form="dense"),
        method("compressed-tensors", kv_cache_scheme={}),
        MODELOPT(quant_algo=None),
        method("bitnet"),
    ],
)
def test_settings_that_leave_weights_plain_raise_no_alarm(settings):
    assert alarms(write_packed_llama(settings, llama_tensors())) == []


def test_a_config_alone_and_a_file_alone_raise_no_alarm():
    folder = model(GPTQ(), packers.gptq)
    assert alarms((folder / "model.safetensors").rename("alone.safetensors")) == []
    assert [f["rule"] for f in findings(folder) if f["rule"].startswith("quant")] == []


def test_another_method_cannot_load_them():
    finding = the_finding(model(AWQ(), packers.gptq), "quant-method")
    assert fixes(finding) == {"quantization_config.quant_method": "gptq"}


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("gptq", "qzeros"),
        ("gptq", "scales"),
        ("awq", "scales"),
        ("compressed-tensors", "weight_scale"),
        ("fp8", "weight_scale_inv"),
        ("modelopt", "weight_scale_2"),
        ("bitsandbytes", "weight.absmax"),
        ("mlx", "biases"),
    ],
)
@pytest.mark.parametrize(("where", "count"), [(f"{UP}.", 1), (".", 21)])
def test_a_lost_part_is_one_finding(name, part, where, count):
    finding = the_finding(model(*SOUND[name], drop=where + part), "quant-part-missing")
    assert part in finding["message"]
    assert len(finding["tensors"]) == count


@pytest.mark.parametrize(
    ("settings", "packer", "part"),
    [
        (GPTQ(desc_act=True), packers.gptq, "g_idx"),
        (compressed(actorder="group"), packers.integers, "weight_g_idx"),
        (FP8(activation_scheme="static"), packers.fp8, "input_scale"),
    ],
)
def test_a_part_that_the_settings_call_for_must_be_there(settings, packer, part):
    assert part in the_finding(model(settings, packer), "quant-part-missing")["message"]


def test_lost_zeros_are_not_hidden_by_a_fix():
    assert the_finding(model(compressed(symmetric=False), packers.integers), "quant-setting")["fixes"] == []


def test_fp8_needs_scales_only_where_other_layers_or_a_marker_imply_them():
    cast = {f"blocks.{i}.qkv.weight": np.ones((8, 8), packers.ml_dtypes.float8_e4m3fn) for i in range(3)}
    assert alarms(write_safetensors("cast.safetensors", cast)) == []
    some = write_safetensors("some.safetensors", cast | {"blocks.0.qkv.scale_weight": np.float32(1)})
    assert len(the_finding(some, "quant-part-missing")["tensors"]) == 2
    marked = write_safetensors("marked.safetensors", cast | {"scaled_fp8": ("F8_E4M3", (0,))})
    assert len(the_finding(marked, "quant-part-missing")["tensors"]) == 3


def test_scales_beside_a_plain_weight_are_strays():
    stray = {f"{UP}.weight_scale_inv": ("F32", (4, 2))}
    folder = model(FP8(modules_to_not_convert=[UP]), packers.fp8, {UP: None}, add=stray)
    assert the_finding(folder, "quant-stray")["tensors"] == [*stray]


def test_parts_must_fit_each_other():
    folder = model(GPTQ(), partial(packers.gptq, order="natural"), add={f"{UP}.qzeros": ("I32", (3, 8))})
    assert "call for [2, 8]" in the_finding(folder, "packing-misfit")["message"]


def test_padded_shapes_fit_their_architecture():
    def exl3(outputs, inputs):
        return {".trellis": ("I16", (-(-inputs // 128) * 8, -(-outputs // 128) * 8, 64))}, None

    assert alarms(model(method("exl3"), exl3)) == []


def test_an_unknown_method_is_said_to_be_unchecked():
    folder = model(
        method("aqlm"), lambda outputs, inputs: ({".codes": ("I16", (outputs, inputs // 8, 1))}, None)
    )
    assert alarms(folder) == []
    assert "quantization was not checked" in text("check", folder)


def test_endless_patterns_are_given_up():
    ignore = ["re:(.*)*(.*)*(.*)*[!?]", "re:(", *(f"re:.*x{i}" for i in range(10000))]
    tensors = {}
    for number in range(1000):
        tensors |= named(
            f"layers.{number}.fc", {".weight": ("F8_E4M3", (16, 16)), ".weight_scale_inv": ("F32", (1, 1))}
        )
    assert "too many patterns" in text("check", write_folder("model", FP8(ignore=ignore), tensors))


@pytest.mark.parametrize(("zero", "stated", "stored"), [(8, "gptq", "gptq_v2"), (7, "gptq_v2", "gptq")])
def test_symmetric_zeros_expose_a_wrong_format(zero, stated, stored):
    folder = model(GPTQ(sym=True, checkpoint_format=stated), partial(packers.gptq, zero=zero))
    assert alarms(folder) == []
    assert fixes(the_finding(folder, "zero-convention", "--deep")) == {
        "quantization_config.checkpoint_format": stored
    }


@pytest.mark.parametrize(("zero", "rules"), [(7, []), (15, ["zero-wraps"])])
def test_zeros_that_wrap_are_noted(zero, rules):
    found = findings(model(GPTQ(), partial(packers.gptq, zero=zero)), "--deep")
    assert [f["rule"] for f in found if f["rule"].startswith("zero-")] == rules


def test_reordered_inputs_need_desc_act():
    folder = model(GPTQ(desc_act=False), partial(packers.gptq, order="shuffled"))
    assert fixes(the_finding(folder, "group-order", "--deep")) == {"quantization_config.desc_act": True}


def test_a_group_must_have_scales():
    folder = model(
        GPTQ(), partial(packers.gptq, order="natural"), add={f"{UP}.g_idx": np.full(32, 9, np.int32)}
    )
    assert the_finding(folder, "group-index", "--deep")["tensors"] == [f"{UP}.g_idx"]
