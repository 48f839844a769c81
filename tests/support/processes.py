"""Runs the tools that build and install the program, and caps what a run may use."""

import os
import resource
import subprocess


def output(*command, status=0, **environment):
    """What the command prints on standard output. Keywords are added to its environment."""
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def capped(mebibytes=512):
    """Options for a run. The seconds are for a hang, and far above what a test takes."""

    def set_limits():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    return {"preexec_fn": set_limits}
