"""diff on 537 million weights, against ggml decoding each side once and against merely reading both."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench_stats import THREADS, Kind, model, stats_peer
from harness import ASSAY, Command, Row, peak_memory, race, speedup


def peer_seconds(job: str, ours: Command, files: list[Path]) -> tuple[float, float]:
    """Our time, and the peer's on each file in turn, by the quicker of its two ways to read."""
    peer = stats_peer()
    peers: list[Command] = [
        [peer, job, way, str(THREADS), file] for file in files for way in ("pread", "mmap")
    ]
    mine, *theirs = race(ours, *peers)
    return mine, min(theirs[:2]) + min(theirs[2:])


def run() -> Iterator[Row]:
    with model(Kind.BF16) as made:
        first, copy = made.with_name("diff-a.gguf"), made.with_name("diff-b.gguf")
        shutil.copy(made, first)
        shutil.copy(made, copy)
    try:
        job, command = "two equal files", [ASSAY, "diff", str(first), str(copy)]
        yield speedup(job, "reading both", *peer_seconds("read", command, [first, copy]), 0.8)
        yield peak_memory(job, command, 128)
        with model(Kind.Q4_K) as quantized:
            job, command = "BF16 against its Q4_K", [ASSAY, "diff", str(first), str(quantized)]
            yield speedup(job, "ggml on both", *peer_seconds("ggml", command, [first, quantized]), 1)
            yield peak_memory(job, command, 128)
    finally:
        first.unlink()
        copy.unlink()
