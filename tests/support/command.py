"""Runs the program under test, which $ASSAY names."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
PROGRAM = str(ROOT / os.environ.get("ASSAY", "build/assay"))
LLAMA_CPP = ROOT / os.environ.get("LLAMA_CPP", "build/oracles/llama.cpp")

# A sanitizer's report must not pass for one of the program's own exit statuses.
ENVIRONMENT = {"HF_HUB_OFFLINE": "1"} | {f"{kind}SAN_OPTIONS": "exitcode=99" for kind in ("A", "UB", "T")}


def run(*args, status=0, env=None, **options):
    """The finished process, with its output as text. `status` is one exit status or several."""
    done = subprocess.run(
        [PROGRAM, *map(str, args)],
        capture_output=True,
        timeout=120,
        env={**os.environ, **ENVIRONMENT, **(env or {})},
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode in ([status] if isinstance(status, int) else status), done.stdout + done.stderr
    return done


def text(*args, **options):
    return run(*args, **options).stdout


def strict_json(line):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(line, parse_constant=refuse)


def result(*args, **options):
    """The one JSON object that the command prints."""
    (line,) = text(*args, "--json", **options).split("\n")[:-1]
    return strict_json(line)


def rows(*args, table="tensors", **options):
    return {row["name"]: row for row in result(*args, **options)[table]}


def failure(*args, **options):
    """The message of a command that must fail."""
    return result(*args, status=2, **options)["error"]["message"]


def findings(*args, status=(0, 1), **options):
    return result("check", *args, status=status, **options)["findings"]


def damage(*args):
    """What `info` says is wrong, by rule."""
    return {each["rule"]: each["message"] for each in result("info", *args)["damage"]}
