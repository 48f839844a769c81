"""Published models by name, beside huggingface_hub. These need the Hub, or what HF_ENDPOINT names."""

import pytest
from huggingface_hub import HfApi
from support.command import result, rows
from support.real import MODELS, SMOLLM, download

ONLINE = {"HF_HUB_OFFLINE": "0"}
UNCACHED = ONLINE | {"HF_HUB_CACHE": "empty"}


@pytest.mark.parametrize("repository", MODELS)
def test_a_repository_has_the_tensors_that_the_official_client_finds(repository):
    theirs = HfApi().get_safetensors_metadata(repository).files_metadata["model.safetensors"].tensors
    ours = rows("tensors", repository, env=UNCACHED)
    assert {name: (row["type"], row["shape"]) for name, row in ours.items()} == {
        name: (tensor.dtype, tensor.shape) for name, tensor in theirs.items()
    }
    assert result("info", repository, env=UNCACHED)["location"].endswith(HfApi().model_info(repository).sha)


@pytest.mark.parametrize("command", ["info", "check", "stats --match *.7.*", "hash --match *.7.*"])
def test_a_repository_reads_as_its_download_does(command):
    elsewhere = {"source": None, "location": None}
    local = result(*command.split(), download(SMOLLM)) | elsewhere
    assert result(*command.split(), f"https://huggingface.co/{SMOLLM}", env=UNCACHED) | elsewhere == local


@pytest.mark.parametrize("repository", MODELS)
def test_a_download_matches_the_hubs_records_and_the_caches(repository):
    folder = download(repository)
    for options in (), ("--against", repository):
        checked = result("hash", folder, "--verify", *options, env=UNCACHED)
        assert {row["status"] for row in checked["files"]} == {"matches"}
