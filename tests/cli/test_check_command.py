"""The check command itself: what it prints, its options and its exit statuses."""

import csv
import re
import shlex

from support.command import PROGRAM, ROOT, failure, result, run, text
from support.findings import alarms, found, rules, tried_fix
from support.models import llama_config, llama_gguf_keys, llama_tensors, write_llama, write_llama_gguf
from support.processes import output
from support.writers import write, write_folder

NEVER_STOPS = {"eos_token_id": 0}


def write_pipeline(folder="pipeline", **changes):
    write(
        f"{folder}/model_index.json", {"text_encoder": ["transformers", "Llama"], "vae": ["diffusers", "Vae"]}
    )
    write_folder(f"{folder}/text_encoder", llama_config(**changes), llama_tensors())
    write_folder(f"{folder}/vae", {"_class_name": "Vae"}, {"conv.weight": ("F32", (4, 4))})
    return folder


def test_the_last_line_says_how_much_was_verified_and_by_whose_rules():
    assert re.fullmatch(
        r"No faults found\. 30 of 30 shapes checked by the rules for llama.*\. Values not read: --deep\.\n",
        text("check", write_llama(), "--strict"),
    )
    assert text("check", "llama", "--deep").endswith("Values of 30 weights read.\n")


def test_a_model_without_rules_is_never_called_sound():
    write_llama(config=llama_config(model_type="zebra", architectures=["Zebra"]))
    assert text("check", "llama").split("\n")[-2].startswith("Not verified")
    assert result("check", "llama", "--strict", status=1)["verdict"] == "unverified"


def test_an_error_fails_and_a_warning_only_when_strict():
    write_llama("warned", generation_config=NEVER_STOPS)
    write(write_llama("broken") / "model.safetensors", "")
    assert result("check", "warned")["verdict"] == "suspect"
    run("check", "warned", "--strict", status=1)
    assert result("check", "broken", status=1)["verdict"] == "broken"
    assert text("check", "broken", "absent/", "warned", status=2).count("==>") == 2


def test_the_trial_command_keeps_what_was_set_and_survives_a_shell():
    folder = "it's $(a) model"
    write_llama(folder, generation_config=NEVER_STOPS)
    earlier = ["--set", "note=a b", "--set", "generation_config.eos_token_id=5"]
    (line,) = [line for line in text("check", folder, *earlier).split("\n") if "try it: " in line]
    command = ["assay", "check", folder, *earlier[:3], "generation_config.eos_token_id=[5,2]"]
    assert shlex.split(line.partition("try it: ")[2]) == command
    assert not alarms(*command[2:])


def test_the_printed_command_runs_in_a_shell_whatever_the_folder_is_called():
    folder = "-a\nb \x1b[2J'$(c)\udcff"
    write_llama(folder, generation_config=NEVER_STOPS)
    printed = text("check", "--", folder)
    assert "\x1b" not in printed
    command = printed.partition("try it: assay")[2].partition("\n")[0]
    assert output("bash", "-c", shlex.quote(PROGRAM) + command).startswith("No faults found")


def test_the_trial_command_keeps_the_options_that_decide_the_result():
    options = ["--revision", "v2", "--max-download", "5", "--strict", "--ignore", "sampling-off"]
    (fix,) = found("never-stops", write_llama(generation_config=NEVER_STOPS), *options)["fixes"]
    assert shlex.split(fix["command"])[3:-2] == options


def test_set_reaches_a_key_with_an_equals_sign():
    write_llama(config=llama_config(**{"(?=a)": 1}))
    write_llama("other", config=llama_config(**{"(?=a)": 2}))
    assert rules("llama", "--against", "other") == {"settings-differ"}
    assert not rules("llama", "--against", "other", "--set", "(?=a)=2")


def test_set_reaches_nested_keys_and_takes_pythons_spelling():
    tensors = llama_tensors(llama_config(tie_word_embeddings=True))
    write_llama(tensors=tensors)
    assert alarms("llama")
    assert not alarms("llama", "--set", "tie_word_embeddings=True")
    assert "rope-new-form" in rules(
        "llama", "--set", "rope_theta=None", "--set", "rope_parameters.rope_theta=5e5"
    )


def test_set_adds_or_replaces_a_gguf_key_whatever_its_stored_type():
    keys = llama_gguf_keys() | {"tokenizer.ggml.eos_token_id": ("i64", 2)}
    del keys["tokenizer.ggml.pre"]
    path = write_llama_gguf(keys=keys)
    assert alarms(path) == {"tokenizer-key-type", "no-pre-tokenizer"}
    assert not alarms(path, "--set", "tokenizer.ggml.eos_token_id=2", "--set", "tokenizer.ggml.pre=gpt-2")


def test_a_mistyped_key_or_rule_draws_a_suggestion():
    write_llama(generation_config=NEVER_STOPS)
    remarks = run("check", "llama", "--set", "hiden_size=8", "--ignore", "never-stop").stderr
    assert "Did you mean hidden_size?" in remarks
    assert "Did you mean never-stops?" in remarks
    assert "KEY=VALUE" in failure("check", "llama", "--set", "hidden_size")


def test_config_stands_in_for_a_broken_or_absent_one():
    write("saved.bak", llama_config())
    config = write(write_llama() / "config.json", "{,}")
    assert not alarms("llama", "--config", "saved.bak")
    assert "line 1" in failure("check", "llama", "--config", config)
    config.unlink()
    assert result("check", "llama", "--config", write_llama("other"))["coverage"]["checked"] == 30
    assert "--set" in failure("check", write_llama_gguf(), "--config", "saved.bak")


def test_ignored_findings_are_counted_and_do_not_fail():
    write_llama(generation_config=NEVER_STOPS)
    said = result("check", "llama", "--strict", "--ignore", "truncated,never-stops")
    assert (said["findings"], said["ignored"]) == ([], 1)


def test_csv_has_a_row_for_each_finding():
    write_llama(generation_config=NEVER_STOPS | {"temperature": 0.5})
    table = list(csv.DictReader(text("check", "llama", "--csv").splitlines()))
    assert [(row["severity"], row["rule"]) for row in table] == [
        ("warning", "never-stops"),
        ("note", "sampling-off"),
    ]
    assert "generation_config.eos_token_id=[0,2]" in table[0]["fixes"]


def test_explain_shows_expected_against_stored_when_all_is_well():
    explained = result("check", write_llama(), "--explain")["explanations"]
    assert any("k_proj" in row["name"] and row["stored"] == "[16, 32]" for row in explained)
    assert all(row["agrees"] for row in explained)


def test_architectures_are_listed_without_a_source():
    assert "llama" in text("check", "--list-architectures").split()
    assert "SRC" in failure("check")


def test_a_pipeline_is_checked_component_by_component():
    finding = found("shape-mismatch", write_pipeline(num_key_value_heads=4))
    assert finding["component"] == "text_encoder"
    assert all(name.startswith("text_encoder/model.layers.") for name in finding["tensors"])
    assert tried_fix(finding) == ("text_encoder/num_key_value_heads", 2)
    said = result("check", write_pipeline("sound"))
    assert (said["verdict"], said["coverage"]["total"]) == ("unverified", 31)
    assert "settings-differ" in alarms("pipeline", "--against", "sound")
    assert "COMPONENT/KEY" in failure("check", "sound", "--set", "hidden_size=1")


def test_damage_in_a_pipeline_is_reported_once():
    write(f"{write_pipeline()}/vae/model.safetensors", "")
    assert found("not-a-checkpoint", "pipeline")["component"] == "vae"


def test_every_rule_and_no_other_is_in_the_manual():
    sources = (path.read_text() for path in (ROOT / "src").rglob("*.c"))
    rule_ids = {id for source in sources for id in re.findall(r'\{\s*"([\w-]+)",\s*SEVERITY_', source)}

    for path in (ROOT / "rules").rglob("*.rules"):
        rule_ids |= set(re.findall(r'" as ([\w-]+)(?![\w.-])', path.read_text()))
    page = (ROOT / "docs/checks.md").read_text()
    assert set(re.findall(r"^\| `([\w-]+)` \| (?:error|warning|note)", page, re.MULTILINE)) == rule_ids
