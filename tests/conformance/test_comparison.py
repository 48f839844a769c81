"""The README's comparison: what today's tools and assay make of the same broken copies of SmolLM2."""

import json
import shutil
import struct
from pathlib import Path

import gguf
import pytest
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from support import llama_cpp
from support.command import findings, rows
from support.real import SMOLLM, download, smollm_gguf
from transformers import AutoModelForCausalLM

WEIGHTS = Path("model/model.safetensors")


def load():
    return AutoModelForCausalLM.from_pretrained(WEIGHTS.parent)


def error(*args):
    (finding,) = [each for each in findings(*args, status=1) if each["severity"] == "error"]
    return finding


@pytest.fixture
def folder():
    return Path(shutil.copytree(download(SMOLLM), WEIGHTS.parent))


@pytest.fixture
def quantized():
    return Path(shutil.copy(smollm_gguf("Q4_K_M"), "model.gguf"))


def test_a_config_that_has_lost_a_key(folder):
    config = json.loads((folder / "config.json").read_text())
    lost = config.pop("num_key_value_heads")
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(RuntimeError) as refusal:
        load()
    assert "num_key_value_heads" not in str(refusal.value)
    assert [(fix["key"], fix["value"]) for fix in error(folder)["fixes"]] == [("num_key_value_heads", lost)]


def test_a_save_that_has_lost_a_layer(folder):
    tensors = load_file(WEIGHTS)
    lost = {name for name in tensors if ".layers.7." in name}
    save_file({name: tensors[name].clone() for name in tensors.keys() - lost}, "kept", {"format": "pt"})
    Path("kept").replace(WEIGHTS)
    assert lost <= load().state_dict().keys()
    assert set(error(folder)["tensors"]) == lost


def test_a_nan_in_the_weights(folder):
    name = "model.layers.7.mlp.up_proj.weight"
    with WEIGHTS.open("r+b") as file:
        file.seek(rows("tensors", folder)[name]["offset"])
        file.write(b"\xff\x7f")
    assert load().state_dict()[name].isnan().any()
    assert error(folder, "--deep")["tensors"] == [name]


def test_a_clone_without_git_lfs(folder):
    WEIGHTS.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 269060552\n")
    with pytest.raises(SafetensorError, match="header too large"):
        load()
    assert "Git LFS pointer" in error(folder)["message"]


def test_a_gguf_whose_second_half_is_zeros(quantized):
    size = quantized.stat().st_size
    with quantized.open("r+b") as file:
        file.truncate(size // 2)
        file.truncate(size)
    assert not any(llama_cpp.refusals([quantized]))
    assert "zero" in error(quantized, "--deep")["message"]


def test_a_gguf_with_a_tensor_type_from_a_fork(quantized):
    field = gguf.GGUFReader(quantized).tensors[1].field
    type_at, name = field.offset + sum(part.nbytes for part in field.parts[:4]), field.name
    with quantized.open("r+b") as file:
        file.seek(type_at)
        file.write(struct.pack("<I", 199))
    with pytest.raises(ValueError, match="199"):
        gguf.GGUFReader(quantized)
    listed = rows("tensors", quantized)
    assert "199" in listed[name]["type"] and listed.keys() == rows("tensors", smollm_gguf("Q4_K_M")).keys()
