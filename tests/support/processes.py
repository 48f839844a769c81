"""Runs the tools that build and install the program."""

import os
import subprocess


def output(*command, status=0, **environment):
    """What the command prints on standard output. Keywords are added to its environment."""
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout
