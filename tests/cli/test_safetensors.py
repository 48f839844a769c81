"""Reading safetensors files, held to the verdict of the safetensors package."""

import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import safetensors
from safetensors.numpy import save_file
from support.command import result, rows, strict_json, text
from support.writers import DTYPE_BITS, framed, write, write_safetensors


def entry(start=0, end=4, dtype='"U8"', shape="[4]"):
    return f'{{"dtype":{dtype},"shape":{shape},"data_offsets":[{start},{end}]}}'


def reference_reads(stored):
    try:
        return {
            name: (t["dtype"], t["shape"], bytes(t["data"])) for name, t in safetensors.deserialize(stored)
        }
    except safetensors.SafetensorError:
        return None


def assay_reads(listing, stored):
    if "error" in listing or any(each["severity"] == "error" for each in listing["damage"]):
        return None
    return {
        t["name"]: (t["type"], t["shape"], stored[t["offset"] :][: t["bytes"]]) for t in listing["tensors"]
    }


def assert_same_verdicts(files):
    paths = [write(f"{number}/f", stored) for number, stored in enumerate(files)]
    lines = text("tensors", *paths, "--json", status=(0, 2)).split("\n")[:-1]
    assert len(lines) == len(files)
    for stored, line in zip(files, lines):
        assert assay_reads(strict_json(line), stored) == reference_reads(stored), stored


def test_all_22_dtypes_are_sized_as_the_reference_sizes_them():
    chance = random.Random(0)
    tensors = {dtype: (dtype, (3, 8), chance.randbytes(3 * bits)) for dtype, bits in DTYPE_BITS.items()}
    stored = write_safetensors("m.safetensors", tensors).read_bytes()
    assert len(reference_reads(stored)) == 22
    assert_same_verdicts([stored])


def test_a_file_that_the_reference_wrote_is_listed_in_disk_order():
    tensors = {
        "b": np.zeros((2, 3), np.float16),
        "a": np.zeros((), np.int64),
        "é\n": np.zeros((0, 4), np.uint8),
    }
    save_file(tensors, "m.safetensors", {"note": "二"})
    listed = rows("tensors", "m.safetensors")
    assert {name: tuple(row["shape"]) for name, row in listed.items()} == {
        n: t.shape for n, t in tensors.items()
    }
    assert [row["offset"] for row in listed.values()] == sorted(row["offset"] for row in listed.values())
    assert result("meta", "m.safetensors")["metadata"] == {"__metadata__.note": "二"}


def test_odd_headers_get_the_verdict_of_the_reference():
    one = entry()
    entries = [
        json.dumps(json.loads(one), indent=1, sort_keys=True),
        '["U8",[4],[0,4]]',
        '["U8",[4],[0,4],0]',
        '{"dtype":"U8","shape":[4]}',
        *(
            entry(dtype=dtype)
            for dtype in ('{"U8":null}', '"u8"', '"Q8_0"', '""', '"F32"', '"F6_E2M3"', '"U80"')
        ),
        *(entry(shape=shape) for shape in ("[4.0]", "[-4]", "[04]", "[2,2,]", "4", f"[{2**64}]", "[2, 2]")),
        *(entry(*span) for span in ((4, 0), (1, 5), (0, 3), (0, "4,4"), ("-0", 4), (0, "4e0"))),
        *(f"{one[:-1]},{more}}}" for more in ('"extra":[{},1e3]', '"extra":NaN', '"shape":[4]')),
    ]
    headers = [
        *(f'{{"a":{each}}}' for each in entries),
        *(f'{{"empty":{entry(0, 0, shape="[0]")},"a":{each}}}' for each in entries),
        f' {{ "a" : {one} }}',
        f'{{"a":{one},"a":{one}}}',
        f'{{"a":{entry(0, 2, shape="[2]")},"a":{entry(2, 4, shape="[2]")}}}',
        f'{{"a":{one},"b":{one}}}',
        f'{{"b":{entry(2, 4, shape="[2]")},"a":{entry(0, 2, shape="[2]")}}}',
        f'{{"a":{one},"inside":{entry(2, 2, shape="[0]")}}}',
        f'{{"a":{one},"after":{entry(4, 4, shape="[0,9]")}}}',
        *(f'{{"__metadata__":{m},"a":{one}}}' for m in ("null", "{}", '{"k":1}', '{"k":"1","k":"2"}', "[]")),
        f'{{"__metadata__":null,"__metadata__":null,"a":{one}}}',
        *(f'{{"{name}":{one}}}' for name in ("", "\\u0000", "\\ud83d\\ude00", "\\ud83d", "\\x", "\t")),
        f'\ufeff{{"a":{one}}}',
        f'{{"a":{one}}}\0',
        f'{{"a":{one},}}',
        b'{"\xff":' + one.encode() + b"}",
    ]
    assert_same_verdicts([framed(header, b"1234") for header in headers] + [framed("{}")])


@pytest.mark.parametrize("seed", range(2))
def test_mutated_files_get_the_verdict_of_the_reference(seed):
    chance = random.Random(seed)
    tensors = {name: np.arange(size, dtype=np.int16).reshape(-1, 2) for name, size in zip("abc", (4, 12, 2))}
    sound, files = write_safetensors("m", tensors, {"k": "v"}).read_bytes(), []
    for _ in range(500):
        stored = bytearray(sound)
        for _ in range(chance.choice([1, 1, 2])):
            stored[chance.randrange(len(stored))] = chance.choice(b'0123468 ,:"[]{}\\-.eaF\x00\xc3')
        files.append(bytes(stored))
    assert_same_verdicts(files)


def test_a_header_longer_than_the_read_window_is_whole():
    names = [f"layers.{i}.{'é' * (i % 40)}" for i in range(6000)] + ["n" * 200_000]
    stored = write_safetensors("m", {name: ("BF16", (i % 7, 3)) for i, name in enumerate(names)}).read_bytes()
    assert_same_verdicts([stored])


def test_bytes_after_the_end_and_missing_bytes_are_counted():
    sound = write_safetensors("m", {"first": ("F32", (8,)), "last": ("F32", (300,))}).read_bytes()
    (extra,) = result("info", write("long", sound + bytes(128)))["damage"]
    assert extra["rule"] == "trailing-bytes"
    assert "128 bytes" in extra["message"] and f"to {len(sound)} bytes" in extra["message"]
    cut = result("info", write("short", sound[:-1001]))
    assert cut["missing_bytes"] == 1001
    assert "1,001 too few" in cut["damage"][0]["message"] and "from last on" in cut["damage"][0]["message"]


def test_a_header_over_the_limit_is_refused_unread():
    Path("m").write_bytes(struct.pack("<Q", 100_000_001) + b"{" + bytes(64))
    assert "100,000,000" in result("info", "m", status=2)["error"]["message"]
