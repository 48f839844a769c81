"""The vocabulary, stop tokens and chat template, in folders and in GGUF."""

import random
from pathlib import Path

import pytest
from support.findings import alarms, found, rules, tried_fix
from support.models import llama_config, llama_gguf_keys, tokens, write_llama, write_llama_gguf
from support.writers import write, write_gguf


def added(texts):
    return {"added_tokens_decoder": {str(id): {"content": text} for id, text in texts.items()}}


def gguf_with(template=None, **changes):
    keys = llama_gguf_keys() | {f"tokenizer.ggml.{key}": value for key, value in changes.items()}
    keys |= {"tokenizer.chat_template": template} if template else {}
    return write_llama_gguf(keys={key: value for key, value in keys.items() if value is not None})


def test_tokens_past_the_embedding_are_named_with_all_three_numbers():
    said = found("tokens-without-rows", write_llama(tokenizer_config=added({96: "[PAD]", 97: "<tool>"})))[
        "said"
    ]
    assert all(
        part in said for part in ("98 tokens", "96 rows", "vocab_size = 96", "[PAD] (96)", "<tool> (97)")
    )


def test_a_mask_token_alone_past_the_embedding_is_a_note():
    assert (
        found("tokens-without-rows", write_llama(tokenizer_config=added({96: "<mask>"})))["severity"]
        == "note"
    )


def test_another_models_larger_tokenizer_is_found_without_added_tokens():
    tokenizer = {"model": {"vocab": {text: id for id, text in enumerate(tokens(200))}}}
    assert "200 tokens" in found("tokens-without-rows", write_llama(tokenizer=tokenizer))["said"]


def test_spare_rows_an_image_token_and_a_pad_of_minus_one_are_sound():
    tokenizer = {"model": {"vocab": {text: id for id, text in enumerate(tokens(80))}}}
    config = llama_config(pad_token_id=-1, eos_token_id=[0, 2])
    assert not rules(
        write_llama(config=config, tokenizer=tokenizer, tokenizer_config=added({96: "<|image|>"}))
    )
    assert not rules(gguf_with(padding_token_id=2**32 - 1))


def test_a_special_id_outside_the_vocabulary_is_one_warning():
    for source in write_llama(generation_config={"eos_token_id": 96}), gguf_with(eos_token_id=96):
        assert alarms(source) == {"special-token-range"}


@pytest.mark.parametrize(
    ("documents", "key"),
    [({}, "eos_token_id"), ({"generation_config": {"eos_token_id": [0]}}, "generation_config.eos_token_id")],
)
def test_a_turn_end_that_does_not_stop_is_added_to_the_stop_tokens(documents, key):
    finding = found("never-stops", write_llama(config=llama_config(eos_token_id=0), **documents))
    assert "0 <|endoftext|>" in finding["said"]
    assert tried_fix(finding) == (key, [0, 2])


def test_a_stop_token_that_generation_config_hides_is_shown():
    assert (
        "2 (config.json)" in found("never-stops", write_llama(generation_config={"eos_token_id": 0}))["said"]
    )


def test_a_template_may_end_turns_with_the_tokenizers_eos_token():
    write(write_llama() / "chat_template.jinja", "{{ message.content + eos_token }}")
    assert not rules("llama")
    assert alarms("llama", "--set", "eos_token_id=0") == {"never-stops"}


def test_a_model_that_generates_nothing_needs_no_stop_token():
    config = llama_config(eos_token_id=0, architectures=["LlamaModel"])
    assert "never-stops" not in rules(write_llama(config=config))


def test_in_a_gguf_a_turn_end_that_llama_cpp_knows_by_text_is_only_a_note():
    assert found("never-stops", gguf_with(eos_token_id=0))["severity"] == "note"
    finding = found(
        "never-stops", gguf_with("{{ m }}<|end_of_turn|>", tokens=[*tokens(95), "<|end_of_turn|>"])
    )
    assert finding["severity"] == "warning"
    assert tried_fix(finding) == ("tokenizer.ggml.eot_token_id", 95)


def test_another_models_template_is_a_warning():
    write(write_llama() / "chat_template.jinja", "{{ m }}<|eot_id|>")
    assert alarms("llama") == alarms(gguf_with("{{ m }}<|eot_id|>")) == {"template-token"}


def test_a_tokenizer_file_that_is_cut_or_a_pointer_is_damage():
    path = Path(write_llama(), "tokenizer.json")
    whole = path.read_text()[:-1].rstrip()[:-1]
    write(path, whole + ', "merges": ["a b", "c')
    assert alarms("llama") == {"unreadable-json"}
    write(path, whole + ', "merges": ["a b",]}}')
    assert alarms("llama", "--deep") == {"unreadable-json"}
    write(path, "version https://git-lfs.github.com/spec/v1\nsize 9000\n")
    assert alarms("llama") == {"lfs-pointer"}


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"model": None}, "tokenizer-incomplete"),
        ({"merges": None}, "tokenizer-incomplete"),
        ({"pre": None}, "no-pre-tokenizer"),
        ({"pre": "gpt-9"}, "unknown-tokenizer"),
        ({"model": "gpt3"}, "unknown-tokenizer"),
        ({"scores": [0.0] * 95}, "token-count"),
        ({"add_bos_token": 1, "token_type": [1] * 96}, "tokenizer-key-type"),
        ({"tokens": [*tokens(95), "t7"]}, "duplicate-token"),
        ({"model": "llama", "merges": None, "pre": None, "scores": [0.0] * 97}, None),
        ({"merges": None, "pre": "kimi-k2"}, None),
        ({"tokens": [*tokens(94), "", ""]}, None),
    ],
)
def test_a_ggufs_tokenizer_is_held_to_what_llama_cpp_loads(changes, rule):
    assert alarms(gguf_with(**changes)) == ({rule} if rule else set())


def test_tokens_are_counted_against_the_embedding_without_rules_too():
    keys = llama_gguf_keys(llama_config(vocab_size=97)) | {"general.architecture": "zebra"}
    assert found("token-count", write_llama_gguf(keys=keys))["tensors"] == ["token_embd.weight"]


@pytest.mark.parametrize("seed", range(4))
def test_a_repeated_token_is_found_wherever_it_is(seed):
    chance = random.Random(seed)
    keys = llama_gguf_keys(llama_config(vocab_size=chance.randint(5000, 20000)))
    assert not rules(write_gguf("vocab.gguf", keys))
    texts = keys["tokenizer.ggml.tokens"]
    first, second = chance.randrange(3, len(texts) - 100), len(texts) - 1 - seed * 20
    texts[second] = texts[first]
    assert (
        f"t{first} ({first} and {second})" in found("duplicate-token", write_gguf("vocab.gguf", keys))["said"]
    )
