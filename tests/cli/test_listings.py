"""The `tensors` and `meta` commands."""

import itertools
import random
import re

import pytest
from support.command import failure, result, rows, text
from support.models import TEMPLATE, llama_config, write_llama, write_llama_gguf
from support.writers import write_gguf, write_safetensors


def expand(folded):
    """Every name that a folded one stands for."""
    choices = []
    for position, part in enumerate(re.split(r"\[([\d,-]+)\]", folded)):
        runs = [[int(end) for end in run.split("-")] for run in part.split(",")] if position % 2 else []
        choices.append([str(n) for run in runs for n in range(run[0], run[-1] + 1)] or [part])
    return ["".join(parts) for parts in itertools.product(*choices)]


def test_the_order_is_that_of_the_disk_unless_asked():
    write_safetensors("m", {"l.10.w": ("U8", (2,)), "l.2.w": ("U8", (1,)), "a": ("U8", (3,))})
    assert list(rows("tensors", "m")) == ["l.10.w", "l.2.w", "a"]
    assert list(rows("tensors", "m", "--sort", "name")) == ["a", "l.2.w", "l.10.w"]
    assert list(rows("tensors", "m", "--sort=size")) == ["a", "l.10.w", "l.2.w"]


def test_totals_cover_what_is_shown_and_the_whole():
    write_safetensors("m", {"a.bias": ("F32", (2**18,)), "a.weight": ("F32", (3 * 2**17,))})
    listing = result("tensors", "m", "--match", "*.weight")
    assert (listing["shown"], listing["total"]) == (
        {"count": 1, "bytes": 3 * 2**19},
        {"count": 2, "bytes": 5 * 2**19},
    )
    shown = text("tensors", "m", "--match", "*.weight")
    assert "1,572,864  1.50" in shown and "(1.50 MiB) shown, of 2 tensors" in shown


def test_moe_only_keeps_routed_experts_in_every_naming():
    routed = [
        "blk.0.ffn_up_exps.weight",
        "l.0.mlp.experts.3.w1.weight",
        "l.0.mlp.experts.down_proj",
        "l.0.mlp.switch_mlp.up.weight",
    ]
    others = ["blk.0.ffn_up_shexp.weight", "blk.0.ffn_gate_inp.weight", "l.0.mlp.shared_experts.up.weight"]
    write_safetensors("m", dict.fromkeys(others + routed, ("U8", (1,))))
    assert list(rows("tensors", "m", "--moe-only")) == routed


def test_groups_add_up():
    write_safetensors(
        "m",
        {"l.1.a": ("F32", (2,)), "l.0.a": ("F32", (2,)), "l.0.b": ("U8", (4,)), "out.weight": ("U8", (20,))},
    )

    def groups(by):
        return [
            (g["name"], g["count"], g["bytes"], g["share"])
            for g in result("tensors", "m", "--group", by)["groups"]
        ]

    assert groups("layer") == [("l.0", 2, 12, 0.3), ("l.1", 1, 8, 0.2), ("out", 1, 20, 0.5)]
    assert groups("type") == [("F32", 2, 16, 0.4), ("U8", 2, 24, 0.6)]


def test_repeated_layers_fold_into_one_row():
    assert rows("tensors", write_llama_gguf(), "--fold")["blk.[0-2].attn_q.weight"]["count"] == 3


@pytest.mark.parametrize("seed", range(5))
def test_folded_names_stand_for_exactly_the_tensors_that_are_there(seed):
    chance = random.Random(seed)
    names = [f"l.{i}.{part}" for i in range(12) for part in ["norm", *(f"e.{e}.w" for e in range(4))]]
    tensors = {name: ("U8", (1 + (chance.random() < 0.1),)) for name in names if chance.random() < 0.9}
    folded = result("tensors", write_safetensors("m", tensors), "--fold")["tensors"]
    assert len(folded) < len(tensors) / 2
    unfolded = [(name, ("U8", tuple(row["shape"]))) for row in folded for name in expand(row["name"])]
    assert sorted(unfolded) == sorted(tensors.items())
    assert all(row["count"] == len(expand(row["name"])) for row in folded)


def test_a_folders_keys_are_dotted_after_their_files():
    write_llama(config=llama_config(nested={"a": {"b": [1, 2]}, "empty": {}}), generation_config={"top_k": 5})
    metadata = result("meta", "llama")["metadata"]
    assert (metadata["hidden_size"], metadata["nested.a.b"], metadata["nested.empty"]) == (32, [1, 2], {})
    assert (metadata["generation_config.top_k"], metadata["__metadata__.format"]) == (5, "pt")
    assert list(result("meta", "llama", "--match", "nested.a*")["metadata"]) == ["nested.a.b"]
    assert text("meta", "llama", "nested.a") == '{"b":[1,2]}\n'
    assert "Did you mean hidden_size?" in failure("meta", "llama", "hiden_size")


@pytest.mark.parametrize("make", [write_llama, write_llama_gguf])
def test_one_value_is_printed_raw(make):
    assert text("meta", make(), "tokenizer.chat_template") == TEMPLATE


def test_text_abridges_long_values_and_gives_their_true_length():
    write_gguf(
        "m",
        {"tokens": [f"t{i}" for i in range(5000)], "short": list(range(300)), "text": "x" * 900, "eps": 1e-5},
    )
    lines = text("meta", "m").splitlines()
    assert max(map(len, lines)) < 130
    assert [line.split()[1] for line in lines[1:]] == ["string[]", "u32[]", "string", "f32"]
    assert [line.split("(")[-1] for line in lines[1:4]] == ["5,000 items)", "300 items)", "900 characters)"]
    assert lines[4].endswith(" 1e-05")
    assert len(result("meta", "m", "tokens")["metadata"]["tokens"]) == 5000


def test_a_table_of_tokens_is_one_line_of_text():
    write_llama(tokenizer_config={"added_tokens_decoder": {str(i): {"content": f"t{i}"} for i in range(90)}})
    assert text("meta", "llama").count("added_tokens_decoder") == 1
    assert result("meta", "llama")["metadata"]["tokenizer_config.added_tokens_decoder.89.content"] == "t89"


@pytest.mark.parametrize("make", [write_llama, write_llama_gguf])
def test_roles_are_the_same_in_every_format(make):
    listed = {(row["layer"], row["role"]) for row in result("tensors", make(), "--roles")["tensors"]}
    assert len(listed) == 30 and {(None, "token_embd"), (2, "attn_q"), (0, "ffn_down")} <= listed
