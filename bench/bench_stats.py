"""stats on 537 million weights of each type, against ggml's decoders and against merely reading the bytes.

Each peer runs both with pread and with mmap, and its better time counts. TYPES="Q4_K BF16" races only
those types, and TYPES="" runs only the rest: threads, memory and dump.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import gguf
import numpy as np
from harness import ASSAY, INPUTS, Command, Row, cached, compile_peer, peak_memory, race, speedup
from support import ggml
from support.writers import write_gguf

Kind = gguf.GGMLQuantizationType

ROW, SAMPLE_ROWS, WEIGHTS = 4096, 64, 2**29
THREADS = os.cpu_count() or 1
AGAINST_GGML = {"Q8_0": 2, "Q4_0": 2, "Q4_K": 2, "Q6_K": 2, "F32": None, "BF16": None}
AGAINST_READING = {"F32": 0.8, "BF16": 0.8}


def sample(kind: Kind) -> bytes:
    """Normally distributed weights, quantized by ggml."""
    matrix = np.random.default_rng(0).normal(0, 0.02, (SAMPLE_ROWS, ROW)).astype(np.float32)
    return cached(f"sample.{kind.name}", lambda path: ggml.quantize(kind, matrix).tofile(path)).read_bytes()


@contextmanager
def model(
    kind: Kind, shape: tuple[int, int] = (ROW, ROW), tensors: int = WEIGHTS // ROW**2
) -> Iterator[Path]:
    """Together these files would fill a disk, so each is removed after use."""
    values, size = gguf.GGML_QUANT_SIZES[kind]
    weights, one = shape[0] * shape[1], sample(kind)
    stored = (one * -(-weights // (SAMPLE_ROWS * ROW)))[: weights // values * size]
    path = INPUTS / "stats.gguf"
    try:
        write_gguf(path, {}, {f"blk.{i}.weight": (int(kind), shape, stored) for i in range(tensors)})
        with open(path, "rb") as file:
            os.fsync(file.fileno())  # or writing it back would compete with the race
        yield path
    finally:
        path.unlink()


def stats(path: Path, threads: int) -> Command:
    return [ASSAY, "stats", path, "--threads", str(threads)]


@cache
def stats_peer() -> Path:
    wide = ["-mprefer-vector-width=512"] if os.uname().machine == "x86_64" else []
    return compile_peer("stats.c", "-ffast-math", *wide)


def race_type(kind: Kind) -> Iterator[Row]:
    with model(kind) as path:
        peers: list[Command] = [
            [stats_peer(), job, way, str(THREADS), path]
            for job in ("ggml", "read")
            for way in ("pread", "mmap")
        ]
        ours, *theirs = race(stats(path, THREADS), *peers, seconds=1.5)
    decoding, reading = min(theirs[:2]), min(theirs[2:])
    row = speedup(kind.name, "ggml", ours, decoding, AGAINST_GGML.get(kind.name, 1.5))
    row.detail += f"; reading {reading * 1000:.2f} ms; {WEIGHTS / ours / 1e9:.0f}G weights/s"
    yield row
    if kind.name in AGAINST_READING:
        yield speedup(kind.name, "reading", ours, reading, AGAINST_READING[kind.name])
    if kind.name in (*AGAINST_READING, "Q8_0"):  # where the kernel's copy is most of the time
        yield speedup(kind.name, "reading with pread", ours, theirs[2], None)


def scaling(job: str, shape: tuple[int, int], tensors: int) -> Iterator[Row]:
    with model(Kind.Q4_K, shape, tensors) as path:
        two, one = race(stats(path, 2), stats(path, 1), seconds=5)
        yield speedup(f"Q4_K, {job}, two threads", "one thread", two, one, 1.7)
        yield peak_memory(f"Q4_K, {job}", stats(path, THREADS), 64)


def dumping() -> Iterator[Row]:
    with model(Kind.Q4_K, (4 * ROW, ROW), 1) as path:
        stored = gguf.GGUFReader(path).tensors[0].data
        ours, theirs = race(
            [ASSAY, "dump", path, "blk.0.weight", "--output", "-"], lambda: gguf.dequantize(stored, Kind.Q4_K)
        )
    yield speedup("dump Q4_K as .npy", "gguf.dequantize", ours, theirs, 10)


def run() -> Iterator[Row]:
    chosen = os.environ.get("TYPES")
    for kind in [Kind.F32, Kind.BF16, Kind.F16, *ggml.QUANTIZED]:
        if chosen is None or kind.name in chosen.split():
            yield from race_type(kind)
    if not chosen:
        yield from scaling("128 tensors", (ROW, ROW), 128)
        yield from scaling("one tensor", (128 * ROW, ROW), 1)
        yield from scaling("90,000 tensors of 24,576", (96, 256), 90_000)
        # Here a quarter of the time goes to the header and its memory, which take one thread.
        yield from scaling("90,000 tensors of 6,144", (24, 256), 90_000)
        yield from dumping()
