"""Files as people really save them give the clean file's answer, or a message that names the cause."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.adapters import write_peft
from support.command import PROGRAM, failure, findings, result, run, text
from support.models import TEMPLATE, llama_config, llama_tensors, write_llama, write_llama_gguf
from support.processes import output
from support.writers import write, write_safetensors

CARD = "---\nbase_model: org/modèle\n---\n# Title\n"


def answers():
    return [text(command, "llama", "--json") for command in ("info", "fit")]


def faults(*args):
    return [(each["rule"], each["message"]) for each in findings("llama", *args)]


def test_line_ends_escapes_and_key_order_change_nothing():
    config = llama_config(note="é")
    for folder in "clean", "llama":
        write(write_llama(folder, config, shards=2) / "README.md", CARD)
    clean = answers()
    assert "org/modèle" in clean[0]
    for end in "\r\n", "\r":
        saved = json.dumps(config, indent="\t", sort_keys=True, ensure_ascii=False)
        write("llama/config.json", saved.replace("\n", end))
        write("llama/README.md", ("\ufeff\n" + CARD).replace("\n", end))
        write("llama/chat_template.jinja", TEMPLATE.replace("\n", end))
        assert answers() == clean
        assert not faults()
        run("diff", "clean", "llama")


@pytest.mark.optimized
@pytest.mark.skipif(not shutil.which("localedef"), reason="needs glibc's localedef")
def test_a_host_program_with_a_decimal_comma_gets_the_same_numbers_and_keeps_its_locale():
    write("symbols", "<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n")
    write("numbers.def", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    output("localedef", "--force", "-f", "./symbols", "-i", "./numbers.def", "./comma", status=1)  # it warns
    write_llama(config=llama_config(rope_theta=2.5, rms_norm_eps=1.5e-40))
    host = """
import assay, json, locale
locale.setlocale(locale.LC_NUMERIC, "comma")
model = assay.open("llama")
print(json.dumps([model.info.to_dict(), model.stats().to_dict(), locale.str(0.5)]))
"""
    printed = output(sys.executable, "-c", host, LOCPATH=".", PYTHONPATH=str(Path(PROGRAM).parent / "python"))
    assert json.loads(printed) == [result("info", "llama"), result("stats", "llama"), "0,5"]


@pytest.mark.parametrize(
    ("key", "written"),
    [
        ("hidden_size", "32.0"),
        ("num_hidden_layers", '"3"'),
        ("num_key_value_heads", '"2"'),
        ("max_position_embeddings", "5.12e2"),
        ("eos_token_id", '"2"'),
        ("rope_theta", '"1e4"'),
        ("tie_word_embeddings", '"False"'),
        ("tie_word_embeddings", "0"),
    ],
)
def test_a_setting_of_another_type_is_read_as_meant_and_faulted_once(key, written):
    write_llama()
    clean = answers()
    write("llama/config.json", json.dumps(llama_config(**{key: "?"})).replace('"?"', written))
    assert answers() == clean
    ((rule, message),) = faults()
    assert (rule, message.split()[0]) == ("setting-type", key)
    assert faults("--set", "note=1") == faults()
    assert not faults("--set", f"{key}={json.dumps(llama_config()[key])}")


@pytest.mark.parametrize("written", ["three", 3.5, True])
def test_a_count_that_is_no_integer_is_an_error(written):
    write(write_llama() / "config.json", llama_config(num_hidden_layers=written))
    assert "num_hidden_layers" in dict(faults())["setting-type"]


def test_a_null_text_config_does_not_excuse_a_float():
    config = llama_config()
    path = write_llama(config=config)
    write(
        Path(path, "config.json"), config | {"text_config": None, "hidden_size": float(config["hidden_size"])}
    )
    assert "setting-type" in [finding["rule"] for finding in findings(path)]


def test_an_index_may_name_shards_from_its_own_folder_and_needs_its_metadata():
    path = write_llama(shards=2) / "model.safetensors.index.json"
    write(path, path.read_text().replace('"model-0', '"./model-0'))
    assert not faults()
    write(path, json.loads(path.read_text()) | {"metadata": None})
    assert list(dict(faults())) == ["index-metadata"]


def test_a_conversion_with_another_epsilon_is_not_faithful():
    run("diff", write_llama(config=llama_config(rms_norm_eps=1e-5)), write_llama_gguf())
    found = result("diff", write_llama(config=llama_config(rms_norm_eps=1e-6)), "llama.gguf", status=1)
    assert [change["key"] for change in found["settings"]] == ["norm epsilon"]


def test_a_model_with_code_of_its_own_may_take_any_type():
    write(write_llama() / "config.json", llama_config(max_position_embeddings=1e6, auto_map={}))
    assert "setting-type" not in dict(faults())


@pytest.mark.parametrize(
    ("encoding", "says"), [("utf-8-sig", "every prompt"), ("utf-16", "not UTF-8"), ("latin-1", "not UTF-8")]
)
def test_a_template_in_another_encoding_is_an_error(encoding, says):
    write(write_llama() / "chat_template.jinja", (TEMPLATE + "é").encode(encoding))
    assert says in dict(faults())["template-encoding"]


@pytest.mark.parametrize(("encoding", "says"), [("utf-16", "UTF-16"), ("cp1252", "Save it as UTF-8")])
def test_a_card_in_another_encoding_is_named(encoding, says):
    write(write_llama() / "README.md", CARD.encode(encoding))
    assert says in dict(faults())["unreadable-yaml"]


def test_yaml_written_by_hand_or_with_aliases_means_what_it_does_to_python():
    recipe = "a: &both [True, FALSE, Null, 'True', &name x]\nb: *both\nc: &map {k: *name}\nd: *map\n"
    recipe += "e: {m: 0, <<: [*map, {k: y, m: 1, o: 2}]}\nf: {<<: *map, k: z, '<<': 3}\n"
    folder = write_llama()
    write(folder / "recipe.yaml", json.dumps(yaml.safe_load(recipe)))
    clean = result("meta", folder)
    assert clean["metadata"]["recipe.d.k"] == "x"
    write(folder / "recipe.yaml", recipe)
    assert result("meta", folder) == clean


def test_an_adapters_rank_and_alpha_in_quotes_are_read_as_meant():
    clean = result("stats", write_peft(lora_alpha=32))["updates"]
    assert result("stats", write_peft(r="4", lora_alpha="32"))["updates"] == clean


@pytest.mark.parametrize("written", ["0", 0.0])
def test_a_token_id_of_another_type_is_an_error(written):
    write(write_llama() / "tokenizer.json", {"model": {"vocab": {"a": written}}})
    assert "a token's id" in dict(faults())["unreadable-json"]


def test_a_repeated_key_in_a_config_or_an_index_keeps_its_last_value():
    write_llama(shards=2)
    clean = answers()
    for file, start, earlier in [
        ("config.json", "{", '"hidden_size": 7,'),
        (
            "model.safetensors.index.json",
            '"weight_map": {',
            '"lm_head.weight": "model-00002-of-00002.safetensors",',
        ),
    ]:
        path = Path("llama", file)
        write(path, path.read_text().replace(start, start + earlier, 1))
    assert answers() == clean


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "chat_template.jinja"])
def test_a_link_to_nothing_is_an_error(file):
    path = write_llama() / file
    path.unlink()
    path.symlink_to("../../blobs/0123")
    assert file in dict(faults())["broken-link"]


@pytest.mark.parametrize("file", ["model-00002-of-00003.safetensors", "config.json", "tokenizer.json"])
def test_what_neither_model_lets_diff_read_is_not_called_equal(file):
    for folder in "a", "b":
        write(write_llama(folder, shards=3) / file, "{" + folder)
    found = result("diff", "a", "b", status=2)
    assert len(found["unread"]) == 2
    assert "could not read" in found["summary"]


def test_a_clone_without_its_large_files_has_no_digest_and_equals_nothing():
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
    write(write_llama() / "model.safetensors", pointer)
    for command in ["hash"], ["diff", "llama"]:
        assert "git lfs pull" in run(*command, "llama", status=2).stderr
    assert result("hash", "llama", status=2)["model"] is None


def test_a_pattern_that_matches_nothing_is_no_proof_of_equality():
    assert "matches q_proj" in failure("diff", write_llama(), "llama", "--match", "q_proj")


def test_integers_that_differ_beyond_a_doubles_digits_are_changed():
    a, b = (write_safetensors(f"{i}.safetensors", {"seed": np.array([2**60 + i])}) for i in range(2))
    assert result("diff", a, b, status=1)["tensors"][0]["status"] == "changed"


@pytest.mark.parametrize("awkward", ["a $(x)", "a\n1'\\é"])
def test_a_suggested_source_survives_a_shell(awkward):
    for name in awkward, "b":
        write_llama_gguf(f"two/{name}.gguf")
    suggested = failure("info", "two").partition("as in ")[2].partition(". To choose")[0]
    assert output("bash", "-c", f"printf %s {suggested}") == f"two/{awkward}.gguf"


@pytest.mark.parametrize(
    "command", ["info", "tensors", "meta", "check", "stats", "hash", "fit", "scan", "diff"]
)
def test_no_csv_cell_is_a_formula(command):
    tensors = llama_tensors() | dict.fromkeys(["=1+1", "@a", "+a", "-a"], np.ones(2, np.float32))
    write_llama("=m", llama_config(hidden_act="=a", **{"=key": "+a"}), tensors)
    table = text(command, *["=m"] * (2 if command == "diff" else 1), "--csv", status=(0, 1))
    cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
    assert cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-a"))]
