import pytest

from support import command
from support.hub import StandInHub


@pytest.fixture
def hub(monkeypatch):
    """A stand-in Hub that every command of the test uses, with a home and a cache of its own."""
    with StandInHub() as server:
        monkeypatch.setattr(command, "ENVIRONMENT", command.ENVIRONMENT | server.env)
        yield server
