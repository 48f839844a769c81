"""stats and dump against safetensors and numpy on published models, and against ggml on every type."""

import gguf
import numpy as np
import pytest
from safetensors.numpy import load_file
from support import ggml
from support.command import rows, run
from support.real import MODELS, download, smollm_gguf
from support.values import assert_measures, assert_same_bits, random_bytes, weights
from support.writers import write_gguf


@pytest.mark.parametrize("repository", MODELS)
def test_published_models_agree_with_numpy(repository):
    folder = download(repository)
    tensors, found = load_file(folder / "model.safetensors"), rows("stats", folder)
    assert found.keys() == tensors.keys()
    for name, values in tensors.items():
        assert_measures(found[name], values)
        assert found[name]["mean"] == pytest.approx(values.astype(np.float64).mean(), rel=1e-5, abs=0)
        assert found[name]["suspect"] is None


def test_a_llama_cpp_quantization_agrees_with_gguf():
    path = smollm_gguf("Q4_K_M")
    found = rows("stats", path)
    for tensor in gguf.GGUFReader(path).tensors:
        assert_measures(found.pop(tensor.name), gguf.dequantize(tensor.data, tensor.tensor_type))
    assert not found


@pytest.mark.parametrize("kind", ggml.QUANTIZED, ids=lambda kind: kind.name)
def test_every_type_decodes_bit_for_bit_as_ggml_does(kind):
    quantized = ggml.quantize(kind, weights(67, 1024))
    stored = {"quantized": quantized, "random": random_bytes(quantized.size)}
    path = write_gguf(
        "m.gguf", {}, {name: (kind, (67, 1024), data.tobytes()) for name, data in stored.items()}
    )
    for name, row in rows("stats", path).items():
        values = ggml.dequantize(kind, stored[name])
        run("dump", path, name, "--output", "out.npy")
        assert_same_bits(np.load("out.npy").ravel(), values)
        assert_measures(row, values)
