"""The manual tells the truth. To rewrite what is generated in it, run these tests with UPDATE_DOCS=1."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from support.command import PROGRAM, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# An example is run if it is on the demo's models.
EXAMPLE = re.compile(
    r"^```console\n\$ (?:build/)?assay (?P<args>.*build/demo/.*)\n(?P<output>(?:.*\n)*?)```$", re.M
)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page):
    subprocess.run([sys.executable, ROOT / "tools/make_sample.py", "build/demo"], check=True)

    def with_true_output(example):
        output = run(*shlex.split(example["args"]), status=(0, 1)).stdout.rstrip("\n")
        return example[0][: example.start("output") - example.start()] + output + "\n```"

    true = EXAMPLE.sub(with_true_output, page.read_text())
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(true)
    assert page.read_text() == true


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_table_of_architectures_is_current():
    script = [sys.executable, ROOT / "tools/write_architecture_table.py", PROGRAM]
    table, page = (
        subprocess.run(script, capture_output=True, text=True, check=True).stdout,
        ROOT / "docs/architectures.md",
    )
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(table)
    assert page.read_text() == table
