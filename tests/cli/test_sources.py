"""What each kind of source means, and that a model reads the same wherever it is."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from support.command import failure, result, run, text
from support.hub import OTHER_TOKEN, TOKEN
from support.models import (
    llama_config,
    llama_gguf_keys,
    llama_gguf_tensors,
    llama_tensors,
    write_llama,
    write_llama_gguf,
)
from support.stores import cache_snapshot, ollama_model
from support.torch_files import write_torch
from support.writers import write, write_folder, write_gguf, write_safetensors

pytest_plugins = "support.hub_fixture"

SHARD = "model-00002-of-00003.safetensors"


def write_named_gguf(path):
    return write_gguf(path, {"general.architecture": "llama", "general.name": Path(path).name})


def write_split_gguf(stem):
    tensors = list(llama_gguf_tensors().items())
    for part in range(2):
        keys = {
            "split.no": ("u16", part),
            "split.count": ("u16", 2),
            "split.tensors.count": ("i32", len(tensors)),
        }
        write_gguf(
            f"{stem}-0000{part + 1}-of-00002.gguf",
            ({} if part else llama_gguf_keys()) | keys,
            tensors[part::2],
        )


def write_assorted_models():
    """Returns a source for each, within ./all."""
    large = llama_config(vocab_size=9000)
    write_llama("all/sharded", shards=3)
    write_llama("all/modèle [v2] #1?", large)
    write_llama(write_llama("all/both", shards=2))
    write_llama("all/wrong", llama_config(num_key_value_heads=4), llama_tensors())
    write_llama("all/holed", shards=3).joinpath(SHARD).unlink()
    write_llama_gguf("all/long.gguf", llama_gguf_keys(large), llama_gguf_tensors(large))
    write("all/cut.gguf", write_llama_gguf().read_bytes()[:-999])
    write("all/empty.safetensors", b"")
    write_split_gguf("all/parts/split")
    write_torch("all/views.pt", {"turned": np.arange(60000, dtype=np.float32).reshape(200, 300).T})
    write("all/pipe/model_index.json", {"_class_name": "Pipeline", "text_encoder": ["transformers", "Llama"]})
    write_llama("all/pipe/text_encoder")
    folders = [
        "sharded",
        "modèle [v2] #1?",
        "wrong",
        "both",
        "pipe",
        f"sharded/{SHARD}",
        "holed/" + SHARD.replace("2", "1"),
    ]
    return [
        *folders,
        "long.gguf",
        "cut.gguf",
        "empty.safetensors",
        "parts/split-00002-of-00002.gguf",
        "views.pt",
    ]


def without_addresses(fields):
    return {key: value for key, value in fields.items() if key not in ("source", "location", "command")}


@pytest.mark.parametrize("kind", ["hub", "mirror", "server with listings", "server without"])
def test_every_answer_is_the_same_from_a_server_as_from_disk(hub, kind):
    names = write_assorted_models()
    hub.add("org/all", "all")
    hub.is_mirror = kind == "mirror"
    site = hub.publish("all", index=kind == "server with listings")
    remote = [f"{site}/{quote(name)}" if "server" in kind else f"hf://org/all/{name}" for name in names]

    def answers(command, sources):
        done = run(*command.split(), *sources, "--json", status=(0, 1, 2))
        found = [json.loads(line, object_hook=without_addresses) for line in done.stdout.split("\n")[:-1]]
        for each in found:
            each["error"] = "error" in each
        return done.returncode, found

    for command in "info --metadata --tensors", "check --deep", "stats", "hash":
        expected = answers(command, [f"all/{name}" for name in names])
        assert len(expected[1]) == len(names)
        assert answers(command, remote) == expected


def test_the_official_client_works_against_the_stand_in_and_its_cache_is_read_offline(hub):
    hub.add("org/llama", write_llama(shards=3), access="private")
    hub.page_size = 2
    script = """if True:
        import huggingface_hub as hub
        print(len(hub.get_safetensors_metadata("org/llama").weight_map))
        print(len(hub.list_repo_files("org/llama")))
        hub.snapshot_download("org/llama")
        hub.snapshot_download("org/llama", local_dir="copy")"""
    environment = os.environ | hub.env | {"HF_TOKEN": TOKEN}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["30", str(len(os.listdir("llama")))], done.stderr
    hub.requests.clear()
    for source in "org/llama", "copy":
        checked = result("hash", source, "--verify", env={"HF_HUB_OFFLINE": "yes"})
        assert [row["status"] for row in checked["files"]] == ["matches"] * 8
    assert hub.requests == []


def test_every_spelling_reaches_the_same_place(hub):
    write_named_gguf("old/sub dir/a.gguf")
    commit = hub.add("org/repo", "old", "refs/pr/1")
    hub.repositories["org/repo"].refs |= {"v1": commit, "release/1": commit}
    hub.add("org/repo", write_llama())
    hub.renamed["org/former"] = "org/repo"
    for source in [
        "hf://org/repo@v1/sub dir/a.gguf",
        "hf://org/repo@v1/sub dir/",
        f"hf://models/org/repo@{commit}/sub dir",
        "hf://org/repo@refs/pr/1/sub dir/a.gguf",
        "hf://org/former@release%2F1/sub dir/a.gguf",
        "org/repo@v1:a.gguf",
        "https://huggingface.co/org/repo/blob/v1/sub%20dir/a.gguf",
        "https://huggingface.co/org/repo/resolve/refs%2Fpr%2F1/sub%20dir/a.gguf?download=true",
        f"{hub.url}/org/repo/raw/v1/sub%20dir/a.gguf",
        "hf.co/org/repo/tree/v1/sub%20dir#files",
        "https://huggingface.co/org/repo/tree/v1?library=x&show_file_info=sub+dir%2Fa.gguf",
    ]:
        found = result("info", source)
        assert found["location"].endswith(f"/tree/{commit}/sub dir"), source
    assert result("info", found["source"])["name"] == "a.gguf"
    assert result("info", "hf://org/repo/sub dir", "--revision", "v1")["name"] == "a.gguf"
    for source in (
        "org/repo",
        "hf://org/repo/",
        "https://huggingface.co/org/repo",
        "hf://org/repo/config.json",
    ):
        assert result("info", source)["name"] == "org/repo"


def test_a_dataset_repository_is_read_too(hub):
    hub.add("datasets/org/data", write_named_gguf("a.gguf"))
    assert result("info", "hf://datasets/org/data")["name"] == "a.gguf"


@pytest.mark.parametrize(
    "source",
    ["hf://", "hf://org/re--po", "hf://org/repo/../x", "hf://org/repo@..", "hf.co/org/repo/discussions/3"],
)
def test_a_malformed_name_is_refused_before_any_request(hub, source):
    assert "hf://org/repo[@revision][/path]" in failure("info", source)
    assert hub.requests == []


def test_a_bare_name_is_local_when_its_first_step_is_a_folder(hub):
    hub.add("org/repo", write_llama())
    assert hub.url in text("org/repo")
    assert "no such file or folder, so it was taken for a name on the Hub" in failure("info", "org/typo")
    hub.requests.clear()
    Path("org").mkdir()
    assert "write hf://org/repo" in failure("info", "org/repo")
    for path in "nowhere/deep/model.gguf", "models/model.gguf":
        assert failure("info", path) == f"{path}: No such file or directory"
    assert hub.requests == []


QUANTIZATIONS = [
    "m-Q4_K_M",
    "m-UD-Q4_K_M",
    "m-UD-Q2_K_XL",
    "m.Q2_K",
    "m-BF16",
    "mmproj-F16",
    "a-Q8_0",
    "b-Q8_0",
]


@pytest.fixture
def quantized(hub):
    for name in QUANTIZATIONS:
        write_named_gguf(f"many/{name}.gguf")
    write_split_gguf("many/Q6_K/m-Q6_K")
    hub.add("org/many", write("many/config.json", llama_config()).parent)


def test_a_tag_picks_a_gguf_by_a_whole_word(quantized):
    picks = {"Q4_K_M": "m-Q4_K_M", "ud-q4_k_m": "m-UD-Q4_K_M", "Q2_K_XL": "m-UD-Q2_K_XL", "Q2_K": "m.Q2_K"}
    for tag, name in (picks | {"mmproj": "mmproj-F16", "a-Q8_0.gguf": "a-Q8_0"}).items():
        assert result("info", f"org/many:{tag}")["name"] == f"{name}.gguf"
    assert result("info", "hf.co/org/many:Q6_K")["tensor_count"] == 30
    assert re.search("no GGUF is named F16.*m-BF16.gguf", failure("info", "org/many:F16"))
    assert re.search("several .* one of: a-Q8_0.gguf, b-Q8_0.gguf$", failure("info", "org/many:Q8_0"))


def test_several_ggufs_are_listed_with_sizes_and_a_way_to_pick_one(hub, quantized):
    message = failure("info", "org/many")
    assert f"m-BF16.gguf ({Path('many/m-BF16.gguf').stat().st_size} B)" in message
    assert "Q6_K/m-Q6_K-00001-of-00002.gguf (" in message and "mmproj" not in message
    assert hub.seen("resolve") == []
    for offered in re.search(r"as in (\S+) or (\S+)\. To", message).groups():
        assert "Q4_K_M" in result("info", offered)["name"]


def test_ggufs_in_subfolders_are_offered_even_beside_a_config():
    write_folder("many", llama_config(), {}).joinpath("model.safetensors").unlink()
    write_split_gguf("many/Q6_K/m-Q6_K")
    assert "as in many/Q6_K/m-Q6_K-00001-of-00002.gguf" in failure("info", "many")
    assert result("info", "many/config.json")["architecture"] == "llama"


def test_both_sides_of_a_comparison_may_be_anywhere(hub):
    hub.add("org/base", write_llama("base"))
    module = "base_model.model.model.layers.0.self_attn.q_proj"
    factors = {
        f"{module}.lora_A.weight": np.ones((2, 48), "f"),
        f"{module}.lora_B.weight": np.ones((32, 2), "f"),
    }
    write_safetensors("lora/adapter_model.safetensors", factors)
    write(
        "lora/adapter_config.json",
        {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": ["q_proj"]},
    )
    hub.add("org/lora", "lora")
    for adapter, base in ("hf://org/lora", "hf://org/base"), ("lora", "org/base"), ("org/lora", "base"):
        (finding,) = [
            f for f in result("check", adapter, "--against", base, status=1)["findings"] if f["tensors"]
        ]
        assert f"{module}.lora_A.weight" in finding["tensors"]
    write_llama("tuned", tensors=llama_tensors(seed=1))
    expected = result("diff", "base", "tuned", status=1)["tensors"]
    assert result("diff", "org/base", "tuned", status=1)["tensors"] == expected
    assert text("dump", "org/base", "lm_head.weight") == text("dump", "base", "lm_head.weight")


def test_all_files_come_from_one_commit_although_the_branch_moves(hub):
    first = hub.add("org/repo", write_llama(shards=3))
    hub.fail("tree", then=lambda: hub.add("org/repo", write_llama("next", llama_config(num_hidden_layers=1))))
    hub.page_size = 3
    assert result("info", "org/repo")["tensor_count"] == 30
    assert len(hub.seen("tree")) == 3
    assert all(first in request.path for request in hub.seen("resolve|tree"))


@pytest.mark.parametrize(
    "source, token, says",
    [
        ("hf://org/gated", "", "org/gated is gated. Ask for access at http.*/org/gated, then set HF_TOKEN"),
        ("hf://org/gated", OTHER_TOKEN, "the token's account may not read it"),
        ("hf://org/private", "", "no repository .* or it is private.*set HF_TOKEN"),
        ("hf://org/private", OTHER_TOKEN, "the token in use gives no access"),
        ("hf://org/absent", "", "no repository"),
        ("hf://org/disabled", "", "is disabled"),
        ("hf://org/public", "hf_expired", "does not accept the token"),
        ("hf://org/public@v9", "", 'no branch, tag or commit "v9"'),
        ("hf://org/public/model.safetensor", "", r"Did you mean model.safetensors\?"),
        ("hf://org/public/other.gguf", "", "has no other.gguf. `assay scan hf://org/public --list`"),
        ("hf://org/public/nowhere/x.gguf", "", "has no folder nowhere"),
        ("org/public:Q4_0", "", "has no GGUF"),
    ],
)
def test_each_refusal_says_what_to_do(hub, source, token, says):
    for access in "public", "gated", "private", "disabled":
        hub.add(f"org/{access}", write_llama(), access=access)
    assert re.search(says, failure("info", source, env={"HF_TOKEN": token}))


def test_the_token_is_found_as_the_official_client_finds_it(hub):
    hub.add("org/repo", write_llama(), access="private")
    for file in "home/token", "cache/huggingface/token", ".cache/huggingface/token", "elsewhere":
        write(file, f" {TOKEN}\r\n")
    profiles = {"oauth-other": OTHER_TOKEN, "oauth-mine": TOKEN, "plain": TOKEN}
    write(
        "home/stored_tokens",
        "".join(f"[{k}]\nexpires_at = 1\nhf_token = {v}\n\n" for k, v in profiles.items()),
    )
    unset = {"HF_TOKEN_PATH": "", "HF_HOME": "", "XDG_CACHE_HOME": "", "HOME": "/nowhere"}
    for settings, status in [
        ({"HF_TOKEN": TOKEN, "HUGGING_FACE_HUB_TOKEN": OTHER_TOKEN}, 0),
        ({"HUGGING_FACE_HUB_TOKEN": TOKEN}, 0),
        ({"HF_TOKEN_PATH": "~/else${REST}", "HOME": ".", "REST": "where"}, 0),
        ({"HF_HOME": "$HERE/home", "HERE": "."}, 0),
        ({"XDG_CACHE_HOME": "cache"}, 0),
        ({"HOME": "."}, 0),
        ({"HOME": ".", "HF_TOKEN": OTHER_TOKEN}, 2),
        ({"HF_HOME": "home", "HF_PROFILE": "mine", "HF_TOKEN": OTHER_TOKEN}, 0),
        ({"HF_HOME": "home", "HF_PROFILE": "other", "HF_TOKEN": TOKEN}, 2),
        ({"HF_HOME": "home", "HF_PROFILE": "plain", "HF_TOKEN": TOKEN}, 2),
        ({"HF_TOKEN": TOKEN, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "True"}, 2),
    ]:
        run("tensors", "org/repo", env=unset | settings, status=status)


def test_offline_only_the_cache_is_read(hub):
    snapshot = cache_snapshot(hub.env["HF_HUB_CACHE"], "org/repo", write_llama(), ref="v1")
    offline = {"HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "ON"}
    for source in "org/repo@v1", f"hf://org/repo@{snapshot.name}/config.json":
        assert result("info", source, env=offline)["location"] == str(snapshot)
    assert re.search(
        "revision main is not in the cache .* HF_HUB_OFFLINE", failure("info", "org/repo", env=offline)
    )
    assert hub.requests == []


def test_the_folder_of_a_cached_repository_points_to_its_snapshot():
    snapshot = cache_snapshot("cache", "org/repo", write_llama())
    assert f"as in {snapshot}. " in failure("info", snapshot.parent.parent)


def test_the_cache_stands_in_for_a_hub_that_is_down_but_not_for_one_that_refuses(hub):
    snapshot = cache_snapshot(hub.env["HF_HUB_CACHE"], "org/repo", write_llama())
    assert "no repository" in failure("info", "org/repo")
    hub.stop()
    assert str(snapshot) in text("org/repo")
    assert re.search("no answer from .* was read instead", run("scan", "org/repo").stderr)


def test_cached_files_are_not_fetched_and_the_rest_count_against_the_limit(hub):
    hub.add("org/repo", write_llama(shards=3))
    snapshot = cache_snapshot(hub.env["HF_HUB_CACHE"], "org/repo", "llama", leave_out=[SHARD])
    (snapshot / "config.json").write_text("{")  # an unfinished copy is passed over
    assert result("hash", "org/repo")["model"] == result("hash", "llama")["model"]
    assert {Path(request.path).name for request in hub.seen("resolve")} == {SHARD, "config.json"}
    for command in "hash", "stats":
        assert "--max-download" in failure(command, "org/repo", "--max-download", "1k")


def test_a_url_without_a_model_says_so(hub):
    site = hub.publish(write("site/page.html", "<html>").parent)
    assert "no such file (HTTP 404" in failure("info", f"{site}/model.gguf")
    assert "no weights or config" in failure("info", f"{site}/")
    assert "s3://: assay reads" in failure("info", "s3://bucket/model.gguf")


def test_a_front_page_in_the_place_of_a_missing_file_is_not_taken_for_it(hub):
    write(write_llama() / "adapter_config.json", "<!DOCTYPE html><html></html>")
    assert result("info", hub.publish("llama"))["damage"] == []


def test_a_url_that_is_signed_for_one_file_is_read_without_its_folder(hub):
    site = hub.publish(write_llama())
    hub.fail("/$", status=302, headers={"Location": "ftp://127.0.0.1/"})
    hub.fail("(?<!/model.safetensors)$", status=400, times=99)
    assert result("info", f"{site}/model.safetensors?Signature=1")["tensor_count"] == 30


def test_ollama_models_are_found_by_the_names_that_ollama_shows():
    manifests = {
        "registry.ollama.ai/library/tiny/latest": ["tiny", "Tiny:latest", "registry.ollama.ai/library/tiny"],
        "registry.ollama.ai/library/tiny/1b": ["tiny:1b", "library/tiny:1b"],
        "registry.ollama.ai/someone/tiny/latest": ["someone/tiny"],
        "hf.co/org/Tiny-GGUF/Q4_K_M": ["hf.co/org/Tiny-GGUF:q4_k_m"],
    }
    env = {"OLLAMA_MODELS": "", "HOME": "."}
    assert "set OLLAMA_MODELS" in failure("info", "ollama://tiny", env={"OLLAMA_MODELS": "store"})
    for manifest in manifests:
        ollama_model(".ollama/models", manifest, write_gguf("x.gguf", {"general.name": manifest}))
    for manifest, names in manifests.items():
        assert {result("info", f"ollama://{name}", env=env)["name"] for name in names} == {manifest}
    assert re.search("tiny:7b is not in .*ollama pull.*tiny:1b", failure("info", "ollama://tiny:7b", env=env))

    escape = {"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:../../../x.gguf"}
    for content, says in ({"layers": [escape]}, "names no GGUF"), ("{", "not JSON"):
        write(".ollama/models/manifests/registry.ollama.ai/library/odd/latest", content)
        assert says in failure("info", "ollama://odd", env=env)


def test_confined_sources_reach_only_the_hub_and_the_stores(hub):
    hub.add("org/repo", write_llama())
    ollama_model("ollama", "registry.ollama.ai/library/tiny/latest", write_llama_gguf())
    cache = hub.env["HF_HUB_CACHE"]
    snapshot, env = cache_snapshot(cache, "org/cached", "llama"), {"OLLAMA_MODELS": "ollama"}
    shutil.copytree("llama", f"{cache}-beside")
    Path("org").mkdir()
    run("info", "org/repo", "hf.co/org/repo", "ollama://tiny", snapshot, "--confine", env=env)
    hub.requests.clear()
    for source in (
        "llama",
        Path("llama").absolute(),
        f"{cache}-beside",
        f"{cache}/../hub-beside",
        hub.publish("llama"),
    ):
        assert "only the Hub" in failure("info", source, "--confine", env=env)
        assert "only the Hub" in failure("scan", source, "--confine", env=env)
        assert "only the Hub" in failure("check", snapshot, "--against", source, "--confine", env=env)
    assert hub.requests == []
