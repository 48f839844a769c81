"""What `cmake --install` gives, used from outside the build folder."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support.command import PROGRAM, ROOT, text
from support.models import llama_tensors, write_llama
from support.processes import output

pytestmark = pytest.mark.optimized


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", Path(PROGRAM).parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libassay.a")).parent


def assert_example_works(program, **environment):
    count, *_, verdict, a, b, c, d = output(
        program, write_llama(), "lm_head.weight", **environment
    ).splitlines()
    assert (count, verdict) == (f"{len(llama_tensors())} tensors", "passed")
    assert [float(x) for x in (a, b, c, d)] == pytest.approx(
        llama_tensors()["lm_head.weight"][0, :4].tolist()
    )


def test_the_example_builds_with_pkg_config(libraries):
    flags = output("pkg-config", "--cflags", "--libs", "assay", PKG_CONFIG_PATH=str(libraries / "pkgconfig"))
    strictly = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output("cc", *strictly, ROOT / "examples/inspect.c", *shlex.split(flags), "-o", "inspect")
    assert_example_works("./inspect", LD_LIBRARY_PATH=str(libraries))


def test_the_example_builds_with_cmake_against_either_library(prefix):
    output("cmake", "-S", ROOT / "examples", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", "example")
    assert_example_works("example/inspect")
    assert_example_works("example/inspect-static")


@pytest.mark.parametrize(
    ("library", "table"), [("libassay.so", "--dynamic"), ("libassay.a", "--extern-only")]
)
def test_a_library_exports_the_functions_of_the_header_and_nothing_else(prefix, libraries, library, table):
    declared = re.findall(r"^ASSAY_API [^(]*?(\w+)\(", (prefix / "include/assay.h").read_text(), re.MULTILINE)
    exported = re.findall(
        r"^\w+ \w (\S+)", output("nm", table, "--defined-only", libraries / library), re.MULTILINE
    )
    assert sorted(exported) == sorted(declared)


def options_in_help():
    commands = re.findall(r"^  ([a-z]+)  +\w", text("--help"), re.MULTILINE)
    return {name: re.findall(r"^  (--[\w-]+)", text(name, "--help"), re.MULTILINE) for name in commands}


def test_the_man_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/assay.1").read_text().replace("\\&", "").replace("\\-", "-")
    common = page.split(".SH COMMON OPTIONS")[1]
    for command, options in options_in_help().items():
        section = page.split(f".SS assay {command} ")[1].split("\n.S")[0]
        assert sorted(
            re.findall(r"\\fB(--[\w-]+)", section + common * ("common options" in section))
        ) == sorted(options)


def test_bash_completes_commands_options_and_choices(prefix):
    def completions(*words):
        script = 'source "$0"; COMP_WORDS=(assay "$@"); COMP_CWORD=$#; '
        script += '_assay assay "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
        return output(
            "bash", "-c", script, prefix / "share/bash-completion/completions/assay", *words
        ).split()

    expected = options_in_help()
    assert completions("") == list(expected)
    assert {command: completions(command, "--") for command in expected} == expected
    assert completions("model.gguf", "--") == expected["info"]
    assert completions("tensors", "--sort", "") == ["disk", "name", "size"]


def test_a_build_without_a_library_says_what_to_install():
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", "bare"],
        env=os.environ | {"PKG_CONFIG_LIBDIR": os.devnull, "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "libyaml-dev" in done.stderr and "libmicrohttpd-dev" in done.stderr
