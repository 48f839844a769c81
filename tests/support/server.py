"""A running `assay serve`, and requests to it."""

import contextlib
import http.client
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from support.command import ENVIRONMENT, PROGRAM, strict_json


class Server:
    """Its home is an empty folder, so that it finds no stores of the machine's. It must stop cleanly."""

    def __init__(self, *args, env=None):
        elsewhere = ("HF_", "OLLAMA_", "XDG_", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(elsewhere)}
        self.process = subprocess.Popen(
            [PROGRAM, "serve", *map(str, args)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**inherited, **ENVIRONMENT, "HOME": str(Path("home").absolute()), **(env or {})},
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.stderr.read()
        self.port, self.root = urlsplit(self.address).port, urlsplit(self.address).path

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            _, messages = self.process.communicate(timeout=20)
        finally:
            self.process.kill()
        assert self.process.returncode == 0, messages

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def api_path(self, command, **query):
        return f"{self.root}api/{command}?{urlencode(query)}"

    def request(self, path, method="GET", **options):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, **options)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def ask(self, command, status=200, **query):
        response = self.request(self.api_path(command, **query))
        assert response.status == status, response.text
        return strict_json(response.text)

    def begin(self, command, **query):
        """A request that is left under way. Closing the connection cancels it."""
        connection = self.connect()
        connection.request("GET", self.api_path(command, **query))
        return connection


def eventually(condition, seconds=20):
    """What the condition gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return outcome


def launch_chromium(playwright):
    """The system's own, so that Playwright downloads none."""
    return playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("chrome"))
