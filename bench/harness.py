"""Timing, and the table of ratios. A benchmark is a file bench_NAME.py with `def run() -> Iterator[Row]`."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

from support.command import LLAMA_CPP as LLAMA_CPP_PREFIX
from support.command import PROGRAM, ROOT

Command = Sequence[Union[str, Path]]
Job = Union[Command, Callable[[], object]]

ASSAY: str = PROGRAM
LLAMA_CPP: Path = LLAMA_CPP_PREFIX
PACKAGES = str(Path(ASSAY).parent / "python")  # the package as the build folder has it
INPUTS = Path(os.environ.get("BENCH_INPUTS", ROOT / "build/bench"))


@dataclass
class Row:
    """One target: `measured` against `target`, which is a floor unless `at_most`."""

    job: str
    detail: str
    measured: float
    target: Optional[float] = None
    unit: str = "x"
    at_most: bool = False

    @property
    def holds(self) -> bool:
        if self.target is None:
            return True
        return self.measured <= self.target if self.at_most else self.measured >= self.target


def once(job: Job) -> float:
    start = time.perf_counter()
    if callable(job):
        job()
    else:
        # posix_spawn adds far less to a process of one millisecond than the subprocess module does.
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        child = os.posix_spawnp(job[0], [str(word) for word in job], os.environ, file_actions=silence)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) not in (0, 1):
            raise RuntimeError(f"failed: {job}")
    return time.perf_counter() - start


def race(*jobs: Job, seconds: float = 3, least_rounds: int = 3) -> list[float]:
    """The least wall time of each job. They take turns, so that each meets the same machine."""
    best, deadline, rounds = [float("inf")] * len(jobs), time.monotonic() + seconds, 0
    while rounds < least_rounds or time.monotonic() < deadline:
        best = [min(so_far, once(job)) for so_far, job in zip(best, jobs)]
        rounds += 1
    return best


def speedup(job: str, peer: str, ours: float, theirs: float, target: Optional[float]) -> Row:
    return Row(job, f"{ours * 1000:.2f} ms; {peer} {theirs * 1000:.2f} ms", theirs / ours, target)


def peak_memory(job: str, command: Command, limit_mib: float) -> Row:
    """By GNU time: a child of this process would inherit its high-water mark."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)]
        subprocess.run(timed, stdout=subprocess.DEVNULL, check=False)
        return Row(job, "peak memory", int(report.read().split()[-1]) / 1024, limit_mib, " MiB", at_most=True)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """An input that is made once and kept."""
    path, marker = INPUTS / name, INPUTS / f".{name}.done"
    if not marker.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        make(path)
        marker.touch()
    return path


def compile_peer(source: str, *flags: str) -> Path:
    """A C program of bench/peers, optimized for this machine and linked against ggml."""
    program, libraries = INPUTS / Path(source).stem, LLAMA_CPP / "lib"
    INPUTS.mkdir(parents=True, exist_ok=True)
    build = ["cc", "-O3", "-march=native", "-pthread", f"-I{LLAMA_CPP}/include", "-o", str(program)]
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries},--as-needed", "-lggml-base", "-lm"]
    subprocess.run([*build, str(ROOT / "bench/peers" / source), *flags, *link], check=True)
    return program
