"""Runs the program as a person would see it."""

import contextlib
import os
import pty
import subprocess

from support.command import PROGRAM


def on_terminal(*args, stream="stdout", **environment):
    ours, theirs = pty.openpty()
    environment = (
        {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
        | {"TERM": "xterm"}
        | environment
    )
    with subprocess.Popen([PROGRAM, *map(str, args)], env=environment, **{stream: theirs}):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")
