"""check --deep."""

import gguf
import numpy as np
import pytest
from support.adapters import Q_PROJ, llama_factors, peft_tensors, write_peft
from support.command import result
from support.findings import alarms, found, rules, tried_fix
from support.models import llama_config, llama_gguf_tensors, llama_tensors, write_llama, write_llama_gguf
from support.writers import write_folder, write_gguf, write_safetensors

DOWN = "model.layers.1.mlp.down_proj.weight"
EMBEDDING = "model.embed_tokens.weight"


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.02, shape).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_the_first_value_that_is_not_finite_is_placed_exactly(seed):
    values = noise(3, 301, 257, seed=seed)
    places = np.random.default_rng(seed).choice(values.size, 3, replace=False)
    values.flat[places] = np.nan, np.nan, -np.inf
    write_safetensors("w.safetensors", {"a.weight": noise(4, 4), "b.weight": values})
    finding = found("not-finite", "w.safetensors", "--deep")
    first = [int(index) for index in np.unravel_index(places.min(), values.shape)]
    assert finding["tensors"] == ["b.weight"]
    assert f"2 NaN and 1 infinite of 232,071 values, the first at {first}" in finding["said"]
    assert not rules("w.safetensors")


def test_a_block_scale_that_is_nan_is_called_that():
    blocks = gguf.quantize(noise(32, 32), gguf.GGMLQuantizationType.Q8_0)
    blocks[5, :2] = np.array([np.nan], np.float16).view(np.uint8)
    write_llama_gguf(tensors=llama_gguf_tensors() | {"blk.1.attn_q.weight": (8, (32, 32), blocks.tobytes())})
    assert "[5, 0], from a scale" in found("not-finite", "llama.gguf", "--deep")["said"]


def test_zeros_and_infinities_that_sound_models_have_are_quiet():
    padded = noise(4000, 128)
    padded[3400:] = 0
    tensors = {
        "embed_tokens.weight": padded,
        "token_type_embeddings.weight": np.zeros((2, 64), np.float32),
        "h.0.attn.bias": np.triu(np.full((1, 1, 64, 64), -np.inf, np.float32)),
        "h.0.proj.bias": np.zeros(64, np.float32),
        "h.0.norm.weight": np.zeros(64, np.float32),
        "h.0.proj.input_max": np.float32(np.inf),
        "h.0.mlp.experts.down_proj_bias": np.zeros((4, 64), np.float32),
        "position_ids": np.zeros((2, 64), np.int64),
    }
    assert not rules(write_safetensors("odd.safetensors", tensors), "--deep")


def test_a_zeroed_matrix_is_a_warning_and_a_zeroed_shard_an_error():
    tensors = llama_tensors()
    finding = found("zeroed", write_llama(tensors=tensors | {DOWN: 0 * tensors[DOWN]}), "--deep")
    assert (finding["severity"], finding["tensors"]) == ("warning", [DOWN])
    tensors = {name: values * (i < 15) for i, (name, values) in enumerate(tensors.items())}
    finding = found("zeroed", write_llama("sharded", tensors=tensors, shards=2), "--deep")
    assert finding["severity"] == "error"
    assert "model-00002-of" in finding["said"]
    assert "model-00001-of" not in finding["said"]


def test_a_hole_within_a_matrix_is_found():
    values = noise(1024, 512)
    values.flat[100_001:240_000] = 0
    path = write_safetensors("w.safetensors", {"fc.weight": values})
    assert "long stretches of 1" in found("zeroed", path, "--deep")["said"]


def test_a_hole_in_packed_codes_is_found_though_they_decode_to_other_values():
    codes = np.random.default_rng(0).integers(-(2**31), 2**31, (256, 1024), np.int32)
    tensors = {
        "fc.qweight": codes,
        "fc.qzeros": codes[:16, :128].copy(),
        "fc.scales": noise(16, 1024).astype("f2"),
    }
    config = {"quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": 128}}
    assert "zeroed" not in rules(write_folder("gptq", config, tensors), "--deep")
    codes[100:] = 0
    assert found("zeroed", write_folder("gptq", config, tensors), "--deep")["tensors"] == ["fc.qweight"]


def test_weights_that_cannot_be_decoded_are_counted_as_not_read():
    write_gguf("new.gguf", {}, {"a.weight": noise(4, 4), "b.weight": (233, (4, 32), 64)})
    coverage = result("check", "new.gguf", "--deep", status=1)["coverage"]
    assert coverage["weights_read"] == 1
    assert any("1 weight could not be decoded" in sentence for sentence in coverage["skipped"])


def test_a_trained_head_that_tying_would_discard_is_a_warning():
    config, tensors = llama_config(tie_word_embeddings=True), llama_tensors()
    finding = found("tied-head-differs", write_llama(config=config, tensors=tensors), "--deep")
    assert tried_fix(finding) == ("tie_word_embeddings", False)
    assert not alarms(
        write_llama(config=config, tensors=tensors | {"lm_head.weight": tensors[EMBEDDING]}), "--deep"
    )


def test_only_the_zero_rows_that_the_template_uses_are_a_warning():
    tensors = llama_tensors()
    tensors[EMBEDDING][[0, 90]] = 0
    assert not rules(write_llama(tensors=tensors), "--deep")
    tensors[EMBEDDING][1] *= 1e-19
    assert "<|im_start|> (1)" in found("untrained-tokens", write_llama(tensors=tensors), "--deep")["said"]


def test_norms_that_are_one_off_the_reference_are_a_note():
    shifted = {name: values + ("norm" in name) for name, values in llama_tensors().items()}
    assert rules(write_llama("shifted", tensors=shifted), "--deep", "--against", write_llama()) == {
        "norm-offset"
    }


def test_a_lora_is_untrained_only_if_every_update_is_zero():
    pairs = llama_factors()
    assert not rules(write_peft(), "--deep")
    pairs[Q_PROJ][1][:] = 0
    finding = found("lora-untrained", write_peft(tensors=peft_tensors(pairs)), "--deep")
    assert finding["severity"] == "note"
    assert "1 of 6" in finding["said"]
    zeroed = {module: (a, 0 * b) for module, (a, b) in pairs.items()}
    assert alarms(write_peft(tensors=peft_tensors(zeroed)), "--deep") == {"lora-untrained"}
