"""Finding the models on a disk or in a repository, and those that are stored twice."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.command import failure, result, rows, run, text
from support.models import llama_config, llama_tensors, write_llama, write_llama_gguf
from support.stores import cache_snapshot, ollama_model
from support.torch_files import write_torch
from support.writers import write, write_safetensors

pytest_plugins = "support.hub_fixture"


def models(*args, **options):
    return rows("scan", *args, table="models", **options)


def weight_bytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*.safetensors"))


def write_disk():
    write_llama("disk/sharded", shards=3)
    write_llama("disk/run/checkpoint-10", llama_config(num_key_value_heads=4), llama_tensors())
    write_torch("disk/run/checkpoint-10/optimizer.pt", {"state": np.ones(3)})
    write_llama_gguf("disk/quants/a-F32.gguf")
    write("disk/quants/b-Q4_0.gguf", "<html>Not found</html>")
    write_safetensors("disk/loose.safetensors", {"t": np.ones(3)})
    write(
        "disk/pipe/model_index.json", {"_class_name": "Pipeline", "text_encoder": ["transformers", "Llama"]}
    )
    write_llama("disk/pipe/text_encoder")
    write("disk/app/config.json", {"port": 80})
    write("disk/app/firmware.bin", bytes(range(256)))
    write_llama("disk/.hidden")


def test_each_model_is_one_row_that_agrees_with_info_and_check():
    write_disk()
    found = models("disk")
    assert list(found) == [
        "loose.safetensors",
        "pipe",
        "quants/a-F32.gguf",
        "quants/b-Q4_0.gguf",
        "run/checkpoint-10",
        "sharded",
    ]
    assert [row["verdict"] for row in found.values()][2:] == ["sound", "broken", "broken", "sound"]
    assert (found["sharded"]["bytes"], found["pipe"]["bytes"]) == tuple(
        map(weight_bytes, ("disk/sharded", "disk/pipe"))
    )
    assert found["sharded"]["quantization"] == "F32" and "page" in found.pop("quants/b-Q4_0.gguf")["problem"]
    for row in found.values():
        summary = result("info", row["source"])
        assert all(row[field] == summary[field] for field in ("architecture", "parameters", "format", "kind"))
        run("check", row["source"], status=int(row["verdict"] == "broken"))
    assert result("scan", "disk", "--threads", "1") == result("scan", "disk", "--threads", "7")


def test_a_repository_or_site_is_scanned_as_a_folder_is(hub):
    write_disk()
    hub.add("org/repo", "disk", "v1")
    expected = {name: row["verdict"] for name, row in models("disk").items()}
    for source in "org/repo@v1", hub.publish("disk", index=True):
        found = models(source)
        assert {name: row["verdict"] for name, row in found.items()} == expected
        assert result("info", found["sharded"]["source"])["tensor_count"] == 30
    hub.requests.clear()
    listed = models("org/repo@v1", "--list")
    assert listed["sharded"]["bytes"] == weight_bytes("disk/sharded") and hub.seen("resolve") == []
    assert listed["quants/b-Q4_0.gguf"]["quantization"] == "Q4_0"


def test_shards_of_any_name_are_not_models_of_their_own():
    tensors, weight_map = llama_tensors(), {}
    for name, values in tensors.items():
        weight_map[name] = write_safetensors(f"disk/odd/{name}.safetensors", {name: values}).name
    write("disk/odd/model.safetensors.index.json", {"metadata": {}, "weight_map": weight_map})
    for options in (), ("--list",):
        assert {name: row["bytes"] for name, row in models("disk", *options).items()} == {
            "odd": weight_bytes("disk")
        }


def test_by_default_the_stores_of_other_tools_are_scanned():
    env = dict.fromkeys(["HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME"], "")
    env |= {"HOME": "home", "OLLAMA_MODELS": "ollama"}
    assert "name a folder" in text("scan", env=env)
    cache = "home/.cache/huggingface/hub"
    cache_snapshot(cache, "org/once", write_llama())
    for digit in "12":
        cache_snapshot(cache, "org/twice", "llama", commit=digit * 40)
    ollama_model("ollama", "registry.ollama.ai/library/tiny/1b", write_llama_gguf())
    write_llama_gguf("home/.lmstudio/models/org/repo/m.gguf")
    found = models(env=env)
    assert list(found) == ["org/once", "org/twice@1111111", "org/twice@2222222", "tiny:1b", "org/repo/m.gguf"]
    assert found["tiny:1b"]["source"] == "ollama://tiny:1b"
    run("check", *(row["source"] for row in found.values()), "--confine", env=env)
    assert (
        result("scan", env=env)["bytes"] == 2 * weight_bytes("llama") + 2 * Path("llama.gguf").stat().st_size
    )


def test_loops_pipes_and_broken_links_do_not_stop_it():
    write_llama("disk/model")
    os.symlink("..", "disk/model/up")
    os.symlink("model", "disk/same")
    os.symlink("self", "disk/self")
    os.symlink("gone", "disk/dangling.gguf")
    os.mkfifo("disk/pipe.gguf")
    verdicts = {name: row["verdict"] for name, row in models("disk").items()}
    assert verdicts == {"dangling.gguf": "broken", "pipe.gguf": "unreadable", "model": "sound"}
    assert list(models("nowhere", write_llama("other"), status=2)) == ["other"]
    assert "No such file" in failure("scan", "nowhere")


def test_a_folder_that_cannot_be_listed_is_named_and_passed_over(hub):
    write_llama("disk/open")
    write_llama("disk/shut")
    hub.fail("shut/$", status=302, headers={"Location": "ftp://127.0.0.1/"})
    found = result("scan", hub.publish("disk", index=True))
    assert [row["name"] for row in found["models"]] == ["open"] and "/shut" in found["problems"][0]


@pytest.fixture
def copies():
    tensors = llama_tensors()
    write_llama("disk/first")
    write_llama("disk/resharded", shards=3)
    shutil.copytree("disk/first", "disk/linked", copy_function=os.link)
    write_llama("disk/tuned", tensors=llama_tensors(seed=1))
    tensors["lm_head.weight"][-1, -1] = 7
    write_llama("disk/last-value", tensors=tensors)


def test_duplicates_are_copies_of_all_the_values_and_not_links(copies):
    found = result("scan", "disk", "--duplicates")
    (group,) = found["duplicates"]
    assert group["sources"] == ["disk/first", "disk/resharded"]
    assert group["digest"] == result("hash", "disk/first")["model"]
    assert found["spare_bytes"] == max(map(weight_bytes, group["sources"]))
    assert found["bytes"] == weight_bytes("disk") - weight_bytes("disk/linked")


def test_values_are_read_only_where_headers_and_samples_match(hub):
    for name, shape, start in ("a", [1 << 32], b"a"), ("b", [1 << 32], b"b"), ("c", [2, 1 << 31], b"a"):
        write_safetensors(f"disk/{name}.safetensors", {"t": ("U8", shape, start)})
    hub.add("org/repo", "disk")
    found = result("scan", "org/repo", "--duplicates", "--max-download", "4k")
    assert (found["duplicates"], found["problems"]) == ([], [])
