"""Files that are not what they seem, and places that are not files."""

import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from support.command import failure, result, strict_json, text
from support.models import llama_config, write_llama
from support.torch_files import write_legacy_torch, write_torch
from support.writers import write, write_gguf, write_safetensors

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5368709120\n"


def errors_of_each(sources, *options):
    lines = text("check", *sources, *options, "--json", status=1).split("\n")[:-1]
    return [
        {each["rule"] for each in strict_json(line)["findings"] if each["severity"] == "error"}
        for line in lines
    ]


@pytest.mark.parametrize("name", ["model.gguf", "model.safetensors"])
@pytest.mark.parametrize(
    ("content", "says"),
    [
        (POINTER, "LFS pointer to a file of 5.00 GiB"),
        (POINTER.replace("\n", "\r\n"), "LFS pointer to a file of 5.00 GiB"),
        ("\ufeff\n<!DOCTYPE html><html>", "web page"),
        ('{"error":"Entry not found"}', "Entry not found"),
        ("Access to this model is restricted.", "Access to this model"),
        (b"", "empty (0 bytes)"),
        (bytes(600), "zeros"),
        (struct.pack("<I", 0x67676A74) + bytes(60), "GGJT format that came before GGUF"),
        (b"\x1f\x8b\x08" + bytes(60), "gzip"),
        (struct.pack("<II", 224, 19) + b"blk.0.attn_q.weight" + bytes(60), "importance matrix"),
        (bytes(range(255, 0, -1)), "not a checkpoint"),
    ],
)
def test_a_file_is_called_what_it_really_is(name, content, says):
    message = failure("info", write(f"folder/{name}", content))
    assert message.startswith(f"folder/{name}: ") and says in message


def test_a_slice_of_a_file_says_how_to_join_it():
    assert "with cat" in failure("info", write("m.gguf.part2of3", bytes(range(255, 0, -1))))


def test_a_pointer_in_a_folder_leaves_the_config_to_show():
    write(write_llama() / "model.safetensors", POINTER)
    summary = result("info", "llama")
    assert (summary["architecture"], summary["damage"][0]["rule"]) == ("llama", "lfs-pointer")
    assert "LFS" in failure("info", "llama/model.safetensors")


@pytest.mark.parametrize(
    "save",
    [
        lambda tensors: write_gguf("m", {"text": "hello", "list": ["a", "bc"], "numbers": [1, 2]}, tensors),
        lambda tensors: write_safetensors("m", tensors),
        lambda tensors: write_torch("m", tensors),
        lambda tensors: write_legacy_torch("m", tensors),
        lambda tensors: write_legacy_torch("m", tensors, protocol=4),
    ],
    ids=["gguf", "safetensors", "zip", "legacy", "framed"],
)
def test_a_file_cut_at_any_length_is_called_truncated(save):
    whole = save({"a": np.ones((2, 4), np.float32), "b": np.ones(8, np.float32)}).read_bytes()
    paths = [write(f"cut/{length}", whole[:length]) for length in range(4, len(whole))]
    for path, found in zip(paths, errors_of_each(paths), strict=True):
        assert "truncated" in found, path


@pytest.mark.parametrize("file", ["config.json", "model.safetensors.index.json", "tokenizer.json"])
def test_a_json_file_cut_at_any_length_is_called_broken(file):
    whole = {
        "config.json": {"model_type": "é😀", "a": [-1.5e-3, True, None, {}]},
        "model.safetensors.index.json": {"metadata": {}, "weight_map": {"t": "shard.safetensors"}},
        "tokenizer.json": {"added_tokens": [], "model": {"vocab": {"}": 0, "a": 1}, "merges": [["a", "}"]]}},
    }[file]
    whole = json.dumps(whole, ensure_ascii=False).encode()
    folders = [write(f"cut/{length}/config.json", {"vocab_size": 2}).parent for length in range(len(whole))]
    for length, folder in enumerate(folders):
        write(folder / file, whole[:length])
    for folder, found in zip(folders, errors_of_each(folders, "--deep"), strict=True):
        assert "unreadable-json" in found, folder


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ('{\n  "a": 1,\n}', "line 3, column 1: a trailing comma"),
        ('{\n  "é": 1.\n  "b": 2}', "line 2, column 9: expected a comma"),
        ('{\n<<<<<<< HEAD\n  "a": 1}', "line 2, column 1: a merge conflict marker"),
        ('{"a": True}', "line 1, column 7: a Python word"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": 1 // why\n}', "a comment"),
        ('{"path": "C:\\models"}', "an invalid escape"),
        ('{"a": ', "ends too soon"),
        ("", "ends too soon"),
        ("[1]", "expected an object"),
        ('{"a": "é"}'.encode("latin-1"), "not UTF-8"),
        ('{"a": 1}'.encode("utf-16"), "UTF-16"),
    ],
)
def test_broken_json_is_placed_and_explained_and_the_weights_still_show(config, says):
    write(write_llama() / "config.json", config)
    summary = result("info", "llama")
    (found,) = summary["damage"]
    assert found["message"].startswith("config.json: ") and says in found["message"]
    assert summary["tensor_count"] == 30


def test_a_byte_order_mark_is_read_past_and_named():
    config = write_llama(config=llama_config()) / "config.json"
    write(config, "\ufeff" + config.read_text().replace("\n", "\r\n"))
    summary = result("info", "llama")
    assert (summary["architecture"], summary["damage"][0]["rule"]) == ("llama", "byte-order-mark")


def test_a_pipe_a_device_and_a_link_loop_are_refused_without_waiting():
    os.mkfifo("pipe.gguf")
    Path("loop.gguf").symlink_to("loop.gguf")
    assert "not a regular file" in failure("info", "pipe.gguf")
    assert "not a regular file" in failure("info", "/dev/zero")
    assert "symbolic links" in failure("info", "loop.gguf")
    assert "./absent.gguf: No such file" in failure("info", "./absent.gguf")
