"""Usage, exit statuses, and how output meets terminals, pipes and spreadsheets."""

import csv
import io
import os
import re
import subprocess

import pytest
from support.command import PROGRAM, ROOT, rows, run, strict_json, text
from support.models import write_llama, write_llama_gguf
from support.terminal import on_terminal
from support.writers import write, write_gguf, write_safetensors

HOSTILE = "\x1b[31m\x07\u009b\u202e\n"


def commands():
    return re.findall(r"^  ([a-z]+)  ", text("--help").split("\n\n")[2], re.MULTILINE)


def test_every_command_has_help_with_examples():
    assert {"info", "tensors", "meta", "stats"} <= set(commands())
    for command in commands():
        shown = text(command, "--help")
        assert shown == text("help", command)
        assert f"usage: assay {command}" in shown and "\nexamples:\n  " in shown


def test_the_version_is_the_headers():
    version = re.search(r'ASSAY_VERSION "(.*)"', (ROOT / "include/assay.h").read_text())[1]
    assert text("--version") == f"assay {version}\n"


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "usage: assay"),
        (["tensers", "m.gguf"], "Did you mean tensors?"),
        (["tensors", "m.gguf", "--mtach", "x"], "Did you mean --match?"),
        (["tensors", "m.gguf", "--jsno"], "Did you mean --json?"),
        (["tensors", "m.gguf", "--sort", "sise"], "Did you mean size?"),
        (["tensors", "m.gguf", "--match"], "--match needs a value"),
        (["tensors", "m.gguf", "--fold=3"], "--fold takes no value"),
        (["tensors", "m.gguf", "--threads", "-1"], "whole number"),
        (["tensors"], "usage: assay tensors SRC"),
        (["meta", "a", "b", "c"], "usage: assay meta"),
    ],
)
def test_wrong_usage_says_what_was_meant(args, says):
    done = run(*args, status=2)
    assert done.stderr.count(says) == 1 and done.stdout == ""


@pytest.mark.parametrize("words", ["llama check", "--deep check llama", "--threads 2 check llama"])
def test_a_command_in_the_wrong_place_does_not_run_info(words):
    write_llama()
    done = run(*words.split(), status=2)
    assert not done.stdout and "the command comes first: assay check" in done.stderr
    assert "check" in text("llama", write_llama("check"))


def test_one_bad_source_does_not_stop_the_others():
    done = run(write("empty.gguf", ""), write_llama_gguf(), "--json", status=2)
    failed, read = map(strict_json, done.stdout.splitlines())
    assert (failed["source"], failed["schema"], read["architecture"]) == ("empty.gguf", 1, "llama")
    assert done.stderr == f"assay: {failed['error']['message']}\n"


def test_a_name_that_looks_like_an_option_follows_two_dashes():
    write_llama_gguf("--json")
    assert "tiny llama" in text("info", "--", "--json")


def test_colour_is_for_terminals_only():
    source = write_llama()
    assert "\x1b[" in on_terminal(source)
    assert on_terminal(source, NO_COLOR="1") == on_terminal(source, TERM="dumb") == text(source)


@pytest.mark.parametrize(
    "command", ["info", "tensors", "meta", "check", "stats", "diff", "hash", "fit", "scan"]
)
@pytest.mark.parametrize("syntax", [[], ["--csv"], ["--json"]])
def test_text_from_a_file_never_steers_the_terminal(command, syntax):
    keys = {"general.name": HOSTILE, "general.architecture": HOSTILE, HOSTILE: b"\xff" + HOSTILE.encode()}
    source = write_gguf(f"{HOSTILE}.gguf", keys, [(HOSTILE, (0, (8,), 32))] * 2)
    operands = {"diff": [source, write_llama_gguf()], "scan": ["."]}.get(command, [source])
    done = run(command, *operands, *syntax, status=(0, 1, 2))
    assert "31m" in done.stdout + done.stderr
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\u009b\u202e")


def test_even_a_raw_value_is_escaped_on_a_terminal():
    write_gguf("m", {"k": "a\n\tb\x1b[2J"})
    assert on_terminal("meta", "m", "k") == "a\n\tb\\x1b[2J\n"
    assert text("meta", "m", "k") == "a\n\tb\x1b[2J"


def test_wide_characters_keep_the_columns_aligned():
    write_safetensors("m", {"模型": ("U8", (1,)), "abcdé": ("U8", (1,))})
    assert [line.split("U8")[0] for line in text("tensors", "m").splitlines()[1:3]] == ["模型   ", "abcdé  "]


def test_csv_has_one_header_and_no_formulas():
    names = ["=1+1", "-2", "@x", 'a,"b"', "plain"]
    write_safetensors("m", dict.fromkeys(names, ("F16", (2, 3))))
    table = list(csv.DictReader(io.StringIO(text("tensors", "m", write_llama_gguf(), "--csv"))))
    assert [row["name"] for row in table[:5]] == ["'=1+1", "'-2", "'@x", 'a,"b"', "plain"]
    assert (table[0]["shape"], table[0]["bytes"], table[-1]["source"]) == ("[2,3]", "12", "llama.gguf")
    assert len(table) == len(names) + len(rows("tensors", "llama.gguf"))


def test_no_cell_is_a_formula_where_a_semicolon_ends_it_or_spaces_are_trimmed():
    tokens = ["a;=1+1;", 'b; "@x', "c;d"]
    write_gguf("m", {"tokens": tokens, "text": "a;-2", "padded": "  =1"})
    written = text("meta", "m", "--csv")
    cells = [cell for row in csv.reader(io.StringIO(written), delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]
    values = {row["key"]: row["value"] for row in csv.DictReader(io.StringIO(written))}
    assert (strict_json(values["tokens"]), values["padded"]) == (tokens, "'  =1")


@pytest.mark.parametrize("syntax", [[], ["--csv"], ["--json"]])
def test_a_long_table_is_the_same_on_any_number_of_threads(syntax):
    names = [f"t{'x' * (i // 2000)}.{i}" for i in range(20_000)]
    write_safetensors("m", dict.fromkeys(names, ("F16", (2,))))
    written = text("tensors", "m", *syntax, "--threads=3")
    assert written == text("tensors", "m", *syntax, "--threads=1")
    assert re.findall(r"tx*\.\d+", written) == names


def test_info_as_csv_is_one_row_for_each_source():
    table = csv.DictReader(io.StringIO(text("info", write_llama(), write_llama_gguf(), "--csv")))
    assert [(row["format"], row["tensor_count"]) for row in table] == [("safetensors", "30"), ("gguf", "30")]


def test_a_closed_pipe_is_no_failure():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, "tensors", write_llama()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "words", ["tensors llama", "stats llama --json", "report llama --output -", "--help"]
)
def test_a_full_disk_is_a_failure(words):
    write_llama()
    with open("/dev/full", "wb") as full:
        done = subprocess.run([PROGRAM, *words.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"No space left" in done.stderr
