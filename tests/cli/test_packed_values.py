"""Decoding packed weights. tests/conformance/make_packed_vectors.py writes the vectors."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import packers
from support.command import ROOT, failure, result, rows, run
from support.hub import StandInHub
from support.packed import assert_decodes, assert_is_sound_alone, dumped
from support.packers import compressed, method, named
from support.writers import write, write_folder, write_gguf, write_safetensors

VECTORS = np.load(ROOT / "tests/data/packings.npz")
QUANTIZERS = [key.removesuffix("/about") for key in VECTORS if key.endswith("/about")]


@pytest.fixture(autouse=True)
def seeded():
    packers.reseed(0)


def write_vector(quantizer):
    about = json.loads(VECTORS[f"{quantizer}/about"].tobytes())
    write("model/config.json", about["config"])
    write("model/model.safetensors", VECTORS[f"{quantizer}/stored"].tobytes())
    return about["name"], VECTORS[f"{quantizer}/values"], about["precision"]


def write_module(tensors, config=None, folder="model", module="layer"):
    return write_folder(folder, config or {}, named(module, tensors))


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_a_packing_decodes_as_its_quantizer_did_on_every_instruction_set(quantizer):
    name, expected, precision = write_vector(quantizer)
    assert_is_sound_alone("model", name, expected, precision)
    best = dumped("model", name)
    for isa in "baseline", "avx2":
        np.testing.assert_array_equal(dumped("model", name, env={"ASSAY_ISA": isa}), best)


def test_a_histogram_counts_each_value_of_a_packed_weight_once():
    tensors, values = packers.gptq(2100, 2048, group=128)
    row = rows("stats", write_module(tensors), "--histogram")["layer.weight"]
    edges = row["bin_start"] + row["bin_width"] * np.arange(len(row["bins"]) + 1)
    assert row["bins"] == np.histogram(values, edges)[0].tolist()


def random_module(seed):
    """Sides and groups that are no multiple of any vector, and lines longer than one run."""
    packers.reseed(seed)
    choose, between = packers.random.choice, packers.random.integers
    outputs, inputs = map(
        int, choose([(between(1, 70), between(2, 9000)), (between(1, 5000), between(2, 70))])
    )
    group, bits = int(between(1, 200)), int(between(1, 9))
    kind = seed % 8
    if kind == 0:
        bits, order = int(choose([2, 3, 4, 8])), choose([None, "natural", "shuffled"])
        dtype = choose([np.float16, ml_dtypes.bfloat16, np.float32])
        module = packers.gptq(outputs, inputs + -inputs % 32, bits, group, order, dtype=dtype)
        return *module, method("gptq", bits=bits, group_size=group)
    if kind == 1:
        return *packers.awq(outputs + -outputs % 8, inputs + -inputs % group, group), method("awq")
    if kind in (2, 3, 4):
        inputs += 256  # or both ways of packing, and several numbers of bits, fill the same words
        inputs += -inputs % group if kind == 2 else 0
        pack = packers.whole_words if kind == 3 else packers.stream
        module = packers.integers(
            outputs, inputs, bits, group + 2 * (kind == 4), choose([True, False]), kind == 4, pack
        )
        return *module, compressed(num_bits=bits, group_size=group + 2 * (kind == 4))
    if kind == 5:
        block = int(between(1, 40)), group
        return *packers.fp8(2, outputs, inputs, block=block), method("fp8", weight_block_size=block)
    if kind == 6:
        return *packers.bnb(outputs, inputs), {}
    return *packers.gpt_oss(3, outputs, inputs + -inputs % 32), {}


@pytest.mark.parametrize("seed", range(48))
def test_modules_of_any_size_decode_whole_and_in_part(seed):
    tensors, expected, config = random_module(seed)
    folder, name = write_module(tensors, config), "layer" if "_blocks" in tensors else "layer.weight"
    assert_decodes(folder, name, expected)
    starts = [int(packers.random.integers(extent)) for extent in expected.shape]
    part = dumped(folder, name, "--slice", ",".join(f"{start}:" for start in starts))
    np.testing.assert_allclose(part, expected[tuple(slice(start, None) for start in starts)], rtol=1e-6)


@pytest.mark.parametrize("packer", [partial(packers.gptq, bits=8, order="shuffled"), packers.awq])
def test_a_matrix_too_large_to_hold_is_read_in_strips_and_measured_in_pieces(packer):
    tensors, expected = packer(4104, 2176, group=128)
    folder = write_module(tensors)
    np.testing.assert_array_equal(dumped(folder, "layer.weight"), expected)
    measures = [rows("stats", folder, "--threads", threads)["layer.weight"] for threads in (1, 3)]
    assert measures[0] == measures[1]
    assert measures[0]["l2"] == pytest.approx(np.linalg.norm(expected.astype(np.float64)), rel=1e-5)


def test_every_fp8_code_decodes_nan_included():
    codes = np.arange(256, dtype=np.uint8).reshape(4, 64)
    for kind in "e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz":
        stored = codes.view(getattr(ml_dtypes, f"float8_{kind}"))
        folder = write_module({".weight": stored, ".weight_scale": np.float32(0.5)})
        np.testing.assert_array_equal(dumped(folder, "layer.weight"), stored.astype(np.float32) / 2)


@pytest.mark.parametrize("packer", [packers.gptq, packers.awq, packers.bnb])
def test_gpt2_keeps_its_transposed_layout(packer):
    tensors, expected = packer(96, 32)
    folder = write_module(tensors, {"model_type": "gpt2"}, module="h.0.attn.c_attn")
    assert_decodes(folder, "h.0.attn.c_attn.weight", expected.T)


def test_stacked_experts_have_their_scales_joined_to_their_name():
    tensors, expected = packers.fp8(3, 32, 48, codes="", scale="_scale_inv")
    folder = write_module(tensors, method("fp8", weight_block_size=[16, 16]), module="experts.down_proj")
    assert_decodes(folder, "experts.down_proj", expected)


@pytest.mark.parametrize(
    ("packing_format", "less"), [("auto_round:auto_gptq", 1), ("auto_round", 0), ("auto_round:gptqmodel", 0)]
)
def test_auto_round_says_which_zeros_it_stores(packing_format, less):
    tensors, expected = packers.gptq(32, 32, zero=7)
    tensors[".qzeros"] = packers.stream(np.full((2, 32), 8 - less, np.uint8), 4)
    folder = write_module(tensors, method("auto-round", bits=4, packing_format=packing_format))
    assert_decodes(folder, "layer.weight", expected)


def test_an_index_that_was_never_set_reorders_nothing():
    tensors, expected = packers.integers(8, 64)
    folder = write_module(tensors | {".weight_g_idx": np.full(64, -1, np.int32)}, compressed())
    assert_decodes(folder, "layer.weight", expected)


def test_comfy_metadata_tells_its_nvfp4_from_modelopt():
    from safetensors import deserialize

    name, expected, _ = write_vector("comfy-nvfp4")
    stored = deserialize(Path("model/model.safetensors").read_bytes())
    tensors = {f"model.{n}": (t["dtype"], t["shape"], t["data"]) for n, t in stored if "comfy_quant" not in n}
    metadata = {"_quantization_metadata": json.dumps({"layers": {"layer": {"format": "nvfp4"}}})}
    assert_decodes(write_safetensors("flux.safetensors", tensors, metadata), f"model.{name}", expected)


def test_a_gguf_weight_is_multiplied_by_its_scale():
    import gguf

    kind, scales = gguf.GGMLQuantizationType.Q8_0, np.array([2, -0.5, 3], np.float32)
    stored, router = (
        gguf.quantize(packers.scales_of(3, 50, 96, dtype=np.float32), kind),
        np.ones((3, 8), np.float32),
    )
    tensors = {
        "blk.0.ffn_up_exps.weight": (kind, (3, 50, 96), stored.tobytes()),
        "blk.0.ffn_up_exps.scale": scales,
        "blk.0.ffn_up_exps.input_scale": scales,
        "blk.0.ffn_gate_inp.weight": router,
        "blk.0.ffn_gate_inp.scale": router[0],
    }
    path = write_gguf("m.gguf", {}, tensors)
    expected = gguf.dequantize(stored, kind) * scales[:, None, None]
    assert_decodes(path, "blk.0.ffn_up_exps.weight", expected)
    np.testing.assert_array_equal(
        dumped(path, "blk.0.ffn_up_exps.weight", "--slice", "1:,7:,45:"), expected[1:, 7:, 45:]
    )
    assert result("info", path)["parameters"] == 3 * 50 * 96 + 24 + 8


def without(tensors, end):
    return {name: tensor for name, tensor in tensors.items() if name != end}


@pytest.mark.parametrize(
    ("tensors", "config", "reason"),
    [
        (without(packers.fp8(32, 32)[0], ".weight_scale_inv"), method("fp8"), "missing"),
        (without(packers.gptq(32, 32)[0], ".qzeros"), method("gptq", bits=4), "missing"),
        (without(packers.bnb(32, 32)[0], ".weight.absmax"), {}, "missing"),
        (packers.gptq(32, 32, bits=5)[0], method("gptq", bits=5), "bit planes"),
        (packers.gptq(32, 32)[0], method("gptq", bits=4, checkpoint_format="marlin"), "GPU kernel"),
        (packers.mlx(32, 128, group=64)[0], {}, "several numbers of bits"),
        (packers.nvfp4(32, 32)[0] | {".weight_scale": ("F8_E4M3", (31, 2))}, {}, "don't fit"),
        (packers.nvfp4(32, 32)[0] | {".comfy_quant": packers.as_tensor({"format": "next"})}, {}, '"next"'),
        ({".weight": ("I8", (8, 8)), ".SCB": ("F32", (8,)), ".weight_format": np.uint8(2)}, {}, "GPU kernel"),
        ({".weight": ("I8", (8, 8))}, method("eetq"), "eetq"),
    ],
)
def test_what_cannot_be_decoded_has_a_reason_and_no_numbers(tensors, config, reason):
    row = rows("stats", write_module(tensors, config))["layer.weight"]
    assert row.get("l2") is None
    assert any(reason in value for value in row.values() if isinstance(value, str))


def test_a_group_without_scales_is_an_error_that_names_it():
    tensors = packers.gptq(32, 32, order="natural")[0]
    tensors[".g_idx"][5] = 2
    assert "layer.g_idx puts input 5 in group 2" in failure("stats", write_module(tensors))


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_no_change_of_shape_or_type_crashes(quantizer):
    from safetensors import deserialize

    write_vector(quantizer)
    packers.reseed(QUANTIZERS.index(quantizer))
    config, random = json.loads(Path("model/config.json").read_text()), packers.random
    parts = dict(deserialize(Path("model/model.safetensors").read_bytes()))
    kinds, tensors = ["U8", "I8", "I16", "I32", "U32", "I64", "F16", "F32", "F8_E4M3", "F8_E8M0", "BOOL"], {}
    for number in range(40):
        for name, part in sorted(parts.items()):
            kind, shape, change = part["dtype"], list(part["shape"]), random.integers(12)
            changed = [
                (str(random.choice(kinds)), shape),
                (kind, shape[::-1]),
                (kind, shape[1:]),
                (kind, [2, *shape]),
                (kind, [int(random.choice([0, 1, extent, extent + 1, 2 * extent])) for extent in shape]),
            ]
            if change != len(changed):
                own = changed[change] if change < len(changed) else (kind, shape, part["data"])
                tensors[name.replace("layer", f"layer{number}")] = own
    folder = write_folder("changed", config, tensors)
    assert run("stats", folder, "--histogram", status=(0, 2)).returncode in (0, 2)
    assert run("check", folder, "--deep", status=(0, 1)).stdout


@pytest.mark.parametrize("command", [["stats"], ["stats", "--histogram"], ["diff", "plain"]], ids=" ".join)
def test_a_server_sends_the_codes_once_whatever_the_threads(command):
    modules = {
        "a": packers.gptq(4096, 2048, group=128, order="shuffled"),
        "b": packers.gpt_oss(1, 2048, 2048),
    }
    folder = write_folder("model", {}, named("a", modules["a"][0]) | named("b", modules["b"][0]))
    write_folder("plain", {}, {"a.weight": ("BF16", (4096, 2048)), "b": ("BF16", (1, 2048, 2048))})
    with StandInHub(delay=0.02) as hub:
        hub.add("org/model", folder)
        remote = result(*command, "hf://org/model", env=hub.env, status=(0, 1))
        sent = Counter(request.span for request in hub.requests)
    assert remote["tensors"] == result(*command, folder, status=(0, 1))["tensors"]
    total = sum((end - start) * times for (start, end), times in sent.items())
    assert total < 1.2 * (folder / "model.safetensors").stat().st_size
