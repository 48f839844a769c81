import signal

import pytest

pytest.register_assert_rewrite("support")

# A job that a script starts in the background ignores Ctrl-C, and so would every program that the tests run.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test writes its inputs to a folder of its own, and names them as a user would."""
    monkeypatch.chdir(tmp_path)
