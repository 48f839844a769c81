"""Reading GGUF files. The gguf package writes or reads the other side wherever it can."""

import struct
from pathlib import Path

import gguf
import numpy as np
import pytest
from support.command import damage, failure, result, rows, run, text
from support.models import llama_gguf_keys, llama_gguf_tensors, write_llama_gguf
from support.writers import write_gguf

VALUES = {
    "u8": 200, "i8": -100, "u16": 60000, "i16": -30000, "u32": 4_000_000_000, "i32": -2_000_000_000,
    "f32": 0.25, "bool": True, "string": "línea\n二", "u64": 2**64 - 1, "i64": -(2**63), "f64": 1e-300,
}  # fmt: skip
ONE = np.ones((2, 32), np.float32)


def write_with_gguf_package(path, tensors, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    for name, (values, kind) in tensors.items():
        writer.add_tensor(name, values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_every_tensor_type_is_placed_and_sized_as_the_gguf_package_does():
    kinds = [kind for kind in gguf.GGMLQuantizationType if kind.name != "Q8_1"]  # its size is wrong there
    tensors = {
        kind.name: (np.zeros((3, 2 * gguf.GGML_QUANT_SIZES[kind][1]), np.uint8), kind) for kind in kinds
    }
    write_with_gguf_package("types.gguf", tensors)
    listed = rows("tensors", "types.gguf")
    assert list(listed) == list(tensors)
    for tensor in gguf.GGUFReader("types.gguf").tensors:
        row, ne = listed[tensor.name], tensor.shape.tolist()
        assert (row["type"], row["ne"], row["shape"]) == (tensor.tensor_type.name, ne, ne[::-1])
        assert (row["bytes"], row["offset"]) == (tensor.n_bytes, tensor.data_offset)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_value_type_reads_alike_in_every_version_and_byte_order(version, order):
    keys = {kind: (kind, value) for kind, value in VALUES.items()}
    for length in 3, 2500:
        keys |= {f"{kind}.{length}": (f"{kind}[]", [value] * length) for kind, value in VALUES.items()}
    keys["nested"] = ("i16[][]", [[1, -2], []] * 700)
    write_gguf("values.gguf", keys, {"t": ONE}, version=version, order=order)
    listed = result("meta", "values.gguf")
    assert listed["metadata"] == {key: value for key, (_, value) in keys.items()}
    assert listed["metadata_types"] == {key: kind for key, (kind, _) in keys.items()} | {"nested": "array[]"}
    assert rows("tensors", "values.gguf")["t"]["shape"] == [2, 32]
    assert result("info", "values.gguf")["gguf_version"] == version


@pytest.mark.parametrize("alignment", [1, 8, 24, 4096])
def test_offsets_follow_the_stated_alignment(alignment):
    tensors = {"a": np.full(3, 1, np.float32), "b": np.full(5, 2, np.float32)}
    stored = write_gguf("m.gguf", {"general.alignment": alignment}, tensors, alignment=alignment).read_bytes()
    for name, row in rows("tensors", "m.gguf").items():
        assert stored[row["offset"] :][: row["bytes"]] == tensors[name].tobytes()
    assert ("gguf-refused" in damage("m.gguf")) == (alignment == 24)


def test_a_special_token_deep_in_a_long_vocabulary_is_named():
    tokens = [f"token-{i}" * (i % 5 + 1) for i in range(40_000)]
    ids = {"bos": 0, "eos": 39_999, "padding": 20_481, "unknown": 40_000}
    keys = {f"tokenizer.ggml.{role}_token_id": id for role, id in ids.items()}
    write_gguf("v.gguf", {"tokenizer.ggml.tokens": tokens} | keys)
    summary = result("info", "v.gguf")
    assert {t["id"]: t["text"] for t in summary["special_tokens"]} == {
        i: [*tokens, None][i] for i in ids.values()
    }
    assert (summary["kind"], summary["dimensions"]["vocabulary"]) == ("vocabulary", 40_000)


def test_a_tensor_of_unknown_type_is_listed_with_the_room_it_has():
    write_gguf(
        "m.gguf", {}, {"new": (77, (2, 32), bytes(96)), "fork": (144, (2, 256), bytes(280)), "old": ONE}
    )
    listed = [(row["type"], row["bytes"]) for row in rows("tensors", "m.gguf").values()]
    assert listed == [("TYPE_77", 96), ("IQ4_KS", 2 * (4 + 136)), ("F32", 256)]
    assert list(damage("m.gguf")) == ["unknown-type"]


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ({"general.type": "adapter", "adapter.type": "lora"}, "adapter"),
        ({"general.type": "imatrix"}, "importance matrix"),
        ({"general.architecture": "clip"}, "projector"),
        ({"general.architecture": "llama"}, "model"),
    ],
)
def test_companions_are_told_from_models(keys, kind):
    assert result("info", write_gguf("sha256-0123", keys, {"t": ONE}))["kind"] == kind


@pytest.mark.parametrize(
    ("keys", "tensors", "options", "rule", "says"),
    [
        ([("k", 1), ("k", 2)], {}, {}, "gguf-refused", "k appears twice"),
        ({"": 1}, {}, {}, "gguf-refused", "no name"),
        ({}, {"n" * 64: ONE}, {}, "gguf-refused", "64 bytes"),
        ({}, {"t": np.ones((1,) * 5, np.float32)}, {}, "gguf-refused", "5 dimensions"),
        ({}, {"a\0x": ONE}, {}, "gguf-refused", "NUL byte after a"),
        ({}, {}, {"version": 1}, "gguf-refused", "version 1"),
        ({}, [("t", ONE), ("t", ONE)], {}, "duplicate-tensor", "named t"),
        ({}, {"a": ONE, "b": ONE, "c": ONE}, {"offsets": {"b": 0}}, "tensor-layout", "b is at offset 0"),
        ({}, {"t": (8, (2, 33), bytes(96))}, {}, "tensor-size", "rows of 33"),
        ({}, {"t": (0, (2**40, 2**40), bytes(32))}, {}, "tensor-size", "impossible"),
        ({}, {"t": (0, (2**63, 0), 0)}, {}, "tensor-size", "impossible"),
        ({"split.count": 1}, {}, {}, "split-mismatch", "llama.cpp wants u16"),
        ({}, {"t": (31, (2, 32), bytes(36))}, {}, "unknown-type", "Q4_0_4_4"),
    ],
)
def test_what_ggml_refuses_is_named_once(keys, tensors, options, rule, says):
    found = damage(write_gguf("m.gguf", keys, tensors, **options))
    assert list(found) == [rule]
    assert says in found[rule]
    assert "more like it" not in found[rule]


@pytest.mark.parametrize(
    ("after_magic", "says"),
    [
        (struct.pack("<IQQ", 3, 2**60, 0), "tensors, and the limit"),
        (struct.pack("<IQQ", 3, 0, 2**60), "keys, and the limit"),
        (struct.pack("<IQQ", 9, 0, 0), "version 9"),
        (struct.pack("<IQQQ", 3, 0, 1, 2**50), "a string claims"),
        (struct.pack("<IQQQcIIQ", 3, 0, 1, 1, b"k", 9, 8, 2**50), "an array claims"),
        (struct.pack("<IQQQcI", 3, 0, 1, 1, b"k", 13), "no value type 13"),
        (struct.pack("<IQQQcI", 3, 0, 1, 1, b"k", 9) + struct.pack("<IQ", 9, 1) * 20, "nested"),
        (struct.pack("<IQQQcI", 3, 1, 0, 1, b"t", 2**31), "dimensions"),
    ],
)
def test_absurd_counts_are_refused(after_magic, says):
    Path("m.gguf").write_bytes(b"GGUF" + after_magic + bytes(64))
    assert says in failure("info", "m.gguf")


def write_split(parts=3):
    tensors, paths = list(llama_gguf_tensors().items()), []
    for part in range(parts):
        keys = {
            "split.no": ("u16", part),
            "split.count": ("u16", parts),
            "split.tensors.count": ("i32", len(tensors)),
        }
        keys |= llama_gguf_keys() if part == 0 else {}
        paths.append(write_gguf(f"split/m-{part + 1:05}-of-{parts:05}.gguf", keys, tensors[part::parts]))
    return paths


def test_any_part_or_the_folder_stands_for_a_split_model():
    whole = result("info", write_llama_gguf())
    for source in "split", *write_split():
        summary = result("info", source)
        assert (summary["parameters"], summary["files"], summary["damage"]) == (whole["parameters"], 3, [])


def test_the_split_that_the_gguf_package_writes_is_one_model():
    write_with_gguf_package("m.gguf", dict.fromkeys("abcde", (ONE, None)), split_max_tensors=2)
    assert list(rows("tensors", "m-00002-of-00003.gguf")) == list("abcde")


def test_single_reads_one_part_and_claims_no_total():
    summary = result("info", write_split()[1], "--single")
    assert (summary["tensor_count"], summary["parameters"], summary["damage"]) == (10, None, [])


def test_a_missing_part_is_named():
    first, second, _ = write_split()
    second.unlink()
    assert "2 of 3 shards" in text("info", first)
    assert second.name in damage(first)["missing-shard"]


def test_parts_that_are_swapped_or_renamed_are_noticed():
    first, second, third = write_split()
    third.write_bytes(second.read_bytes())
    assert "its keys say part 2 of 3" in damage(first)["split-mismatch"]
    assert "part 1 of 3" in damage(first.rename("alone.gguf"))["missing-shard"]


def test_split_keys_must_have_their_exact_types():
    write_gguf(write_split()[2], {"split.no": 2, "split.count": ("u16", 3)})
    assert "split.no has the type u32" in damage("split")["split-mismatch"]


def test_only_the_first_part_needs_the_counts():
    first = {"split.no": ("u16", 0), "split.count": ("u16", 2)}
    write_gguf("optimizer-7b-00002-of-00002.gguf", {"split.no": ("u16", 1)}, {"t": ONE})
    assert not damage(
        write_gguf("optimizer-7b-00001-of-00002.gguf", first | {"split.tensors.count": ("i32", 1)})
    )
    found = damage(write_gguf("optimizer-7b-00001-of-00002.gguf", first))
    assert "lacks split.tensors.count" in found["split-mismatch"]


def test_parts_numbered_as_llama_cpp_does_not_number_them_are_read_and_faulted():
    for path in write_split():
        path.rename(str(path).replace("0000", ""))
    assert result("info", "split")["files"] == 3
    assert "NAME-00001-of-00003.gguf" in damage("split")["split-mismatch"]


def test_a_folder_of_quantizations_lists_them_but_a_projector_is_no_rival():
    write_llama_gguf("repo/m-Q8_0.gguf")
    write_gguf("repo/mmproj-F16.gguf", {"general.architecture": "clip"})
    assert result("info", "repo")["architecture"] == "llama"
    write_llama_gguf("repo/m-Q4_0.gguf")
    message = run("info", "repo", status=2).stderr
    assert "m-Q4_0.gguf" in message and "m-Q8_0.gguf" in message
