"""At ten times the usual size, time and memory grow no faster than the input, with few descriptors."""

import resource
from collections.abc import Iterator
from pathlib import Path

from harness import ASSAY, Command, Row, peak_memory, race
from inputs import large_vocabulary, many_tensors

# Ten times the input no longer fits the processor's cache, which costs a little more for each item.
MOST_GROWTH = 15
JOBS = [
    "info",
    "tensors",
    "tensors --json",
    "tensors --fold",
    "meta --json",
    "check",
    "fit",
    "diff --headers",
]


def command(job: str, source: Path) -> Command:
    return [ASSAY, *job.split(), *[source] * (2 if job.startswith("diff") else 1)]


def growth(name: str, usual: Path, larger: Path) -> Iterator[Row]:
    for job in JOBS:
        small, large = race(command(job, usual), command(job, larger), seconds=1)
        yield Row(
            f"{job}, {name}",
            f"{small * 1000:.1f} ms, then {large * 1000:.1f} ms",
            large / small,
            MOST_GROWTH,
            at_most=True,
        )
        before, after = (peak_memory(job, command(job, source), 0).measured for source in (usual, larger))
        yield Row(
            f"{job}, {name}", f"{before:.0f} MiB, then {after:.0f} MiB", after / before, 10, at_most=True
        )


def run() -> Iterator[Row]:
    inputs = {
        "900,000 tensors": (many_tensors(), many_tensors(10)),
        "1.5M tokens": (large_vocabulary(), large_vocabulary(10)),
    }
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        for name, (usual, larger) in inputs.items():
            yield from growth(name, usual, larger)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
