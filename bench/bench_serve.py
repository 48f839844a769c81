"""The server beside the command line, and the page in Chromium."""

import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from harness import ASSAY, Row, race
from inputs import large_vocabulary, many_tensors
from playwright.sync_api import Browser, sync_playwright
from support.server import Server, launch_chromium

CLIENTS = 32
DISCARDED = bytearray(1 << 18)  # where answers go, as the output of a command goes to /dev/null

# Each resolves, after the frame has been painted, to the milliseconds that the page took.
PAINTED = "const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
OVERVIEW = f"""async (source) => {{
    {PAINTED}
    document.querySelector("[aria-label=Source]").value = source;
    const start = performance.now();
    document.querySelector("form").requestSubmit();
    do await painted();
    while (!document.querySelector(".block") || !document.querySelector(".verdict"));
    return performance.now() - start;
}}"""
FILTER = f"""async (words) => {{
    {PAINTED}
    await painted();
    const box = document.querySelector("[type=search]");
    const start = performance.now();
    box.value = words;
    box.dispatchEvent(new Event("input"));
    await painted();
    return performance.now() - start;
}}"""


def fetch(connection: HTTPConnection, path: str) -> None:
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200
    while response.readinto(DISCARDED):
        pass


def api_row(server: Server, command: str, source: Path, what: str) -> Row:
    connection, path = server.connect(), server.api_path(command, source=source)
    served, direct = race(lambda: fetch(connection, path), [ASSAY, command, source, "--json"], seconds=2)
    detail = f"{served * 1000:.2f} ms; the command {direct * 1000:.2f} ms"
    return Row(f"{command} of {what}, less 5 ms", detail, max(served - 0.005, 0) / direct, 1.2, at_most=True)


def memory_row(server: Server, source: Path) -> Row:
    paths = [server.api_path(command, source=source) for command in ("info", "tensors", "check")]

    def resident_after(requests: int) -> float:
        def client(_: int) -> None:
            connection = server.connect()
            for number in range(-(-requests // CLIENTS)):
                fetch(connection, paths[number % len(paths)])
            connection.close()

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, range(CLIENTS)))
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 1024

    warm, after = resident_after(1000), resident_after(10_000)
    job = f"memory over 10,000 requests from {CLIENTS} clients"
    return Row(job, f"{warm:.1f} MiB, then {after:.1f} MiB", after - warm, 4, " MiB", at_most=True)


def page_rows(browser: Browser, server: Server, ordinary: Path, large: Path) -> Iterator[Row]:
    page = browser.new_page()
    for source, what, target in (ordinary, "an 8B GGUF", 200), (large, "90,000 tensors", 1000):
        times = []
        for _ in range(5):
            page.goto(server.address)
            page.wait_for_selector("td a")
            times.append(page.evaluate(OVERVIEW, str(source)))
        yield Row(f"draw the overview of {what}", "median of 5", median(times), target, " ms", at_most=True)

    page.get_by_role("link", name="Tensors", exact=True).click()
    for layout in "Table", "Tree":
        page.get_by_label(layout).check()
        searches = ["e", "experts.49", "layers.7. down_proj", "absent", ""]
        slowest = max(median(page.evaluate(FILTER, words) for _ in range(5)) for words in searches)
        yield Row(
            f"filter 90,000 tensors as a {layout.lower()}",
            "slowest of 5 searches",
            slowest,
            50,
            " ms",
            at_most=True,
        )


def run() -> Iterator[Row]:
    ordinary, large = large_vocabulary(), many_tensors()
    with Server(ordinary, large) as server:
        yield memory_row(server, ordinary)
        for command in "info", "check", "tensors", "meta":
            yield api_row(server, command, ordinary, "an 8B GGUF")
        for command in "info", "check", "tensors":
            yield api_row(server, command, large, "90,000 tensors")
        with sync_playwright() as playwright:
            yield from page_rows(launch_chromium(playwright), server, ordinary, large)
