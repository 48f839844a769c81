"""Digests against hashlib and xxhash, and files against their records."""

import hashlib
import random
from pathlib import Path

import numpy as np
import pytest
import xxhash
from support.command import failure, result, rows, run, text
from support.models import llama_gguf_tensors, llama_tensors, write_llama, write_llama_gguf
from support.stores import cache_snapshot, ollama_model
from support.torch_files import write_torch
from support.writers import write, write_safetensors

pytest_plugins = "support.hub_fixture"

ALGORITHMS = {"xxh3": xxhash.xxh3_128, "sha256": hashlib.sha256, "xxh64": xxhash.xxh64}
SHARD = "model-00002-of-00003.safetensors"


def model_digest(tensors, function):
    """As docs/hash.md defines it. Each tensor is (type, shape, bytes)."""
    whole = function()
    for name in sorted(tensors, key=str.encode):
        kind, shape, data = tensors[name]
        for field in map(str.encode, (name, kind, ",".join(map(str, shape)), function(data).hexdigest())):
            whole.update(b"%d:%s," % (len(field), field))
    return whole.hexdigest()


def flip_last_byte(path):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def statuses(*args, **options):
    return {
        name: row["status"] for name, row in rows("hash", *args, "--verify", table="files", **options).items()
    }


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_digests_of_tensors_of_every_size_agree_with_the_reference(hub, algorithm):
    chance, function = random.Random(1), ALGORITHMS[algorithm]
    sizes = [0, 1, 16, 240, 241, 1024, 256 << 10, (256 << 10) + 1, (4 << 20) + 3]
    sizes += [chance.randrange(1 << chance.randrange(19)) for _ in range(60)]
    tensors = {
        f"{chance.choice('aZé模')}.{i}": ("U8", [size], chance.randbytes(size))
        for i, size in enumerate(sizes)
    }
    hub.add("org/repo", write_safetensors("m.safetensors", tensors))
    runs = [("m.safetensors", threads, isa) for threads, isa in ((1, "baseline"), (5, ""))] + [
        ("org/repo", 0, "")
    ]
    for source, threads, isa in runs:
        found = result("hash", source, "--algorithm", algorithm, "--threads", threads, env={"ASSAY_ISA": isa})
        expected = [(name, function(data).hexdigest()) for name, (*_, data) in tensors.items()]
        assert [(row["name"], row["digest"]) for row in found["tensors"]] == expected
        assert found["model"] == model_digest(tensors, function)


def test_the_model_digest_of_the_documented_example_never_changes():
    tensors = {"w": ("U8", [2, 3], bytes(range(6))), "b": ("F32", [], bytes(4))}
    write_safetensors("m.safetensors", tensors)
    for algorithm, pinned in (
        ("xxh3", "57a56c2d2898d0282de061436f7536b5"),
        ("sha256", "efd58d4c6a7da5ae8cbe37271d5b022f4f00e0e96743bc27b3fb4a7acfdb3bf1"),
    ):
        assert result("hash", "m.safetensors", "--algorithm", algorithm)["model"] == pinned
        assert model_digest(tensors, ALGORITHMS[algorithm]) == pinned


def test_only_names_types_shapes_and_values_count():
    tensors = llama_tensors()
    write_llama("plain")
    write_llama("sharded", tensors=dict(reversed(tensors.items())), shards=4)
    write_torch("pickled.pt", tensors)
    write_llama_gguf("same.gguf", {"general.alignment": 256}, tensors, alignment=256)
    norm = tensors.pop("model.norm.weight")
    changes = {"renamed": {"norm": norm}, "dropped": {}}
    for change, value in ("retyped", norm.view(np.int32)), ("reshaped", norm[None]), ("edited", -norm):
        changes[change] = {"model.norm.weight": value}
    for change, changed in changes.items():
        write_llama(change, tensors=tensors | changed)
    same = {result("hash", source)["model"] for source in ("plain", "sharded", "pickled.pt", "same.gguf")}
    assert len(same) == 1
    assert len(same | {result("hash", change)["model"] for change in changes}) == 1 + len(changes)


def test_views_and_tied_weights_hash_as_their_elements_in_order():
    grid = np.random.default_rng(0).random((700, 900), np.float32)
    tensors = {"whole": grid, "tied": grid, "turned": grid.T, "sliced": grid[5::3, 7:99], "rows": grid[2:4]}
    found = rows("hash", write_torch("views.pt", tensors))
    assert {name: row["digest"] for name, row in found.items()} == {
        name: xxhash.xxh3_128_hexdigest(values.tobytes()) for name, values in tensors.items()
    }


def test_part_of_a_model_never_gets_the_digest_of_a_model():
    write("cut.gguf", write_llama_gguf().read_bytes()[:-99])
    cut = result("hash", "cut.gguf", status=2)
    *whole, last = cut["tensors"]
    assert [row["digest"] for row in whole] == [
        xxhash.xxh3_128_hexdigest(v) for v in llama_gguf_tensors().values()
    ][:-1]
    assert cut["model"] is last["digest"] is None and last["unreadable"]

    write_llama(shards=3)
    assert result("hash", "llama", "--match", "lm_head.*")["model"] is None
    assert result("hash", f"llama/{SHARD}", "--single")["model"] is None
    assert "no tensors that match nothing" in failure("hash", "llama", "--match", "nothing")
    Path("llama", SHARD).unlink()
    assert result("hash", "llama", status=2)["model"] is None


def test_brief_gives_one_line_or_row_for_each_model():
    digest = result("hash", write_llama())["model"]
    assert text("hash", "llama", "--brief") == f"{digest}  llama (xxh3 of 30 tensors)\n"
    assert text("hash", "llama", "./llama", "--brief", "--csv").split() == [
        "source,model",
        f"llama,{digest}",
        f"./llama,{digest}",
    ]


def test_a_cached_snapshot_is_verified_by_the_names_of_its_blobs():
    snapshot = cache_snapshot("cache", "org/repo", write_llama(shards=3))
    blob = (snapshot / SHARD).resolve()
    shared = write("cache/blobs/ab/" + "ab" * 32, blob.read_bytes())
    blob.unlink()
    blob.symlink_to(shared.absolute())
    assert set(statuses(snapshot).values()) == {"matches"}
    flip_last_byte(shared)
    flip_last_byte(snapshot / "config.json")
    write(snapshot / SHARD.replace("2", "1"), "no header is left")
    (snapshot / SHARD.replace("2", "3")).unlink()
    wrong = {name: status for name, status in statuses(snapshot, status=1).items() if status != "matches"}
    assert sorted(wrong.items()) == [
        ("config.json", "differs"),
        (SHARD.replace("2", "1"), "differs"),
        (SHARD, "differs"),
        (SHARD.replace("2", "3"), "missing"),
    ]


def test_an_ollama_blob_is_verified_by_its_manifest():
    blob = ollama_model("store", "registry.ollama.ai/library/tiny/latest", write_llama_gguf())
    assert result("hash", "ollama://tiny", "--verify", env={"OLLAMA_MODELS": "store"})["verified"]
    flip_last_byte(blob)
    assert statuses("ollama://tiny", env={"OLLAMA_MODELS": "store"}, status=1) == {blob.name: "differs"}


def test_files_without_a_record_are_verified_against_their_repository(hub):
    hub.add("org/repo", write_llama("published"))
    hub.add("org/gguf", write_llama_gguf("m-Q8_0.gguf"))
    write_llama("copy")
    write_llama_gguf("renamed.gguf")
    assert "--against org/repo" in run("hash", "copy", "--verify", status=2).stderr
    assert statuses("renamed.gguf", "--against", "org/gguf:Q8_0") == {"renamed.gguf": "matches"}
    flip_last_byte("copy/model.safetensors")
    found = statuses("copy", "--against", "org/repo", status=1)
    assert (found["model.safetensors"], found["config.json"]) == ("differs", "matches")
    assert hub.seen("resolve") == []
    assert result("hash", "org/repo", "--verify")["verified"]
