"""Packed weights against the decoders of the tools that write them."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support.command import result
from support.packed import assert_decodes, assert_is_sound_alone
from support.packers import method
from support.quantizers import QUANTIZERS, quantize
from support.writers import write


@pytest.mark.parametrize("shape", [(160, 448), (1056, 4160)], ids=["small", "several-pieces"])
@pytest.mark.parametrize("name", QUANTIZERS)
def test_a_packing_decodes_as_its_quantizer_does(name, shape):
    packing = quantize(name, *shape)
    expected = packing.decode(packing.tensors).float().numpy()
    folder = packing.save(Path("model"), ["layer"])
    assert_is_sound_alone(folder, "layer" + packing.suffix, expected, packing.precision)


def test_bitsandbytes_blocks_run_across_rows_of_odd_length():
    packing = quantize("bnb-nf4-nested", 131, 257)
    expected = packing.decode(packing.tensors).numpy()
    assert_decodes(packing.save(Path("model"), ["layer"]), "layer.weight", expected, packing.precision)


def parameters_of(tensors, name, metadata=None):
    write("model/config.json", method(name))
    save_file(tensors, "model/model.safetensors", metadata)
    return result("info", "model")["parameters"]


@pytest.mark.parametrize("bits", [2, 3, 4, 8])
def test_hqq_is_counted(bits):
    from hqq.core.quantize import BaseQuantizeConfig, HQQLinear

    layer = HQQLinear(torch.nn.Linear(128, 96), BaseQuantizeConfig(nbits=bits, group_size=64), device="cpu")
    tensors = {f"layer.{name}": tensor for name, tensor in layer.state_dict().items()}
    assert parameters_of(tensors, "hqq") == 128 * 96 + 96


@pytest.mark.parametrize("config", ["Int8WeightOnlyConfig", "Float8WeightOnlyConfig", "IntxWeightOnlyConfig"])
def test_torchao_is_counted(config):
    from torchao import quantization
    from torchao.prototype.safetensors.safetensors_support import flatten_tensor_state_dict

    model = torch.nn.Sequential(torch.nn.Linear(128, 96, dtype=torch.bfloat16))
    quantization.quantize_(model, getattr(quantization, config)(version=2))
    tensors, metadata = flatten_tensor_state_dict(model.state_dict())
    assert parameters_of(tensors, "torchao", metadata) == 128 * 96 + 96


def test_mxfp6_is_counted_and_not_taken_for_mxfp4():
    packing = quantize("ct-mxfp4", 32, 128, form="mxfp6-pack-quantized", num_bits=6)
    summary = result("info", packing.save(Path("model"), ["layer"]))
    assert (summary["parameters"], summary["types"][0]["name"]) == (32 * 128, "MXFP6")
