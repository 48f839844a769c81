"""PyTorch checkpoints: both layouts, views, nesting, what the pickle imports, and damage."""

import argparse
import pickle
import random
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support.command import failure, findings, result, rows, run
from support.hub import StandInHub
from support.models import llama_config, llama_tensors
from support.torch_files import (
    Global,
    archive_entries,
    rebuild,
    view,
    write_archive,
    write_legacy_torch,
    write_torch,
)
from support.writers import NUMPY_DTYPES, write

MATRIX = np.random.default_rng(0).normal(size=(12, 10)).astype(np.float32)
both_layouts = pytest.mark.parametrize("save", [write_torch, write_legacy_torch])


def stored_bytes(path, row):
    return Path(path).read_bytes()[row["offset"] :][: row["bytes"]]


def found(path):
    return {finding["rule"]: finding for finding in findings(path)}


def with_pickle(data):
    return write_archive("m.pt", {"data.pkl": data})


@both_layouts
@pytest.mark.parametrize("protocol", [1, 2, 4, 5])
def test_each_tensor_is_listed_where_its_bytes_are(save, protocol):
    if save is write_legacy_torch and protocol == 1:
        protocol = 3  # torch itself can't recognize the legacy layout in protocol 1
    tensors = OrderedDict(llama_tensors(), scalar=np.array(3.5), empty=np.zeros((0, 4), np.int64))
    listed = rows("tensors", save("m.pt", tensors, protocol))
    assert listed.keys() == tensors.keys()
    for name, array in tensors.items():
        assert listed[name]["shape"] == list(array.shape)
        assert stored_bytes("m.pt", listed[name]) == array.tobytes()


def test_types_have_the_names_that_safetensors_gives_them():
    tensors = {name: np.zeros(3, getattr(ml_dtypes, name, name)) for name in NUMPY_DTYPES}
    listed = rows("tensors", write_torch("m.pt", tensors))
    assert {name: row["type"] for name, row in listed.items()} == NUMPY_DTYPES


def test_a_type_that_cannot_be_decoded_is_still_listed_and_sized():
    row = rows("tensors", write_torch("m.pt", {"z": np.zeros(3, np.complex128)}))["z"]
    assert (row["type"], row["bytes"]) == ("complex128", 48)


@both_layouts
def test_views_have_the_values_that_numpy_gives_them(save):
    views = {"whole": MATRIX, "turned": MATRIX.T, "part": MATRIX[3:9:2, 2:5], "row": MATRIX[7]}
    views["repeated"] = np.broadcast_to(MATRIX[1], (4, 10))
    measured = rows("stats", save("m.pt", views))
    for name, array in views.items():
        assert measured[name]["count"] == array.size
        assert measured[name]["l2"] == pytest.approx(np.linalg.norm(array))


@pytest.mark.parametrize(
    ("views", "values"),
    [
        ([MATRIX, MATRIX[:], MATRIX.T], 120),
        ([MATRIX[2:4], MATRIX[:, 1], MATRIX], 120),
        ([MATRIX[:, :4], MATRIX[:, 4:7], MATRIX[:, 7:]], 120),
        ([MATRIX[:5], MATRIX[5:]], 120),
        ([MATRIX[:, :4], MATRIX[:, :4]], 48),
    ],
)
def test_shared_bytes_count_once_and_neighbours_count_each(views, values):
    info = result("info", write_torch("m.pt", views))
    assert (info["tensor_count"], info["parameters"], info["tensor_bytes"]) == (
        len(views),
        values,
        4 * values,
    )


def test_a_folder_with_tied_weights_is_sound_and_counts_them_once():
    config = llama_config(tie_word_embeddings=True)
    tensors = llama_tensors(config)
    write("m/config.json", config)
    write_torch("m/pytorch_model.bin", tensors | {"lm_head.weight": tensors["model.embed_tokens.weight"]})
    info = result("info", "m")
    assert (info["format"], info["parameters"]) == ("pytorch", sum(each.size for each in tensors.values()))
    assert not [each for each in findings("m", status=0) if each["tensors"] and each["severity"] != "note"]


def test_shards_are_joined_by_their_index():
    files = {name: f"pytorch_model-0000{i + 1}-of-00002.bin" for i, name in enumerate("ab")}
    for name, file in files.items():
        write_torch(f"m/{file}", {name: MATRIX})
    write("m/pytorch_model.bin.index.json", {"metadata": {}, "weight_map": files})
    assert {name: row["file"] for name, row in rows("tensors", "m").items()} == files


def test_nested_tensors_and_plain_values_are_named_by_their_paths():
    parameter = rebuild("parameter")(MATRIX, True, OrderedDict())
    checkpoint = {"state_dict": {"a.weight": parameter}, "optimizer": {"state": {7: [MATRIX.copy()]}}}
    checkpoint |= {"epoch": -3, "args": argparse.Namespace(lr=0.5, betas=(0.9, 0.99), name="é")}
    write_torch("m.ckpt", checkpoint)
    assert list(rows("tensors", "m.ckpt")) == ["state_dict.a.weight", "optimizer.state.7.0"]
    assert result("meta", "m.ckpt")["metadata"] == {
        "pickle.epoch": -3,
        "pickle.args.lr": 0.5,
        "pickle.args.betas": [0.9, 0.99],
        "pickle.args.name": "é",
    }


def test_an_optimizers_state_is_stored_but_is_not_parameters():
    optimizer = {"state": {0: {"exp_avg": MATRIX.copy()}}, "param_groups": [{"params": [MATRIX]}]}
    info = result("info", write_torch("m.ckpt", {"adam": optimizer, "model": {"w": MATRIX}}))
    assert (info["parameters"], info["tensor_bytes"], info["bits_per_weight"]) == (120, 960, 32)


def test_a_whole_module_has_the_names_of_its_state_dict():
    linear = Global("torch.nn.modules.linear", "Linear")(state={"_parameters": {"weight": MATRIX}})
    network = Global("__main__", "Net")(state={"_modules": {"first": linear, "again": linear}})
    assert list(rows("tensors", write_torch("m.pt", network))) == ["first.weight", "again.weight"]


def test_an_ordered_dict_from_python_2_is_read():
    pairs = Global("collections", "OrderedDict")([["a", MATRIX], ["b", MATRIX.copy()]])
    assert set(rows("tensors", write_legacy_torch("m.pth", pairs))) == {"a", "b"}


def test_a_lone_tensor_has_a_name():
    assert list(rows("tensors", write_torch("m.pt", MATRIX))) == ["tensor"]


def test_a_big_endian_archive_gives_the_same_values():
    write_archive("m.pt", archive_entries({"w": MATRIX.byteswap()}) | {"byteorder": b"big"})
    assert rows("stats", "m.pt")["w"]["max"] == pytest.approx(MATRIX.max())


def test_zip64_fields_and_a_comment_are_understood(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    write_archive("m.pt", archive_entries({"w": MATRIX}), comment=b"x" * 60000)
    assert stored_bytes("m.pt", rows("tensors", "m.pt")["w"]) == MATRIX.tobytes()


def test_a_remote_archive_costs_a_few_requests_however_many_tensors_it_has():
    write_torch("m/pytorch_model.bin", {f"w{i}": np.full(20000 + i, i, np.float32) for i in range(200)})
    with StandInHub() as hub:
        hub.add("org/m", Path("m"))
        assert rows("tensors", "hf://org/m", env=hub.env) == rows("tensors", "m")
        sent = [request.span[1] - request.span[0] for request in hub.requests if request.span[1]]
    assert len(sent) <= 4
    assert sum(sent) < Path("m/pytorch_model.bin").stat().st_size / 10


# ---- What the pickle imports ----


def test_a_plain_state_dict_gets_a_note_and_is_not_called_safe():
    write_torch("m.pt", OrderedDict(w=MATRIX))
    assert found("m.pt")["pickle"]["severity"] == "note"
    assert " safe " not in run("check", "m.pt").stdout


@both_layouts
def test_names_beyond_torchs_own_are_listed(save):
    save("m.pt", [argparse.Namespace(), Global("torch.storage", "_load_from_bytes")("")])
    finding = found("m.pt")["pickle-imports"]
    assert "argparse.Namespace, torch.storage._load_from_bytes" in finding["message"]
    assert finding["severity"] == "warning"


@pytest.mark.parametrize(
    "data",
    [
        b"\x80\x02cos\nmkdir\nX\x03\0\0\0ran\x85R.",
        b"\x80\x04\x8c\x02os\x94\x8c\x05mkdir\x940h\x01\x93\x8c\x03ran\x85R.",
        b"(Vran\nios\nmkdir\n.",
        b"S'os'\nS'mkdir'\n\x93Vran\n\x85R.",
        b"\x80\x04\x8c\x05torchq\x01\x8c\x02os\x94h\x01\x8c\x05mkdir\x93\x8c\x03ran\x85R.",  # memo gap
        b"\x80\x02cos\nmkdir\nX\x03\0\0\0ran\x85R0N.",  # the result is thrown away
        b"\x80\x02cos\nmkdir\nX\x03\0\0\0ran\x85R\xff",  # it breaks after the call
    ],
)
def test_a_call_into_the_system_is_an_error_and_is_not_made(data):
    finding = found(with_pickle(data))["pickle-runs-code"]
    assert (finding["severity"], "os.mkdir" in finding["message"]) == ("error", True)
    assert not Path("ran").exists()


def test_a_memo_index_that_python_reads_otherwise_is_not_guessed():
    assert "bad-header" in found(with_pickle(b"Vtorch\np1\nVos\np1_0\ng1\n."))


@both_layouts
@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_a_form_that_torch_refuses_by_default_is_named(save, protocol):
    refused = save is write_legacy_torch or protocol == 4
    assert ("pickle-form" in found(save("m.pt", {"w": MATRIX}, protocol))) == refused


def test_rare_types_that_torch_allows_raise_no_alarm():
    names = [
        Global("torch", "uint4"),
        Global("torch", "QUInt4x2Storage"),
        Global("torch.sparse", "FloatTensor"),
    ]
    assert "pickle-imports" not in found(write_torch("m.pt", names))


def test_torchscript_is_listed_and_said_to_carry_code():
    module = Global("__torch__", "Net")(state={"weight": MATRIX})
    write_archive("m.pt", archive_entries(module) | {"constants.pkl": pickle.dumps(())})
    assert list(rows("tensors", "m.pt")) == ["weight"]
    assert "TorchScript" in found("m.pt")["pickle-imports"]["message"]


def test_a_name_that_only_passes_through_torch_is_not_its_own():
    write_torch("m.pt", Global("torch", "serialization.os.getcwd")(), protocol=4)
    assert "torch.serialization.os.getcwd" in found("m.pt")["pickle-imports"]["message"]


def test_a_second_pickle_in_the_archive_cannot_hide_behind_the_first():
    write_archive("m.pt", [("data.pkl", pickle.dumps({})), ("DATA.PKL", pickle.dumps({}))])
    assert "twice" in found("m.pt")["bad-header"]["message"]


# ---- Damage and limits ----


@both_layouts
def test_a_cut_file_is_still_listed_and_says_that_it_is_truncated(save):
    big = np.ones((100, 100), np.float32)
    path = save("m.pt", {"a": big, "tied": big, "b": big.copy()})
    write(path, path.read_bytes()[:60000])
    info = result("info", path)
    assert (info["tensor_count"], info["parameters"]) == (3, 20000)
    assert "60,000" in found(path)["truncated"]["message"]


@pytest.mark.parametrize(
    ("tensor", "rule"),
    [
        (view(MATRIX, 1, (12, 10), (10, 1)), "tensor-size"),
        (view(MATRIX, 0, (2, 2), (2**62, 2**62)), "tensor-size"),
        (view(MATRIX, 0, (2**40, 2**40), (0, 0)), "bad-header"),
        (view(MATRIX, 0, (3,), (-1,)), "bad-header"),
        (view(MATRIX, 0, (1,) * 65, (1,) * 65), "bad-header"),
        (rebuild("meta_tensor_no_storage")(Global("torch", "float32"), (3,), (1,), False), "missing-storage"),
        (
            rebuild("tensor_v3")(*view(MATRIX, 0, (), ()).arguments, Global("torch", "int3")),
            "unsupported-dtype",
        ),
    ],
)
def test_a_bad_tensor_is_named_and_the_others_are_read(tensor, rule):
    write_torch("m.pt", {"bad": tensor, "good": MATRIX.copy()})
    assert found("m.pt")[rule]["tensors"] == ["bad"]
    assert rows("stats", "m.pt", status=(0, 2))["good"]["count"] == 120


def test_a_storage_that_is_missing_or_compressed_is_named():
    entries = archive_entries({"a": MATRIX, "b": MATRIX.copy()})
    del entries["data/0"]
    problems = found(write_archive("m.pt", entries, compressed=["data/1"]))
    assert (problems["missing-storage"]["tensors"], problems["compressed-archive"]["tensors"]) == (
        ["a"],
        ["b"],
    )


def test_another_kind_of_zip_says_to_unpack_it():
    assert "unpack it" in failure("info", write_archive("m.pt", {"model.safetensors": b"x"}))


def test_a_tiny_file_cannot_ask_for_endless_work():
    write_torch(
        "m.pt", [view(MATRIX, 0, (2**25,), (0,)) for _ in range(100)] + [view(MATRIX, 0, (2**50,), (0,))]
    )
    assert run("stats", "m.pt", "--match", "100", status=(0, 2)).stdout.count("limit") == 1


def test_a_cycle_is_followed_once():
    loop = {"w": MATRIX}
    loop["self"] = loop
    assert list(rows("tensors", write_torch("m.pt", loop))) == ["w"]


def test_a_memo_index_cannot_reserve_memory():
    assert "memo" in found(with_pickle(b"Nr" + struct.pack("<I", 2**25) + b"."))["bad-header"]["message"]


@both_layouts
def test_damage_anywhere_gives_an_answer_and_never_a_crash(save):
    sound = save("m.pt", {"a": MATRIX[:2], "b": [MATRIX.T, 1.5, "x"]}).read_bytes()
    chance, paths = random.Random(1), []
    for i in range(300):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        paths.append(
            write(f"damaged/{i}", bytes(data[: chance.randrange(len(data))] if i % 4 == 0 else data))
        )
    assert run("stats", *paths, "--json", status=(0, 2)).stdout.count("\n") == len(paths)
