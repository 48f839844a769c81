"""Writes docs/architectures.md from what the program knows: write_architecture_table.py ASSAY > FILE"""

import json
import subprocess
import sys
from itertools import groupby

INTRODUCTION = """# Architectures

These have [rules](rules.md), so `check` verifies their shapes, `fit` sizes their caches and `diff`
pairs a folder with its GGUF. Any other gets the general checks, and the last line of `check` says so.
`assay check --list-architectures` prints the same list, and `tools/write_architecture_table.py` writes this
page."""
TITLES = {"transformers": "Folders, by `model_type`", "llama.cpp": "GGUF, by `general.architecture`"}


def page(program: str) -> str:
    listed = subprocess.run(
        [program, "check", "--list-architectures", "--json"], capture_output=True, check=True
    )
    known = json.loads(listed.stdout)["architectures"]
    lines = [INTRODUCTION]
    for loader, title in TITLES.items():
        names = sorted((each["name"] for each in known if each["loader"] == loader), key=str.lower)
        lines += ["", f"## {title} ({len(names)})", "", "| | |", "|---|---|"]
        for letter, group in groupby(names, key=lambda name: name[0].upper()):
            lines.append(f"| {letter} | {', '.join(f'`{name}`' for name in group)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(sys.argv[1]))
