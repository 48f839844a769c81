"""Scanning a disk of 1,000 models."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness import ASSAY, Command, Row, cached, peak_memory, race
from inputs import large_vocabulary
from support.real import MODELS, download, smollm_gguf


def link_models(path: Path, count: int) -> None:
    """Links to published folders and GGUFs, so that the headers and tokenizers have their true sizes."""
    originals = [*map(download, MODELS), smollm_gguf("Q4_K_M"), large_vocabulary()]
    for number in range(count):
        original, folder = originals[number % len(originals)], path / f"owner-{number % 50}/model-{number}"
        folder.mkdir(parents=True, exist_ok=True)
        for file in original.iterdir() if original.is_dir() else [original]:
            os.symlink(file.resolve(), folder / file.name)


def run() -> Iterator[Row]:
    job = "scan 1,000 models"
    command: Command = [ASSAY, "scan", cached("scan-1000", lambda path: link_models(path, 1000))]
    yield Row(job, "a third GGUF, the rest folders", race(command)[0], 2, " s", at_most=True)
    yield peak_memory(job, command, 128)
