"""Every command through every interface, on small, real and very large inputs, and from a cold cache.

Each row gives milliseconds as shell text/JSON/CSV, C text/JSON/CSV/fields, Python, and the page's API."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import assay
from bench_serve import fetch
from harness import ASSAY, Command, Job, Row, cached, once, race
from inputs import write_large_vocabulary, write_many_experts
from support.models import write_llama
from support.real import SMOLLM, download, smollm_gguf
from support.server import Server

IN_PROCESS = Path(ASSAY).parent / "in_process"

# C and the page's API are held to the command's time. Python also makes an object of each field.
ALLOWANCE_SECONDS = 0.002
MOST_OVER_THE_COMMAND = 1.5


@dataclass
class Call:
    """A command's name, its second operand with the server's name for it, and its options."""

    command: str
    second: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    def words(self, source: Path) -> list[str]:
        options = [f"--{name}={value}" for name, value in self.options.items()]
        return [self.command, str(source), *self.second.values(), *options]

    def __str__(self) -> str:
        return " --".join([self.command, *self.options])


def calls(source: Path) -> list[Call]:
    largest = max(assay.open(source).tensors, key=lambda tensor: tensor.bytes or 0).name
    return [
        *map(Call, ["info", "tensors", "meta", "check", "fit", "scan", "stats", "hash"]),
        Call("check", options={"deep": "true"}),
        Call("dump", {"tensor": largest}, {"pool": "32x32"}),
        Call("diff", {"other": str(source)}),
    ]


def in_c(form: str, words: list[str]) -> float:
    return float(subprocess.check_output([IN_PROCESS, form, *words]))


def request(server: Server, path: str) -> None:
    with closing(server.connect()) as connection:
        fetch(connection, path)


def milliseconds(*seconds: float) -> str:
    return "/".join(f"{each * 1000:.{1 if each < 0.02 else 0}f}" for each in seconds)


def warm_row(server: Server, what: str, source: Path, call: Call) -> Row:
    words = call.words(source)
    jobs: list[Job] = [[ASSAY, *words, *syntax] for syntax in ([], ["--json"], ["--csv"])]
    jobs += [partial(assay.run, call.command, source, *call.second.values(), **call.options)]
    if call.command != "hash":
        path = server.api_path(call.command, source=source, **call.second, **call.options)
        jobs += [partial(request, server, path)]
    text, as_json, csv, python, *page = race(*jobs, seconds=0.3, least_rounds=2)
    c = [in_c(form, words) for form in ("text", "json", "csv", "fields")]

    detail = f"shell {milliseconds(text, as_json, csv)}, C {milliseconds(*c)}, Python {milliseconds(python)}"
    detail += "".join(f", page {milliseconds(t)}" for t in page)
    slowest = max([c[1], *page]) - ALLOWANCE_SECONDS
    return Row(f"{call}, {what}", detail, max(slowest, 0) / as_json, MOST_OVER_THE_COMMAND, at_most=True)


def files_of(source: Path) -> list[Path]:
    return sorted(source.iterdir()) if source.is_dir() else [source]


def when_cold(source: Path, job: Job) -> float:
    """The least of three runs, each after the kernel has dropped its copy of the files."""

    def evict_and_run() -> float:
        for path in files_of(source):
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return once(job)

    return min(evict_and_run() for _ in range(3))


def cold_rows(what: str, source: Path) -> Iterator[Row]:
    read: Command = ["cat", *files_of(source)]
    limit = when_cold(source, read)
    for command in "info", "check", "stats", "hash":
        ours = when_cold(source, [ASSAY, command, source, "--json"])
        detail = f"{milliseconds(ours)} ms; cat {milliseconds(limit)} ms"
        yield Row(f"{command}, {what}, cold", detail, limit / ours)


def run() -> Iterator[Row]:
    sources = {
        "tiny": cached("tiny", write_llama),
        "SmolLM2": download(SMOLLM),
        "SmolLM2 Q4_K_M": smollm_gguf("Q4_K_M"),
        "900,000 tensors": cached(
            "small-experts", lambda path: write_many_experts(path, 600, 1600, width=44, inner=13, filled=True)
        ),
        "1.5M tokens": cached(
            "narrow-vocabulary.gguf",
            lambda path: write_large_vocabulary(path, 1_500_000, width=256, filled=True),
        ),
    }
    with Server(*sources.values()) as server:
        for what, source in sources.items():
            for call in calls(source):
                yield warm_row(server, what, source, call)
            (report,) = race([ASSAY, "report", source, "--output", "-"], seconds=0.3, least_rounds=1)
            yield Row(f"report, {what}", "shell", report * 1000, unit=" ms")
    for what, source in sources.items():
        yield from cold_rows(what, source)
