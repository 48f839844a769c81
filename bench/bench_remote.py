"""Reading from a stand-in Hub that adds 50 ms to each request, beside huggingface_hub and curl."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from harness import ASSAY, Command, Row, cached, once, peak_memory, race, speedup
from huggingface_hub import HfApi
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined, unused-ignore]
from inputs import large_vocabulary, many_tensors
from support.command import result
from support.hub import StandInHub
from support.models import llama_config, llama_shapes
from support.writers import write_folder

DELAY = 0.05
GIGABIT = 125e6


def write_dense_model(path: Path, width: int, layers: int) -> None:
    config = llama_config(hidden_size=width, intermediate_size=4 * width, num_hidden_layers=layers)
    write_folder(path, config, {name: ("BF16", shape) for name, shape in llama_shapes(config).items()})


def shards(hub: StandInHub) -> Iterator[Row]:
    job, folder = "headers of 160 shards", many_tensors()
    command: Command = [ASSAY, "info", "example/shards"]
    hub.add("example/shards", folder)
    once(command)
    yield Row(job, "requests in flight", hub.most_in_flight, 32, "", at_most=True)
    resolved = [request.path for request in hub.seen("hub .*/resolve/")]
    yield Row(job, "rate-limited requests a file", len(resolved) / len(set(resolved)), 1, "", at_most=True)
    api = HfApi(endpoint=hub.url, token=False)
    # The peer keeps the index that it downloads, which must stay out of the user's own cache.
    with TemporaryDirectory() as cache, mock.patch("huggingface_hub.constants.HF_HUB_CACHE", cache):
        ours, theirs = race(command, lambda: api.get_safetensors_metadata("example/shards"))
    yield speedup(job, "get_safetensors_metadata", ours, theirs, 3)


def gguf_header(hub: StandInHub) -> Iterator[Row]:
    path = large_vocabulary()
    header = min(tensor["offset"] for tensor in result("tensors", path)["tensors"])
    job = f"a GGUF's header of {header / 1e6:.1f} MB"
    hub.add("example/gguf", path)
    hub.requests.clear()
    once([ASSAY, "check", "example/gguf"])
    spans = sorted(request.span for request in hub.seen("storage GET"))
    fetched = sum(end - start for start, end in spans)
    yield Row(job, "reads", len(spans), 3, "", at_most=True)
    yield Row(job, "bytes fetched, to those of the header", fetched / header, 1.5, at_most=True)
    yield Row(job, "bytes fetched twice", fetched - spans[-1][1], 0, "", at_most=True)


def values(hub: StandInHub) -> Iterator[Row]:
    folder = cached("remote-dense", lambda path: write_dense_model(path, 2048, 8))
    hub.add("example/dense", folder)
    download = ["curl", "--silent", "--location", f"{hub.url}/example/dense/resolve/main/model.safetensors"]
    stats = [ASSAY, "stats", "example/dense"]
    links = [(f"{rate} Gbit/s", rate * GIGABIT) for rate in (1, 2.5, 5)]
    for link, hub.bandwidth in *links, ("loopback", None):
        ours, theirs = race(stats, download, seconds=0, least_rounds=1 if hub.bandwidth else 3)
        yield speedup(f"stats of 1 GB over {link}", "curl", ours, theirs, 0.8)
    yield peak_memory("stats of 1 GB over loopback", stats, 128)
    # No value can be asked for before the commit, the listing, the signed URL and the header have come.
    (headers,) = race([ASSAY, "info", "example/dense"], seconds=0)
    least = headers + theirs - DELAY
    yield speedup("its ceiling: the headers, then curl without its redirect", "curl", least, theirs, None)
    ours, theirs = race([ASSAY, "hash", "example/dense"], download, seconds=0)
    yield speedup("hash of 1 GB over loopback", "curl", ours, theirs, None)

    hub.add("example/dense", cached("remote-dense-6", lambda path: write_dense_model(path, 2048, 48)))
    ours, theirs = race([*stats, "--max-download", "8GiB"], download, seconds=0)
    yield speedup("stats of 6 GB over loopback", "curl", ours, theirs, None)


def run() -> Iterator[Row]:
    disable_progress_bars()
    with StandInHub(delay=DELAY) as hub, mock.patch.dict(os.environ, hub.env):
        yield from shards(hub)
        yield from gguf_header(hub)
        yield from values(hub)
