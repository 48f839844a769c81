"""Files that change under a command, and things in a folder that are no files."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from support.command import ENVIRONMENT, PROGRAM, failure
from support.models import write_llama
from support.writers import write_folder

SHARDS = 100  # more than the descriptors that stay open


def bytes_read(process):
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\1")


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it can't tell when values are being read")
@pytest.mark.parametrize("command", [["stats"], ["hash"], ["diff", "big"]])
@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda file: os.truncate(file, 4096), "shrank|written to"),
        (Path.unlink, "No such file"),
        (overwrite, "written to"),
    ],
)
def test_a_file_that_shrinks_vanishes_or_is_overwritten_during_a_read_is_named(command, change, says):
    folder = write_folder("big", None, {f"w{i:02}": ("F32", (2**23,)) for i in range(SHARDS)}, SHARDS)
    with subprocess.Popen(
        [PROGRAM, *command, "big", "--threads", "1"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | ENVIRONMENT,
    ) as process:
        while process.poll() is None and bytes_read(process) < 2**22:
            time.sleep(0.001)
        for file in folder.glob("*.safetensors"):
            change(file)
        message = process.communicate(timeout=120)[1]
    assert process.returncode == 2
    assert re.search(says, message)
    assert ".safetensors" in message


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.symlink_to(os.devnull), lambda path: path.symlink_to(path.name)]
)
def test_a_pipe_a_device_or_a_link_loop_in_a_folder_is_named_without_waiting(file, make):
    path = write_llama() / file
    path.unlink()
    make(path)
    assert file in failure("check", "llama")
