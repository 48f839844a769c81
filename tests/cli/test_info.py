"""What the summary says."""

import math

import pytest
from support.command import result, text
from support.models import (
    TEMPLATE,
    llama_config,
    llama_gguf_keys,
    llama_shapes,
    write_llama,
    write_llama_gguf,
)
from support.writers import write, write_folder

TOOL_TEMPLATE = "{{ tools }}{% if m.role == 'tool' %}{% endif %}{{ m.tool_calls }}"


def specials(source):
    return [(t["role"], t["id"], t["text"]) for t in result("info", source)["special_tokens"]]


def templates(source):
    return [
        (t["name"], t["origin"], t["characters"], t["tools"])
        for t in result("info", source)["chat_templates"]
    ]


@pytest.mark.parametrize("make", [write_llama, write_llama_gguf])
def test_a_folder_and_its_gguf_are_described_alike(make):
    source = make()
    summary, parameters = result("info", source), sum(map(math.prod, llama_shapes(llama_config()).values()))
    assert (summary["architecture"], summary["parameters"]) == ("llama", parameters)
    assert (summary["tensor_count"], summary["tensor_bytes"], summary["bits_per_weight"]) == (
        30,
        4 * parameters,
        32,
    )
    assert summary["types"] == [
        {"name": "F32", "count": 30, "parameters": parameters, "bytes": 4 * parameters, "share": 1}
    ]
    stated = {
        key: value
        for key, value in summary["dimensions"].items()
        if value is not None and key != "activation"
    }
    assert stated == {
        "context": 512, "blocks": 3, "width": 32, "feed_forward": 64, "heads": 4, "kv_heads": 2,
        "head_size": 8, "vocabulary": 96, "rope_base": 10000, "tied": False,
    }  # fmt: skip
    assert specials(source) == [("bos", 0, "<|endoftext|>"), ("eos", 2, "<|im_end|>")]
    assert [t[2:] for t in templates(source)] == [(len(TEMPLATE), False)]


def test_a_rich_model_fits_one_screen():
    language = llama_config(
        num_experts=8,
        num_experts_per_tok=2,
        sliding_window=128,
        layer_types=["sliding_attention", "sliding_attention", "full_attention"],
        rope_parameters={"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e6},
    )
    vision = {"depth": 12, "hidden_size": 48, "num_heads": 6}
    config = {
        "model_type": "both",
        "text_config": language,
        "vision_config": vision,
        "audio_config": {"d_model": 20},
    }
    write(write_llama() / "config.json", config)
    lines = text("llama").splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    for phrase in (
        "512, sliding window 128",
        "3, 2 sliding_attention, 1 full_attention",
        "8, 2 used for each token",
        "base 1000000, scaling yarn, factor 4",
        "12 blocks, width 48, 6 heads",
        "width 20",
        "eos 2 <|im_end|>",
    ):
        assert any(line.endswith(phrase) for line in lines), phrase


def test_active_parameters_leave_out_the_experts_that_a_token_skips():
    tensors = {f"layers.0.mlp.experts.{e}.weight": ("F16", (100,)) for e in range(8)}
    tensors["layers.0.mlp.shared_experts.weight"] = ("F16", (30,))
    summary = result("info", write_folder("m", {"num_local_experts": 8, "num_experts_per_tok": 2}, tensors))
    assert (summary["parameters"], summary["active_parameters"]) == (830, 230)


def test_a_gguf_names_its_recipe_and_settings_that_vary_by_layer():
    write_llama_gguf(
        keys=llama_gguf_keys() | {"general.file_type": 15, "llama.attention.head_count_kv": [2, 0, 2]}
    )
    shown = text("llama.gguf")
    assert "Q4_K_M" in shown and "2 or 0 for keys and values" in shown and "GGUF v3" in shown


def test_stop_tokens_come_from_the_generation_config_first():
    write_llama(
        generation_config={"eos_token_id": [2, 50, 500]}, tokenizer_config={"pad_token": {"content": "t7"}}
    )
    assert specials("llama")[1:] == [
        ("eos", 2, "<|im_end|>"),
        ("eos", 50, "t50"),
        ("eos", 500, None),
        ("pad", 7, "t7"),
    ]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("vocab.txt", "a\r\nb\r\n</s>\r\n"),
        ("vocab.json", {"</s>": 2, "a": 0}),
        ("tokenizer.json", {"model": {"vocab": [["a", 0.0], ["b", -1.5], ["</s>", -2]]}}),
        ("tokenizer.model", b"\n\x03\n\x01a" + b"\n\x05\n\x01b\x18\x01" + b"\n\x06\n\x04</s>" + b"\x12\x00"),
        ("added_tokens.json", {"</s>": 2}),
    ],
)
def test_a_token_is_found_in_every_kind_of_vocabulary(file, content):
    write(write_folder("m", {"eos_token_id": 2}, {}) / file, content)
    assert specials("m") == [("eos", 2, "</s>")]


def test_template_files_override_the_key_as_in_transformers():
    named = [{"name": "tool_use", "template": TOOL_TEMPLATE}, {"name": "default", "template": "é"}]
    folder = write_llama(tokenizer_config={"chat_template": named})
    write(folder / "additional_chat_templates/rag.jinja", "xy")
    assert [t[:3] for t in templates(folder)] == [
        ("default", "chat_template.jinja", len(TEMPLATE)),
        ("rag", "additional_chat_templates/rag.jinja", 2),
    ]
    (folder / "chat_template.jinja").unlink()
    (folder / "additional_chat_templates/rag.jinja").unlink()
    assert templates(folder) == [
        ("default", "tokenizer_config.json", 1, False),
        ("tool_use", "tokenizer_config.json", len(TOOL_TEMPLATE), True),
    ]


@pytest.mark.parametrize(
    ("card", "bases"),
    [
        ("---\nbase_model: org/one\n---\n# Title\n", ["org/one"]),
        ("\ufeff---\r\nbase_model:\r\n  - 'org/one'\r\n  - org/two # why\r\n---\r\n", ["org/one", "org/two"]),
        ('---\ntags: &t [a]\nagain: *t\nbase_model: ["org/one"]\n---\n', ["org/one"]),
        ("# Title\nbase_model: not/this\n", []),
        ("---\nbase_model: [unclosed\n---\n", []),
    ],
)
def test_base_models_come_from_the_card(card, bases):
    write(write_llama() / "README.md", card)
    summary = result("info", "llama")
    assert (summary["base_models"], summary["damage"]) == (bases, [])


def test_listings_can_be_appended():
    summary = result("info", write_llama(), "--metadata", "--tensors")
    assert summary["metadata"]["hidden_size"] == 32 and len(summary["tensors"]) == 30
