"""The `diff` command, against numpy in float64."""

import json
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from support.command import result, rows, run, text
from support.models import (
    llama_config,
    llama_gguf_keys,
    llama_gguf_tensors,
    llama_tensors,
    write_llama,
    write_llama_gguf,
)
from support.torch_files import write_torch
from support.writers import write, write_gguf, write_safetensors

pytest_plugins = "support.hub_fixture"

RANDOM = np.random.default_rng(0)


def measures(a, b):
    a, b = a.astype(np.float64).ravel(), b.astype(np.float64).ravel()
    norm = np.linalg.norm
    return {
        "max_abs": np.abs(a - b).max(),
        "rmse": norm(a - b) / a.size**0.5,
        "relative": norm(a - b) / norm(a),
        "cosine": a @ b / norm(a) / norm(b),
    }


def assert_measures(row, a, b):
    expected = measures(a, b)
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-5, abs=0)


def test_sharding_order_and_format_of_the_file_are_no_difference():
    write_llama("a")
    write_llama("b", tensors=dict(reversed(llama_tensors().items())), shards=4)
    assert text("diff", "a", "b") == "All 30 tensors identical in value.\n"
    write_torch("m.pt", {"state_dict": llama_tensors()})
    write_safetensors("m.safetensors", llama_tensors())
    assert all(row["identical"] for row in rows("diff", "m.pt", "m.safetensors").values())
    write_llama_gguf("a.gguf")
    write_llama_gguf("b.gguf", llama_gguf_keys() | {"general.alignment": 256}, alignment=256, order=">")
    assert result("diff", "a.gguf", "b.gguf")["differs"] is False


def test_the_verdict_says_what_an_edit_touched():
    tensors = llama_tensors()
    touched = [
        f"model.layers.{i}.{part}.weight" for i in (1, 2) for part in ("self_attn.o_proj", "mlp.down_proj")
    ]
    write_llama("a")
    write_llama("b", tensors=tensors | {name: tensors[name] * (1.01 + i) for i, name in enumerate(touched)})
    lines = text("diff", "a", "b", status=1).splitlines()
    assert lines[0] == "4 of 30 tensors changed, all o_proj and down_proj in layers 1-2."
    assert [line.split()[0] for line in lines[5:9]] == touched[::-1]
    assert "0 ·" in lines[-1] and "most in layer 2" in lines[-1]
    assert text("diff", "a", "b", "--match", "*.0.*").startswith("All 9 tensors identical")
    assert text("diff", "a", "b", "--headers") == "30 tensors alike in shape, values not read.\n"


@pytest.mark.parametrize("isa", ["baseline", ""])
def test_measures_agree_with_numpy_at_any_scale_and_on_any_number_of_threads(isa):
    sizes = {
        "odd": 4099,
        "few": 3,
        "long": 300_001,
        "huge": 5000,
        "tiny": 5000,
        "offset": 5000,
        "late": 400_000,
    }
    a = {name: RANDOM.normal(0, 1, size).astype(np.float32) for name, size in sizes.items()}
    b = {
        name: (values + RANDOM.normal(0, 0.01, values.size)).astype(np.float32) for name, values in a.items()
    }
    for side in a, b:
        side["huge"] *= 1e30
        side["tiny"] *= 1e-30
        side["offset"] += 1e4
    b["late"][:-1] = a["late"][:-1]
    a["wide"], b["wide"] = np.arange(100) + 2**40, np.arange(100) + 2**40 + (np.arange(100) == 7)
    a["half"], b["half"] = a["odd"], a["odd"].astype(ml_dtypes.bfloat16)
    write_safetensors("a", a)
    write_safetensors("b", b)
    listings = [rows("diff", "a", "b", "--threads", n, status=1, env={"ASSAY_ISA": isa}) for n in (1, 3)]
    assert listings[0] == listings[1]
    for name, row in listings[0].items():
        assert_measures(row, a[name], b[name])
        assert row["identical"] is False


def test_no_digit_of_a_wide_value_is_lost_whatever_its_type_order_or_store(hub):
    whole = np.arange(35).reshape(5, 7) * 4096 + 2**62
    off_by_one = whole + (whole == whole[3, 2])
    real, small = RANDOM.normal(0, 1, (5, 7)), (whole % 2**20 + 2**30).astype(np.int32)
    pairs = {
        "long": (whole, off_by_one, 1),
        "negative": (-whole, -off_by_one, 1),
        "beside a double": (off_by_one, whole.astype(np.float64), 1),
        "equal to a double": (whole, whole.astype(np.float64), 0),
        "unsigned": (whole.astype(np.uint64) * 3, off_by_one.astype(np.uint64) * 3, 3),
        "transposed long": (whole.T, off_by_one.T, 1),
        "transposed int": (small.T, (small + 1).T, 1),
        "transposed double": (real.T, np.nextafter(real, 9).T, (np.nextafter(real, 9) - real).max()),
    }
    for side in 0, 1:
        write_torch(f"{side}/pytorch_model.bin", {name: pair[side] for name, pair in pairs.items()})
    hub.add("org/other", Path("1"))
    for other in "1", "hf://org/other":
        found = {
            name: (r["identical"], r["max_abs"]) for name, r in rows("diff", "0", other, status=1).items()
        }
        assert found == {name: (gap == 0, gap) for name, (_, _, gap) in pairs.items()}

    write_gguf("little", {}, {"w": (27, whole.shape, whole.tobytes())})
    write_gguf("big", {}, {"w": (27, whole.shape, off_by_one.astype(">i8").tobytes())}, order=">")
    assert rows("diff", "little", "big", status=1)["w"]["max_abs"] == 1


def test_a_conversion_that_rounds_doubles_is_a_difference():
    name = "model.layers.0.self_attn.q_proj.weight"
    write_llama(tensors=llama_tensors() | {name: llama_tensors()[name].astype(np.float64) * (1 + 1e-12)})
    write_llama_gguf("m.gguf")
    listed = rows("diff", "llama", "m.gguf", status=1)
    assert [each for each in listed if not listed[each]["identical"]] == [name]


def test_measures_beyond_the_range_of_a_double_are_unknown():
    write_safetensors("a", {"huge": np.full(9, 1e200), "tiny": np.full(9, 1e-200)})
    write_safetensors("b", {"huge": np.full(9, 2e200), "tiny": np.full(9, 2e-200)})
    listed = rows("diff", "a", "b", status=1).values()
    assert [(row["max_abs"], row["rmse"]) for row in listed] == [(1e200, None), (1e-200, None)]


def test_a_quantization_is_measured_by_its_decoded_values():
    values, kind = RANDOM.normal(0, 1, (300, 512)).astype(np.float32), gguf.GGMLQuantizationType.Q4_0
    stored = gguf.quantize(values, kind)
    write_gguf("a", {}, {"w": values})
    write_gguf("b", {}, {"w": (int(kind), values.shape, stored.tobytes())})
    assert_measures(rows("diff", "a", "b", status=1)["w"], values, gguf.dequantize(stored, kind))


def test_nan_is_a_difference_only_where_the_other_lacks_it():
    a = np.array([1, np.nan, np.inf, 4] * 40, np.float32)
    b = a.copy()
    b[0] = np.nan
    write_safetensors("a", {"same": a, "lost": a})
    write_safetensors("b", {"same": a.astype(np.float16), "lost": b})
    listed = rows("diff", "a", "b", status=1)
    assert listed["same"]["identical"] is True
    assert [listed["lost"][key] for key in ("identical", "non_finite", "max_abs")] == [False, 1, 0]


def test_tensors_added_removed_reshaped_and_retyped_are_told_apart():
    one = np.ones((2, 3), np.float32)
    write_safetensors("a", {"gone": one, "turned": one, "cast": one})
    write_safetensors("b", {"new": one, "turned": one.T, "cast": one.astype(np.float16)})
    found = result("diff", "a", "b", status=1)
    assert (found["only_in_a"], found["only_in_b"]) == (["gone"], ["new"])
    assert [(row["status"], row["type_b"]) for row in found["tensors"]] == [
        ("reshaped", "F32"),
        ("identical", "F16"),
    ]
    assert "[2, 3] -> [3, 2]: turned" in text("diff", "a", "b", status=1)


@pytest.mark.parametrize(
    "rename",
    [
        lambda name: "_orig_mod.module." + name,
        lambda name: "base_model.model." + name.replace("q_proj.", "q_proj.base_layer."),
        lambda name: name.removeprefix("model."),
    ],
)
def test_wrapper_prefixes_are_seen_through(rename):
    write_safetensors("a", llama_tensors())
    write_safetensors("b", {rename(name): values for name, values in llama_tensors().items()})
    assert text("diff", "a", "b") == text("diff", "b", "a") == "All 30 tensors identical in value.\n"


def test_an_encoder_is_not_paired_with_a_decoder():
    write_safetensors("a", {"encoder.norm.weight": ("F32", (2,))})
    write_safetensors("b", {"decoder.norm.weight": ("F32", (2,))})
    assert result("diff", "a", "b", status=1)["tensors"] == []


def test_a_type_with_no_decoder_is_compared_as_bytes_or_not_at_all():
    write_gguf(
        "a",
        {},
        {"same": (77, (32,), b"a" * 32), "other": (77, (32,), b"a" * 32), "cast": (77, (32,), b"a" * 32)},
    )
    write_gguf(
        "b", {}, {"same": (77, (32,), b"a" * 32), "other": (77, (32,), b"b" * 32), "cast": (0, (32,), 128)}
    )
    listed = [(row["identical"], row["rmse"]) for row in rows("diff", "a", "b", status=1).values()]
    assert listed == [(True, 0), (False, None), (None, None)]


def test_what_is_cut_off_or_in_a_missing_shard_is_not_called_different():
    write("cut", write_llama_gguf().read_bytes()[:-100])
    done = run("diff", "llama.gguf", "cut", status=2)
    assert (
        done.stdout.startswith("29 tensors identical in value; 1 tensor not comparable")
        and "truncated" in done.stderr
    )
    (write_llama("b", shards=3) / "model-00002-of-00003.safetensors").unlink()
    found = result("diff", write_llama("a"), "b", status=2)
    assert (found["only_in_a"], len(found["unpaired_a"]), found["differs"]) == ([], 10, False)


def test_settings_template_and_tokenizer_are_compared():
    write_llama("a", llama_config(transformers_version="4"))
    folder = write_llama("b", llama_config(rope_theta=5e5, transformers_version="5"))
    write(folder / "chat_template.jinja", (folder / "chat_template.jinja").read_text() + "extra")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokenizer["model"]["vocab"]["other"] = tokenizer["model"]["vocab"].pop("t9")
    write(folder / "tokenizer.json", tokenizer | {"normalizer": {"type": "NFC"}})
    found = result("diff", "a", "b", status=1)
    changes = {change["key"]: (change["a"], change["b"]) for change in found["settings"]}
    assert changes.pop("tokenizer.chat_template")[1].endswith("extra")
    assert changes == {
        "rope_theta": (1e4, 5e5),
        "tokenizer: token 9 (the first of 1 that differ)": ("t9", "other"),
        "tokenizer.normalizer": (None, {"type": "NFC"}),
    }
    assert [change["key"] for change in found["bookkeeping"]] == ["transformers_version"]


def test_a_faithful_conversion_is_no_difference_and_one_that_skips_the_interleave_is():
    config = llama_config(hidden_size=512, num_hidden_layers=1, num_attention_heads=2, num_key_value_heads=1)
    write_llama(config=config)
    write_llama_gguf("good.gguf", llama_gguf_keys(config), llama_gguf_tensors(config))
    assert (
        text("diff", "llama", "good.gguf")
        == text("diff", "good.gguf", "llama")
        == "All 12 tensors identical in value.\n"
    )

    query = llama_tensors(config)["model.layers.0.self_attn.q_proj.weight"]
    write_llama_gguf(
        "bad.gguf", llama_gguf_keys(config), llama_gguf_tensors(config) | {"blk.0.attn_q.weight": 2 * query}
    )
    converted = llama_gguf_tensors(config)["blk.0.attn_q.weight"]
    assert_measures(
        rows("diff", "llama", "bad.gguf", status=1)["model.layers.0.self_attn.q_proj.weight"],
        converted,
        2 * query,
    )
    assert_measures(rows("diff", "bad.gguf", "llama", status=1)["blk.0.attn_q.weight"], 2 * query, converted)


def test_without_rules_a_folder_and_a_gguf_are_not_comparable():
    found = result(
        "diff", write_llama(config=llama_config(model_type="zebra9")), write_llama_gguf(), status=2
    )
    assert (found["differs"], found["only_in_a"], len(found["unpaired_a"])) == (False, [], 30)


def test_merges_compare_by_meaning_in_either_spelling():
    def write_with(folder, merges):
        tokenizer = json.loads((write_llama(folder) / "tokenizer.json").read_text())
        tokenizer["model"]["merges"] = merges
        return write(f"{folder}/tokenizer.json", tokenizer).parent

    texts = write_with("texts", ["t 3", "t 4"])
    assert not result("diff", texts, write_with("pairs", [["t", "3"], ["t", "4"]]))["differs"]
    assert "merges" in text("diff", texts, write_with("other", [["t", "4"], ["t", "3"]]), status=1)


def test_objects_in_a_list_compare_whatever_the_order_of_their_keys():
    first = write_llama("first", llama_config(stages=[{"a": 1, "b": 2}]))
    assert not result("diff", first, write_llama("same", llama_config(stages=[{"b": 2, "a": 1}])))["differs"]
    assert "stages" in text(
        "diff", first, write_llama("other", llama_config(stages=[{"a": 1, "c": 2}])), status=1
    )
