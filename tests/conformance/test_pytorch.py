"""Files that torch.save wrote, against what torch.load makes of them."""

import argparse
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from support.command import findings, result, rows, run
from support.hub import StandInHub

LAYOUTS = [{}, {"pickle_protocol": 5}, {"_use_new_zipfile_serialization": False}]
every_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=["zip", "protocol 5", "legacy"])


def values(path, name):
    run("dump", path, name, "--output", "values.npy")
    array = np.load("values.npy")
    Path("values.npy").unlink()
    return array


def network():
    layers = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 8))
    layers[2].weight = layers[0].weight
    return layers


@every_layout
def test_random_views_have_the_values_that_torch_loads(layout):
    chance, views = np.random.default_rng(0), {}
    for i, dtype in enumerate([torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.int8] * 8):
        whole = (torch.randn(*chance.integers(1, 9, chance.integers(1, 5))) * 20).to(dtype)
        cuts = tuple(slice(int(chance.integers(n)), None, int(chance.integers(1, 4))) for n in whole.shape)
        view = whole[cuts].permute(*chance.permutation(whole.dim()))
        views[f"v{i}"] = view.expand(3, *view.shape) if i % 7 == 0 else view
    torch.save(views, "m.pt", **layout)
    for name, loaded in torch.load("m.pt", weights_only=False).items():
        np.testing.assert_array_equal(values("m.pt", name), loaded.double().numpy())


def test_every_dtype_is_listed_and_hashed_as_its_safetensors_copy():
    names = "float64 float32 float16 bfloat16 int64 int32 int16 int8 uint8 uint16 uint32 uint64 complex64 "
    names += "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn_x2"
    tensors = {
        name: torch.arange(48, dtype=torch.uint8).view(getattr(torch, name)).view(2, -1)
        for name in names.split()
    }
    torch.save(tensors, "m.pt")
    save_file(tensors, "m.safetensors")
    assert rows("hash", "m.pt").keys() == tensors.keys()
    assert result("hash", "m.pt")["model"] == result("hash", "m.safetensors")["model"]


@every_layout
def test_a_whole_module_has_the_names_and_parameters_of_its_state_dict(layout):
    module = network()
    torch.save(module, "m.pt", **layout)
    assert rows("tensors", "m.pt").keys() == module.state_dict().keys()
    assert result("info", "m.pt")["parameters"] == sum(
        t.numel() for t in [*module.parameters(), *module.buffers()]
    )


@pytest.mark.parametrize(
    "extra",
    [
        lambda: [
            torch.Size([1]),
            torch.device("cpu"),
            torch.float16,
            torch.FloatTensor,
            {1},
            b"bytes",
            bytearray(1),
            1j,
        ],
        lambda: [torch.eye(2).to_sparse(), torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8)],
        lambda: [argparse.Namespace(lr=1), np.float64(1), np.ones(3), Path("x")],
        network,
    ],
)
def test_the_imports_listed_are_those_that_torch_refuses(extra):
    torch.save({"w": torch.nn.Parameter(torch.ones(2)), "extra": extra()}, "m.pt")
    said = "".join(each["message"] for each in findings("m.pt") if each["rule"] == "pickle-imports")
    listed = said.partition("own: ")[2].partition(". torch.load")[0].replace(" and ", ", ")
    assert set(filter(None, listed.split(", "))) == set(
        torch.serialization.get_unsafe_globals_in_checkpoint("m.pt")
    )


def test_a_training_checkpoint_has_its_optimizer_state_too():
    module = network()
    optimizer = torch.optim.AdamW(module.parameters())
    module(torch.randn(4, 8)).sum().backward()
    optimizer.step()
    torch.save({"model": module.state_dict(), "optimizer": optimizer.state_dict(), "step": 7}, "m.ckpt")
    np.testing.assert_array_equal(
        values("m.ckpt", "optimizer.state.0.exp_avg"), optimizer.state_dict()["state"][0]["exp_avg"]
    )
    assert result("meta", "m.ckpt")["metadata"]["pickle.step"] == 7
    assert result("info", "m.ckpt")["parameters"] == sum(
        t.numel() for t in [*module.parameters(), *module.buffers()]
    )


def test_a_model_with_tied_weights_is_sound_and_has_the_parameters_that_transformers_counts():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, tie_word_embeddings=True))
    model.config.save_pretrained("m")
    torch.save(model.state_dict(), "m/pytorch_model.bin")
    assert result("info", "m")["parameters"] == model.num_parameters()
    assert not [each for each in findings("m", status=0) if each["tensors"] and each["severity"] != "note"]


def test_offsets_past_4_gib_are_right_on_disk_and_from_a_server():
    tensors = {
        "small": torch.ones(3),
        "huge": torch.empty(2**32 + 5, dtype=torch.uint8),
        "none": torch.ones(0),
    }
    tensors |= {f"after{i}": torch.ones(100_000 + i) for i in range(20)}
    Path("m").mkdir()
    with torch.serialization.skip_data():  # leaves holes for the values
        torch.save(tensors, "m/pytorch_model.bin")
    archive = torch._C.PyTorchFileReader("m/pytorch_model.bin")
    listed = rows("tensors", "m")
    assert [listed[name]["offset"] for name in tensors] == [
        archive.get_record_offset(f"data/{i}") for i in range(len(tensors))
    ]
    with StandInHub() as hub:
        hub.add("org/m", Path("m"))
        assert rows("tensors", "hf://org/m", env=hub.env) == listed
        assert len(hub.requests) < 10
