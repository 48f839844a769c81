"""Which of a folder's files are the model, and what is said when they disagree."""

import json
import math
import resource
from pathlib import Path

import pytest
from support.command import damage, failure, result, rows, text
from support.models import llama_config, llama_shapes, llama_tensors, write_llama
from support.torch_files import write_torch
from support.writers import write, write_folder, write_gguf, write_safetensors

PARAMETERS = sum(map(math.prod, llama_shapes(llama_config()).values()))
INDEX = "model.safetensors.index.json"
OTHER = {"other": ("F16", (7,))}


def edit_index(folder, change):
    index = json.loads((folder / INDEX).read_text())
    change(index)
    write(folder / INDEX, index)


@pytest.mark.parametrize("name", ["", "/", "/config.json", f"/{INDEX}", "/model-00002-of-00004.safetensors"])
def test_shards_are_one_model_by_any_of_their_names(name):
    write_llama("modèle [v2]", shards=4)
    summary = result("info", f"modèle [v2]{name}")
    assert (summary["architecture"], summary["parameters"], summary["files"]) == ("llama", PARAMETERS, 4)
    assert (summary["name"], summary["damage"]) == ("modèle [v2]", [])


def test_single_reads_one_shard_with_its_config():
    summary = result("info", write_llama(shards=3) / "model-00002-of-00003.safetensors", "--single")
    assert (summary["architecture"], summary["tensor_count"], summary["parameters"]) == ("llama", 10, None)


@pytest.mark.parametrize(
    "stray",
    ["consolidated.safetensors", "model.fp16.safetensors", "._model.safetensors", "step-5/model.safetensors",
     "adapter_model.safetensors", "zzz.safetensors", "optimizer.pt"],
)  # fmt: skip
def test_other_weights_beside_the_model_are_not_added_to_it(stray):
    write_safetensors(write_llama(shards=2) / stray, OTHER)
    assert result("info", "llama")["parameters"] == PARAMETERS


def test_a_single_file_hides_an_index_as_it_does_in_transformers():
    write_safetensors(write_llama(shards=2) / "model.safetensors", OTHER)
    assert list(rows("tensors", "llama")) == ["other"]
    assert result("info", f"llama/{INDEX}")["parameters"] == PARAMETERS


def test_the_config_can_name_the_weights():
    write_safetensors(
        write_llama(config=llama_config(transformers_weights="w.safetensors")) / "w.safetensors", OTHER
    )
    assert list(rows("tensors", "llama")) == ["other"]
    assert result("info", "llama")["architecture"] == "llama"
    Path("llama/w.safetensors").unlink()
    assert "w.safetensors" in damage("llama")["missing-shard"]


@pytest.mark.parametrize("named", ["sub/w.safetensors", "./sub/w.safetensors", f"sub/{INDEX}"])
def test_the_config_can_name_weights_in_a_subfolder(named):
    write("llama/config.json", llama_config(transformers_weights=named))
    write_safetensors("llama/sub/w.safetensors", OTHER)
    write(f"llama/sub/{INDEX}", {"metadata": {}, "weight_map": {"other": "sub/w.safetensors"}})
    assert list(rows("tensors", "llama")) == ["other"]
    assert not damage("llama")


def test_the_config_cannot_name_weights_outside_its_folder():
    write_safetensors("w.safetensors", OTHER)
    folder = write_llama(config=llama_config(transformers_weights="../w.safetensors"))
    assert result("info", folder)["parameters"] == PARAMETERS
    assert "missing-shard" in damage(folder)


def test_the_weights_that_a_copied_config_names_are_not_missed_beside_a_conversion():
    config = llama_config(transformers_weights="w.safetensors")
    write("gguf/config.json", config)
    write_gguf("gguf/model.gguf", {"general.architecture": "llama"}, {})
    write("mlx/config.json", config)
    write_safetensors("mlx/model.safetensors", OTHER, {"format": "mlx"})
    assert not damage("gguf") and not damage("mlx")


def test_shards_without_their_index_yield_to_a_pickle_as_they_do_in_transformers():
    (write_llama(shards=2) / INDEX).unlink()
    write_torch("llama/pytorch_model.bin", llama_tensors())
    summary = result("info", "llama")
    assert (summary["format"], summary["damage"]) == ("pytorch", [])


@pytest.mark.parametrize(
    ("shard", "index"),
    [
        ("model.fp16-0000{}-of-00002.safetensors", "model.safetensors.index.fp16.json"),
        ("model-0000{}-of-00002.fp16.safetensors", "model.safetensors.fp16.index.json"),
    ],
)
def test_a_variant_is_read_on_request(shard, index):
    folder = write_llama()
    for number in 1, 2:
        write_safetensors(folder / shard.format(number), {f"t{number}": ("F16", (2,))})
    write(folder / index, {"metadata": {}, "weight_map": {f"t{n}": shard.format(n) for n in (1, 2)}})
    assert result("info", folder)["parameters"] == PARAMETERS
    assert list(rows("tensors", folder, "--variant", "fp16")) == ["t1", "t2"]
    assert index in failure("info", folder, "--variant", "bf16")


def test_mistrals_own_copy_is_described_by_its_own_settings():
    folder = write_llama(params={"dim": 48, "n_layers": 5, "hidden_dim": 80})
    sizes = result("info", write_safetensors(folder / "consolidated.safetensors", OTHER))["dimensions"]
    assert (sizes["width"], sizes["blocks"], sizes["feed_forward"]) == (48, 5, 80)


def test_a_stray_file_does_not_borrow_the_config_beside_it():
    assert (
        result("info", write_safetensors(write_llama() / "extra.safetensors", OTHER))["architecture"] is None
    )


def test_shards_of_any_name_are_found_through_the_index():
    write("m/config.json", llama_config())
    for name in "ab":
        write_safetensors(f"m/layers-{name}.safetensors", {name: ("F16", (2,))})
    write(f"m/{INDEX}", {"metadata": {}, "weight_map": {n: f"layers-{n}.safetensors" for n in "ba"}})
    assert list(rows("tensors", "m")) == list(rows("tensors", "m/layers-b.safetensors")) == ["a", "b"]


def test_an_adapter_names_its_base_and_rank():
    write("a/adapter_config.json", {"peft_type": "LORA", "r": 4, "base_model_name_or_path": "org/base"})
    write_safetensors("a/adapter_model.safetensors", OTHER)
    summary = result("info", "a")
    assert (summary["kind"], summary["base_models"], summary["adapter_rank"]) == ("adapter", ["org/base"], 4)


def test_a_config_without_weights_is_still_described():
    summary = result("info", write("m/config.json", llama_config()).parent)
    assert (summary["architecture"], summary["format"], summary["parameters"]) == ("llama", None, None)


def test_a_pipeline_is_described_component_by_component():
    parts = {
        "unet": ["diffusers", "UNet"],
        "text_encoder": ["transformers", "CLIP"],
        "scheduler": ["diffusers", "S"],
    }
    write("p/model_index.json", {"_class_name": "Pipeline", "checker": [None, None], **parts})
    write("p/unet/config.json", {"_class_name": "UNet"})
    write("p/scheduler/scheduler_config.json", {})
    write_safetensors("p/unet/diffusion_pytorch_model.safetensors", {"w": ("F32", (10,))})
    write_safetensors("p/unet/diffusion_pytorch_model.fp16.safetensors", {"w": ("F16", (10,))})
    write_safetensors("p/whole-copy.safetensors", OTHER)
    write_folder("p/text_encoder", {"model_type": "clip"}, {"w": ("F32", (5,))})
    summary = result("info", "p")
    assert [(c["name"], c["architecture"], c["parameters"]) for c in summary["components"]] == [
        ("unet", "UNet", 10),
        ("text_encoder", "clip", 5),
    ]
    assert (summary["parameters"], summary["damage"]) == (15, [])
    half = rows("tensors", "p", "--variant", "fp16")
    assert {name: row["type"] for name, row in half.items()} == {"unet/w": "F16", "text_encoder/w": "F32"}
    assert text("meta", "p", "text_encoder/model_type") == "clip"
    Path("p/scheduler").rename("gone")
    assert "scheduler" in damage("p")["missing-component"]


def test_a_cache_snapshot_of_links_is_read_by_the_names_of_the_links():
    snapshot = Path("models--org--tiny/snapshots/abc")
    snapshot.mkdir(parents=True)
    for number, file in enumerate(sorted(write_llama("models--org--tiny/blobs", shards=2).iterdir())):
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
        file.rename(file.with_name(str(number)))
    for source in snapshot, snapshot / "config.json":
        summary = result("info", source)
        assert (summary["name"], summary["parameters"]) == ("org/tiny", PARAMETERS)


@pytest.mark.parametrize("escape", ["../secret.safetensors", "a/../../secret.safetensors", "ABSOLUTE"])
def test_an_index_never_leads_out_of_its_folder(escape):
    secret = write_safetensors("secret.safetensors", {"hidden": ("F16", (2,))}).resolve()
    folder = write_llama(shards=2)
    (folder / "a").mkdir()
    edit_index(folder, lambda index: index["weight_map"].update(x=escape.replace("ABSOLUTE", str(secret))))
    assert "hidden" not in rows("tensors", folder)
    assert list(damage(folder)) == ["index-escape"]


def test_a_missing_shard_is_named_with_its_layers_and_no_total_is_claimed():
    (write_llama(shards=4) / "model-00003-of-00004.safetensors").unlink()
    assert "3 of 4 shards" in text("info", "llama")
    assert result("info", "llama")["parameters"] is None
    message = damage("llama")["missing-shard"]
    assert "model-00003-of-00004.safetensors" in message and "layers 1-2" in message


def test_an_index_from_another_build_is_not_taken_for_missing_shards():
    write(write_llama(shards=2) / INDEX, (write_llama("older", shards=5) / INDEX).read_text())
    assert list(damage("llama")) == ["stale-index"]
    assert result("info", "llama")["parameters"] == PARAMETERS


@pytest.mark.parametrize(
    ("change", "rule", "says"),
    [
        (
            lambda i: i["weight_map"].update(ghost="model-00001-of-00002.safetensors"),
            "index-mismatch",
            "ghost",
        ),
        (lambda i: i["weight_map"].pop("lm_head.weight"), "index-mismatch", "lm_head.weight"),
        (lambda i: i.pop("metadata"), "index-metadata", "metadata"),
        (lambda i: i.pop("weight_map"), "unreadable-json", "weight_map"),
        (
            lambda i: i.update(weight_map={t: f for t, f in i["weight_map"].items() if "00001-of" in f}),
            "unlisted-shard",
            "model-00002-of-00002",
        ),
    ],
)
def test_an_index_that_disagrees_with_its_shards_is_named(change, rule, says):
    edit_index(write_llama(shards=2), change)
    found = damage("llama")
    assert list(found) == [rule] and says in found[rule]


def test_shards_without_an_index_are_read_and_the_index_is_missed():
    (write_llama(shards=2) / INDEX).unlink()
    assert list(damage("llama")) == ["missing-index"]
    assert result("info", "llama")["parameters"] == PARAMETERS


def test_a_tensor_in_two_shards_counts_once():
    tensors = list(llama_tensors().items())
    write_safetensors(
        write_llama(shards=2) / "model-00002-of-00002.safetensors", dict(tensors[15:] + tensors[:1])
    )
    assert list(damage("llama")) == ["tensor-in-two-shards"]
    assert result("info", "llama")["parameters"] == PARAMETERS


def test_more_shards_than_descriptors_are_read_alike_on_any_number_of_threads():
    write_folder("m", llama_config(), {f"t.{i}": ("F16", (2,)) for i in range(600)}, shards=300)

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    listings = [text("tensors", "m", "--threads", n, preexec_fn=few_descriptors) for n in (1, 2, 7)]
    assert "600 tensors" in listings[0] and len(set(listings)) == 1


def test_a_folder_with_no_model_points_to_its_subfolder():
    write_llama("run/checkpoint-500")
    assert "checkpoint-500" in failure("info", "run")
