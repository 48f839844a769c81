import csv
import os

import gguf
import ml_dtypes
import numpy as np
import pytest
from support.command import failure, result, rows, run, text
from support.hub import StandInHub
from support.torch_files import view, write_torch
from support.values import REAL, Kind, any_values, assert_measures, weights
from support.writers import write_folder, write_gguf, write_safetensors


def assert_rows(found, tensors):
    assert found.keys() == tensors.keys()
    for name, values in tensors.items():
        assert_measures(found[name], values)


def layers():
    return {
        f"model.layers.{n}.{part}.weight": weights(40, 50, seed=n) * size
        for n in (10, 2)
        for part, size in (("up", 1), ("down", n))
    }


def test_every_plain_type_agrees_with_numpy():
    tensors = {dtype.name: any_values(dtype, (70_001,)) for dtype in REAL}
    tensors["float64"][np.abs(tensors["float64"]) > 1e300] = np.inf  # or its l2 is beyond a double
    assert_rows(rows("stats", write_safetensors("m.safetensors", tensors)), tensors)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, ml_dtypes.bfloat16])
def test_extreme_sizes_and_large_means_keep_their_precision(dtype):
    base = weights(300_001)
    tensors = {
        "usual": base,
        "huge": base * 1e32,
        "tiny": base * 1e-28,
        "shifted": base * 500 + 1000,
        "mixed": np.concatenate([base * 1e-28, base * 0, base]),
    }
    tensors = {name: values.astype(dtype) for name, values in tensors.items()}
    assert_rows(rows("stats", write_safetensors("m.safetensors", tensors)), tensors)


@pytest.mark.parametrize("isa", ["baseline", ""])
def test_quantized_weights_agree_with_the_gguf_package(isa):
    kinds = [Kind.Q4_0, Kind.Q4_1, Kind.Q5_0, Kind.Q5_1, Kind.Q8_0, Kind.TQ1_0, Kind.TQ2_0, Kind.MXFP4]
    stored = {kind: gguf.quantize(weights(1001, 512), kind) for kind in kinds}
    path = write_gguf("m.gguf", {}, {k.name: (k, (1001, 512), data.tobytes()) for k, data in stored.items()})
    assert_rows(
        rows("stats", path, env={"ASSAY_ISA": isa}),
        {k.name: gguf.dequantize(data, k) for k, data in stored.items()},
    )


def test_a_misspelt_instruction_set_is_refused():
    assert "ASSAY_ISA" in failure(
        "stats", write_safetensors("m.safetensors", layers()), env={"ASSAY_ISA": "avx"}
    )


def test_views_are_measured_by_their_own_elements_and_tied_weights_count_once():
    storage = weights(1500, 1000)
    tensors = {"whole": storage, "tied": storage, "transposed": storage.T, "strided": storage[::2, 1:]}
    path = write_torch("m.pt", tensors)
    assert_rows(rows("stats", path), tensors)
    assert_rows(rows("stats", path, "--histogram"), tensors)
    assert result("stats", path, "--match", "?[hi]??*")["total"]["count"] == storage.size


def test_a_view_that_expands_without_end_is_not_read():
    path = write_torch("m.pt", {"w": view(weights(4), 0, (2**25, 2**25), (0, 0))})
    assert "repeat" in rows("stats", path, status=2)["w"]["not_decoded"]


@pytest.mark.parametrize("options", [[], ["--histogram"]])
def test_the_output_is_the_same_for_any_number_of_threads(options):
    tensors = {"large": weights(1_500_000)} | {f"small.{n}": weights(n % 90, seed=n) for n in range(9000)}
    path = write_safetensors("m.safetensors", tensors)
    for syntax in [], ["--json"], ["--csv"]:
        assert (
            len({text("stats", path, *options, *syntax, "--threads", threads) for threads in (1, 2, 7)}) == 1
        )
    found = rows("stats", path, *options)
    for name in "large", "small.8191", "small.8999":
        assert_measures(found[name], tensors[name])


def test_suspect_rows_are_marked_and_ordinary_ones_are_not():
    broken = weights(8, 8)
    broken[0, :3] = np.nan, np.nan, -np.inf
    suspect = {
        "2 NaN, 1 infinite": broken,
        "4 NaN": np.full(4, np.nan, np.float16),
        "all zeros": np.zeros((8, 8), np.float32),
        "all values equal": np.full((8, 8), 0.1),
        "too large for F16": weights(8, 8) * 1e9,
    }
    ordinary = {"bias": np.zeros(8, np.float32), "mask": np.ones((8, 8), bool), "empty": weights(0, 8)}
    path = write_safetensors("m.safetensors", suspect | ordinary)
    found = rows("stats", path)
    assert {name: row["suspect"] for name, row in found.items()} == {s: s for s in suspect} | dict.fromkeys(
        ordinary
    )
    assert_measures(found["2 NaN, 1 infinite"], broken)
    assert (found["4 NaN"]["l2"], found["empty"]["l2"], found["empty"]["mean"]) == (None, 0, None)
    shown = text("stats", path)
    assert all(f"! {reason}\n" in shown for reason in suspect) and "5 suspect tensors" in shown


def test_what_cannot_be_decoded_has_a_reason_and_no_numbers():
    plain = write_safetensors("m.safetensors", {"complex": ("C64", (4,)), "6-bit": ("F6_E2M3", (4,))})
    forks = write_gguf("m.gguf", {}, {"unknown": (77, (256,), 64), "ik_llama": (139, (256,), 144)})
    swapped = write_gguf("be.gguf", {}, {"big-endian": (Kind.IQ2_XXS, (256,), 66)}, order=">")
    for path in plain, forks, swapped:
        for name, row in rows("stats", path).items():
            assert name in row["not_decoded"]
            assert {row[field] for field in ("l2", "mean", "std", "min", "max", "zeros", "nan", "inf")} == {
                None
            }
        assert "No NaN" not in text("stats", path)


def test_truncation_or_a_missing_shard_makes_the_answer_incomplete():
    path = write_safetensors("m.safetensors", {"first": weights(100), "second": weights(100)})
    os.truncate(path, path.stat().st_size - 1)
    found = rows("stats", path, status=2)
    assert_measures(found["first"], weights(100))
    assert found["second"]["l2"] is None and "truncated" in found["second"]["not_decoded"]
    run("stats", path, "--match", "first")

    folder = write_folder("model", {}, layers(), shards=2)
    (folder / "model-00002-of-00002.safetensors").unlink()
    assert len(rows("stats", folder, status=2)) == 2
    assert len(rows("stats", folder / "model-00001-of-00002.safetensors", "--single")) == 2


def test_groups_and_totals_measure_their_weights_as_one():
    tensors = layers()
    found = result("stats", write_safetensors("m.safetensors", tensors), "--group", "layer")
    assert [group["name"] for group in found["groups"]] == ["model.layers.2", "model.layers.10"]
    for group in found["groups"]:
        assert_measures(group, [values for name, values in tensors.items() if name.startswith(group["name"])])
    assert_measures(found["total"], list(tensors.values()))


def test_roles_name_what_a_weight_does_in_any_layer():
    path = write_safetensors("m.safetensors", layers() | {"head.weight": weights(4)})
    found = [(row["layer"], row["role"]) for row in rows("stats", path, "--roles").values()]
    assert found == [(10, "up"), (10, "down"), (2, "up"), (2, "down"), (None, "head")]
    assert list(rows("stats", path, "--group", "role", table="groups")) == ["up", "down", "head"]


def test_match_and_sort_choose_and_order_the_rows():
    path = write_safetensors("m.safetensors", layers())
    assert list(rows("stats", path, "--match", "*.down.*", "--sort", "name")) == [
        f"model.layers.{n}.down.weight" for n in (2, 10)
    ]
    for field in "l2", "mean", "std", "mean_abs", "max_abs", "min", "max":
        found = [
            float(row[field])
            for row in csv.DictReader(text("stats", path, "--sort", field, "--csv").splitlines())
        ]
        assert len(found) == 4 and found == sorted(found, reverse=True)
        assert field in text("stats", path, "--sort", field).splitlines()[0].split()
    assert text("stats", path, "--match", "nothing") == "0 tensors of 4\n"


@pytest.mark.parametrize("isa", ["baseline", ""])
def test_histograms_count_as_numpy_does(isa):
    spreading = weights(400_000) * np.linspace(0, 50, 400_000, dtype=np.float32)
    tensors = {
        "spreading": spreading,
        "far": weights(999).astype(np.float64) + 1e9,
        "constant": np.full(9, -0.3),
        "zeros": np.zeros(9),
        "any": any_values(np.dtype(np.float16), (9999,)),
        "subnormal": np.arange(-3, 4, dtype=np.float32) * np.float32(1e-45),
        "neighbours": np.array([np.nextafter(np.float32(2), 0), 2] * 9, np.float32),
        "barely negative": np.array([-3e38, -1e-45, 3e38], np.float32),
        "barely negative double": np.array([-1e300, -1e-300, 1e300]),
    }
    path = write_safetensors("m.safetensors", tensors)
    for name, row in rows("stats", path, "--histogram", env={"ASSAY_ISA": isa}).items():
        finite = tensors[name][np.isfinite(tensors[name])].astype(np.float64)
        edges = row["bin_start"] + row["bin_width"] * np.arange(len(row["bins"]) + 1)
        assert row["bins"] == np.histogram(finite, edges)[0].tolist() and sum(row["bins"]) == finite.size
        assert row["min"] == row["max"] or 32 <= len(row["bins"]) <= 64
    assert "▁▁▂" in text("stats", path, "--histogram")


def test_a_model_of_zeros_is_said_to_be_so_in_plain_digits():
    assert ", 100% zeros" in text("stats", write_safetensors("m.safetensors", {"w": ("F32", (4,))}))


def test_a_remote_model_is_read_in_few_requests_and_no_byte_twice():
    tensors = {f"w.{n}": weights(10_000 if n else 5_000_000, seed=n) for n in range(300)}
    path = write_safetensors("site/m.safetensors", tensors)
    with StandInHub() as hub:
        assert rows("stats", f"{hub.publish('site')}/{path.name}", env=hub.env) == rows("stats", path)
        assert len(hub.seen("GET .*m.safetensors")) < len(tensors) / 5
        assert sum(end - start for start, end in (r.span for r in hub.requests)) == path.stat().st_size
