"""The limits on files in docs/limits.md, under a cap on memory and processor time."""

import os
import pickle
import struct

import numpy as np
import pytest
import xxhash
from support.adapters import write_peft
from support.command import findings, result, run
from support.models import llama_config, write_llama
from support.processes import capped
from support.torch_files import view, write_archive, write_torch
from support.writers import GgufEncoder, framed, write, write_gguf, write_safetensors, write_sparse

pytestmark = pytest.mark.optimized

MIB = 2**20
INDEX = "model.safetensors.index.json"
ONE = np.ones(1, np.float32)
GGUF = GgufEncoder(3, "<")


def gguf(tensors, keys, table=b"", zeros=0):
    return write_sparse("m.gguf", b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + table, [], zeros)


def gguf_key(kind, value, zeros=0):
    return gguf(0, 1, GGUF.string("k") + GGUF.tag(kind) + value, zeros)


def array_of(kind, count):
    return GGUF.tag(kind) + struct.pack("<Q", count)


def beside_a_model(file, content, zeros=0):
    return write_sparse(write_llama(shards=2) / file, content.encode(), [], zeros).parent


def with_pickle(data):
    return write_archive("m.pt", {"data.pkl": data})


def one_shard_under_many_names(count, tensors):
    first = write_gguf(f"m/m-00001-of-{count:05}.gguf", {}, [("", (0, (0,), 0))] * tensors)
    for number in range(2, count + 1):
        os.link(first, f"m/m-{number:05}-of-{count:05}.gguf")
    return first


def index_of(entries):
    return beside_a_model(INDEX, '{"metadata":{},"weight_map":{' + ",".join(entries) + "}}")


def repeating_yaml(levels, item):
    return "a0: &a0 x\n" + "".join(
        f"a{i + 1}: &a{i + 1} {item.replace('*', f'*a{i}')}\n" for i in range(levels)
    )


PAST_A_LIMIT = {
    "tensors in a GGUF": ("4,000,000", lambda: gguf(4_000_001, 0)),
    "tensors in an index": ("4,000,000", lambda: index_of(['"":""'] * 4_000_001)),
    "tensors in shards": ("4,000,000", lambda: one_shard_under_many_names(2000, 20_000), 1024),
    "shards": ("100,000", lambda: index_of(f'"":"{i}"' for i in range(100_001))),
    "dimensions in a GGUF": ("64", lambda: write_gguf("m.gguf", {}, {"t": (0, (1,) * 65, 4)})),
    "dimensions in safetensors": ("64", lambda: write_safetensors("m", {"t": ("U8", (1,) * 65)})),
    "dimensions in a pickle": ("64", lambda: write_torch("m.pt", view(ONE, 0, (1,) * 65, (1,) * 65))),
    "GGUF keys": ("100,000", lambda: gguf(0, 100_001)),
    "a GGUF string": ("134,217,728", lambda: gguf_key("string", struct.pack("<Q", 128 * MIB + 1), 129 * MIB)),
    "a GGUF array": ("1,073,741,824", lambda: gguf_key("array", array_of("u8", 2**30 + 1), 2**30 + 1)),
    "GGUF nesting": ("16", lambda: gguf_key("array", array_of("array", 1) * 17, 64)),
    "GGUF items held": (
        "16 million",
        lambda: gguf_key("array", array_of("array", 1) + array_of("u8", 16_000_000), 16_000_000),
    ),
    "a safetensors header": (
        "100,000,000",
        lambda: write_sparse("m", struct.pack("<Q", 100_000_001) + b"{", [], 100_000_000),
    ),
    "a JSON file": ("512 MiB", lambda: beside_a_model("config.json", "{", 512 * MIB)),
    "JSON nesting": ("128", lambda: beside_a_model("config.json", '{"a":' * 100_000)),
    "a JSON string": ("128 MiB", lambda: beside_a_model("config.json", '{"' + "a" * 129 * MIB + '":1}')),
    "a JSON number": ("4,400", lambda: beside_a_model("config.json", '{"a":' + "1" * 4401 + "}")),
    "JSON values": ("8 million", lambda: beside_a_model("config.json", '{"a":[' + '"",' * 8_000_000 + "0]}")),
    "a template": ("4 MiB", lambda: beside_a_model("chat_template.jinja", "a", 4 * MIB)),
    "a recipe": ("4 MiB", lambda: beside_a_model("recipe.yaml", "a", 4 * MIB)),
    "YAML nesting": ("128", lambda: beside_a_model("recipe.yaml", "a: " + "[" * MIB)),
    "YAML nesting by aliases": ("128", lambda: beside_a_model("recipe.yaml", repeating_yaml(200, "[*]"))),
    "YAML aliases": ("4 MiB", lambda: beside_a_model("recipe.yaml", repeating_yaml(60, "[*, *]"))),
    "a pickle's objects": ("1 GiB", lambda: with_pickle(b"]0" * 10_000_000 + b"N."), 1536),
    "a pickle's nesting": ("1,000", lambda: with_pickle(b"N" + b"\x85" * 100_000 + b".")),
    "a pickle's paths": ("64 times", lambda: with_pickle(b"N" + b"2\x86" * 100 + b".")),
    "views": ("64 times", lambda: write_torch("m.pt", view(ONE, 0, (2**50,), (0,)))),
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_by_name(what):
    limit, make, *memory = PAST_A_LIMIT[what]
    source = make()
    answer = result(
        "stats" if what == "views" else "check", source, "--threads", 2, status=(0, 1, 2), **capped(*memory)
    )
    said = [each["message"] for each in answer.get("findings", [])] or [str(answer)]
    assert [message for message in said if "limit" in message and limit in message], said


def test_only_the_start_of_a_huge_card_or_vocabulary_is_read():
    folder = beside_a_model("README.md", "---\nbase_model: org/base\n---\n", 2**32)
    (folder / "tokenizer.json").unlink()
    write_sparse(folder / "vocab.txt", b"a\nb\nthe end\n", [], 2**32)
    shown = run("info", folder, **capped()).stdout
    assert "org/base" in shown and "the end" in shown


def test_mistyped_settings_are_mended_up_to_their_limit():
    config = {}
    for _ in range(100):
        config = {"hidden_size": 32.0, "vision_config": config}
    write(write_llama() / "config.json", llama_config(vision_config=config))
    assert [each["rule"] for each in findings("llama", **capped())].count("setting-type") == 64


def test_a_pickles_plain_values_are_kept_up_to_their_limits():
    values = {"list": [0] * 1025, "text": "a" * (MIB + 1)} | dict.fromkeys(range(100_001), 0)
    kept = result("meta", with_pickle(pickle.dumps(values, 2)), **capped())["metadata"]
    assert list(kept) == [f"pickle.{i}" for i in range(100_000)]


def test_a_pattern_that_backtracks_without_end_is_given_up():
    pair = {f"{'a' * 60}.lora_{half}.weight": ("F32", (4, 4)) for half in "AB"}
    folder = write_peft(tensors=pair, target_modules="(a|aa)+b", alpha_pattern={"(a|aa)+[bc]": 1})
    assert result("stats", folder, **capped())["updates"][0]["scale"] == 2


def test_names_that_collide_in_the_unkeyed_hash_cost_no_more_than_others():
    """XXH3 multiplies the first two words of a name, each mixed with its key: here one becomes zero."""
    names = [bytes.fromhex("b8fe6c3923a44bbe") + b"%08d" % i + b"." * 16 for i in range(300_000)]
    assert xxhash.xxh3_64_digest(names[0]) == xxhash.xxh3_64_digest(names[-1])
    path = write_gguf("m.gguf", {}, dict.fromkeys(names, (0, (0,), 0)))
    assert result("info", path, **capped())["tensor_count"] == len(names)


def test_an_order_that_defeats_quicksort_is_sorted():
    half = 100_000
    places = [i if i % 2 else half + i - 1 for i in range(1, half + 1)] + list(range(2, 2 * half + 1, 2))
    header = ",".join(f'"{at}":{{"dtype":"U8","shape":[1],"data_offsets":[{at - 1},{at}]}}' for at in places)
    summary = result("info", write("m", framed("{" + header + "}", bytes(len(places)))), **capped())
    assert (summary["tensor_count"], summary["damage"]) == (len(places), [])
