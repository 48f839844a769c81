"""The report as a file: what it holds, what it leaves out, and what it never replaces."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.command import result, run, text
from support.hub import TOKEN, StandInHub
from support.models import llama_config, write_llama, write_llama_gguf
from support.writers import write, write_safetensors


def answers(page):
    found = {}
    for command, answer in re.findall(r'data-command="(\w+)">(.*?)</script>', page, re.DOTALL):
        found.setdefault(command, []).append(json.loads(answer))
    return found


def report(*args, **options):
    return text("report", *args, "--output", "-", **options)


def test_it_holds_the_commands_answers():
    held = answers(report(write_llama(), write_llama_gguf()))
    assert set(held) == {"info", "check", "tensors", "meta", "fit", "diff", "stats", "dump"}
    assert held["stats"] == [result("stats", "llama", "--histogram", "--roles")]
    assert held["meta"] == [result("meta", "llama")]
    assert [each["name"] for each in held["dump"]] == [row["name"] for row in held["stats"][0]["tensors"]]
    assert set(answers(report("llama", "--headers"))) == {"info", "check", "tensors", "meta", "fit"}


def test_a_model_of_many_tensors_goes_without_the_pictures_of_each():
    held = answers(report(write_safetensors("m.safetensors", {f"t{i}": np.ones(2) for i in range(1025)})))
    assert "dump" not in held and "bins" not in held["stats"][0]["tensors"][0]


def test_a_model_of_too_many_tensors_goes_without_the_lists_of_them():
    entries = (f'"{i}":{{"dtype":"U8","shape":[1],"data_offsets":[{i},{i + 1}]}}' for i in range(250_001))
    header = ("{" + ",".join(entries) + "}").encode()
    write("m.safetensors", len(header).to_bytes(8, "little") + header + bytes(250_001))
    held = answers(report(write_llama(), "m.safetensors"))
    assert "250001 tensors" in held["diff"][0]["error"]["message"] and "tensors" in held["stats"][0]
    held = answers(report("m.safetensors"))
    assert {command for command, (answer,) in held.items() if "error" in answer} == {"tensors", "stats"}


@pytest.mark.parametrize("folder", ["undisclosed", 'undisclosed "é" place/undisclosed too'])
def test_it_holds_no_path_of_this_machine(folder, tmp_path):
    model = write_llama(f"{folder}/llama", llama_config(num_key_value_heads=1), shards=2)
    write(model / "config.json", llama_config(_name_or_path=str(tmp_path / folder / "base")))
    next(model.glob("*00002*")).write_bytes(b"")
    for source in model, model.absolute(), f"./{model}/config.json":
        page = report(source, model)
        assert "undisclosed" not in page and tmp_path.name not in page
        assert answers(page)["meta"][0]["metadata"]["_name_or_path"] == "base"


def test_paths_and_tokens_that_a_config_recorded_are_left_out_and_nothing_else():
    private = {
        "/home/someone/runs/base": "base",
        "C:\\Users\\someone\\runs\\base": "base",
        "~/runs/base": "base",
        "made from\n/Users/someone/a.gguf and 3/4 of file:///home/someone/b": "made from\na.gguf and 3/4 of file://b",
        f"Bearer {TOKEN}": "Bearer hf_(removed)",
        "hf_oauth_eyJhbGciOiJFZERTQSJ9.eyJzY29wZSI6-_.c2lnbmVk, then": "hf_(removed), then",
        f"see https://me:{TOKEN}@example.org/a@b?sig=1&key=2 too": "see https://example.org/a@b too",
        f"http://example.org/{TOKEN}/x": "http://example.org/hf_(removed)/x",
    }
    public = [
        "org/repo",
        "https://example.org/home/a",
        "is it https://example.org?",
        "/encoder/layer.0/MatMul",
        "</s>",
        "hf_quant_config",
        r"{{ 'Q:\n' + q + 'A:\n\n' }}",
        "/",
    ]
    config = llama_config(values=[*private, *public])
    held = answers(report(write_llama(config=config), "--headers"))
    assert held["meta"][0]["metadata"]["values"] == [*private.values(), *public]


def test_a_remote_report_holds_no_token_and_says_what_it_could_not_fetch():
    with StandInHub() as hub:
        hub.add("org/model", write_llama(), access="private")
        done = run("report", "org/model", "--max-download", "1K", env=hub.env | {"HF_TOKEN": TOKEN})
    page = Path("report.html").read_text()
    assert TOKEN not in page and hub.storage_url not in page
    assert answers(page)["stats"][0]["error"]["message"] in done.stderr


def test_it_holds_no_credential_of_an_address():
    with StandInHub() as hub:
        address = (
            hub.publish(write_llama_gguf("site/m.gguf").parent).replace("//", "//me:hush@")
            + "/m.gguf?key=hush"
        )
        assert "hush" not in report(address, address, env=hub.env)


def test_only_an_earlier_report_is_replaced():
    model = write_llama()
    Path("link.html").symlink_to(model / "model.safetensors")
    for path in model / "model.safetensors", model / "config.json", Path("link.html"):
        before = path.read_bytes()
        assert "is not a report" in run("report", model, "--output", path, status=2).stderr
        assert path.read_bytes() == before
    run("report", model)
    run("report", model, "--headers")
    assert "stats" not in answers(Path("report.html").read_text())


def test_a_failure_names_its_cause_and_leaves_no_file():
    assert "absent.gguf" in run("report", "absent.gguf", status=2).stderr
    assert "usage: assay report SRC" in run("report", status=2).stderr
    assert "cannot write no/r.html" in run("report", write_llama(), "--output", "no/r.html", status=2).stderr
    assert "--memory takes a size" in run("report", "llama", "--memory", "lots", status=2).stderr
    assert not Path("report.html").exists()
