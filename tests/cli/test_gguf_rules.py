"""What llama.cpp refuses in a GGUF's keys, and the layouts of Ollama's that it never sees.
tests/conformance holds every architecture to llama.cpp itself."""

import numpy as np
import pytest
from support.command import findings, result
from support.models import llama_gguf_keys, llama_gguf_tensors, tokens
from support.writers import write_gguf

WIDTH, LAYERS = 32, 3


def ones(*shape):
    return np.ones(shape, np.float32)


def in_each_layer(**shapes):
    return {f"blk.{i}.{name}.weight": ones(*shape) for i in range(LAYERS) for name, shape in shapes.items()}


def model(architecture="llama", keys=None, tensors=None):
    """The tiny Llama under another name, with keys and tensors set, or removed by None."""
    stated = {name.replace("llama.", f"{architecture}."): value for name, value in llama_gguf_keys().items()}
    stated["general.architecture"] = architecture
    for name, value in (keys or {}).items():
        stated[name if name.startswith("tokenizer.") else f"{architecture}.{name}"] = value
    both = stated, llama_gguf_tensors() | (tensors or {})
    return write_gguf("m.gguf", *({k: v for k, v in each.items() if v is not None} for each in both))


def alarms(path):
    return [each for each in findings(path) if each["severity"] != "note"]


@pytest.mark.parametrize(
    ("keys", "rule", "named"),
    [
        ({"context_length": None}, "missing-key", "llama.context_length"),
        ({"attention.layer_norm_rms_epsilon": None}, "missing-key", "rms_epsilon"),
        ({"block_count": ("u64", LAYERS)}, "key-type", "u64"),
        ({"rope.freq_base": 10000}, "key-type", "f32"),
        ({"feed_forward_length": [64, 64]}, "list-length", "feed_forward_length"),
        ({"rope.scaling.type": "llama3"}, "invalid-setting", "yarn"),
        ({"rope.dimension_count": 4}, "invalid-setting", "head size"),
        ({"expert_used_count": 2}, "invalid-setting", "expert_used_count"),
        ({"expert_group_count": 2}, "invalid-setting", "expert_group_count"),
    ],
)
def test_a_key_that_llama_cpp_refuses_is_one_error(keys, rule, named):
    (finding,) = alarms(model(keys=keys))
    assert (finding["severity"], finding["rule"]) == ("error", rule)
    assert named in finding["message"]


def test_a_tensor_that_the_architecture_does_not_ask_for_is_an_error():
    norms = in_each_layer(post_attention_norm=[WIDTH], post_ffw_norm=[WIDTH])
    assert alarms(model("gemma2", tensors=norms | {"output.weight": None})) == []
    (finding,) = alarms(model("gemma2", tensors=norms))
    assert (finding["severity"], finding["tensors"]) == ("error", ["output.weight"])


def test_a_draft_layer_that_is_declared_and_absent_is_one_error():
    layers = in_each_layer(post_attention_norm=[WIDTH], post_ffw_norm=[WIDTH], ffn_up=[128, WIDTH])
    layers |= dict.fromkeys(in_each_layer(ffn_gate=[1]))
    assert alarms(model("glm4", tensors=layers)) == []
    (finding,) = alarms(model("glm4", {"block_count": LAYERS + 1, "nextn_predict_layers": 1}, layers))
    assert (finding["severity"], finding["rule"]) == ("error", "missing-prediction-layers")


VISION = {"v.blk.0.attn_q.weight": ones(8, 8), "mm.0.weight": ones(WIDTH, 8)}
QK_NORMS = in_each_layer(attn_q_norm=[8], attn_k_norm=[8])
GEMMA3 = QK_NORMS | in_each_layer(post_attention_norm=[WIDTH], post_ffw_norm=[WIDTH])
OLD_GEMMA3 = {
    "attention.layer_norm_rms_epsilon": None,
    "tokenizer.ggml.tokens": tokens(97),
    "tokenizer.ggml.token_type": ("i32[]", [3] * 3 + [1] * 94),
}


@pytest.mark.parametrize(
    ("architecture", "keys", "tensors"),
    [
        ("mistral3", {}, {}),
        ("qwen25vl", {}, {}),
        ("qwen3vl", {"vision.block_count": 1}, QK_NORMS),
        ("gemma3", OLD_GEMMA3 | {"mm.tokens_per_image": 256}, GEMMA3),
    ],
)
def test_ollamas_layouts_are_sound_and_their_encoders_unchecked(architecture, keys, tensors):
    path = model(architecture, keys, tensors | VISION)
    assert alarms(path) == []
    coverage = result("check", path)["coverage"]
    assert coverage["total"] - coverage["checked"] == len(VISION)


def test_what_ollama_repairs_is_an_error_in_a_file_that_is_not_ollamas():
    found = alarms(model("gemma3", OLD_GEMMA3, GEMMA3))
    assert {each["rule"]: each["fixes"] for each in found} == {"missing-key": [], "shape-mismatch": []}
