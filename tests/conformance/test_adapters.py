"""Adapters that PEFT wrote: our norms against its merge, and our verdicts against what it loads."""

import copy
import json
from pathlib import Path

import peft
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file
from support.command import result
from support.findings import alarms

SIZES = {
    "vocab_size": 96,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
VISION = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
EXPERTS = ["mlp.experts.gate_up_proj", "mlp.experts.down_proj"]
MODELS = {
    "llama": lambda: tf.LlamaForCausalLM(tf.LlamaConfig(**SIZES)),
    "gpt2": lambda: tf.GPT2LMHeadModel(tf.GPT2Config(vocab_size=96, n_embd=32, n_layer=2, n_head=4)),
    "resnet": lambda: tf.ResNetModel(tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])),
    "qwen3_moe": lambda: tf.Qwen3MoeForCausalLM(
        tf.Qwen3MoeConfig(**SIZES, num_experts=5, num_experts_per_tok=2, moe_intermediate_size=12)
    ),
    "gpt_oss": lambda: tf.GptOssForCausalLM(tf.GptOssConfig(**SIZES, num_local_experts=5, head_dim=8)),
    "llava": lambda: tf.LlavaForConditionalGeneration(
        tf.LlavaConfig(text_config=SIZES | {"model_type": "llama"}, vision_config=VISION)
    ),
    "vit": lambda: tf.ViTForImageClassification(tf.ViTConfig(**VISION, image_size=32)),
    "bart": lambda: tf.BartForSequenceClassification(
        tf.BartConfig(vocab_size=96, d_model=32, encoder_layers=1, decoder_layers=1)
    ),
    "mixtral": lambda: tf.MixtralForCausalLM(tf.MixtralConfig(**SIZES, num_local_experts=3)),
    "qwen2_vl": lambda: tf.Qwen2VLForConditionalGeneration(
        tf.Qwen2VLConfig(text_config=SIZES, vision_config={"depth": 1, "embed_dim": 16, "num_heads": 2})
    ),
}
SAVED_UNDER_OTHER_NAMES = {"qwen3_moe", "mixtral", "vit"}
CASES = [
    ("llama", {"target_modules": "all-linear"}),
    ("llama", {"target_modules": ["q_proj", "down_proj"], "use_rslora": True, "layers_to_transform": [1]}),
    ("llama", {"target_modules": r".*\.[qv]_proj", "rank_pattern": {r"0\..*v_proj": 2, "v_proj": 7}}),
    ("llama", {"target_modules": ["q_proj", "v_proj"], "alpha_pattern": {"layers.1.self_attn.q_proj": 3}}),
    ("llama", {"target_modules": ["embed_tokens", "lm_head", "o_proj"]}),
    ("gpt2", {"target_modules": ["c_attn", "c_fc"], "fan_in_fan_out": True}),
    ("resnet", {"target_modules": ["convolution"]}),
    ("qwen3_moe", {"target_modules": ["q_proj"], "target_parameters": EXPERTS}),
    ("qwen3_moe", {"target_modules": ["gate_proj", "up_proj", "down_proj"]}),
    ("gpt_oss", {"target_parameters": EXPERTS[::-1], "rank_pattern": {"experts.down_proj": 2}}),
    ("llava", {"target_modules": "all-linear"}),
    ("llava", {"target_modules": ["lm_head", "embed_tokens"]}),
    ("vit", {"target_modules": "all-linear"}),
    ("bart", {"target_modules": ["out_proj", "dense"]}),
    ("mixtral", {"target_modules": "all-linear"}),
    ("qwen2_vl", {"target_modules": "all-linear"}),
]


def trained(kind, **settings):
    """The base and a LoRA with random factors, saved in folders of those names."""
    torch.manual_seed(0)
    base = MODELS[kind]().eval()
    base.save_pretrained("base")
    adapted = peft.get_peft_model(copy.deepcopy(base), peft.LoraConfig(r=4, lora_alpha=6, **settings))
    for name, parameter in adapted.named_parameters():
        if "lora_" in name:
            parameter.data += 0.1 * torch.randn_like(parameter)
    adapted.save_pretrained("lora", save_embedding_layers=False)
    return base, adapted.eval()


@pytest.mark.parametrize(("kind", "settings"), CASES)
def test_each_update_has_the_norm_of_what_peft_merges(kind, settings):
    base, adapted = trained(kind, **settings)
    before, after = base.state_dict(), adapted.merge_and_unload().state_dict()
    changed = {
        name: after[name] - before[name] for name in before if not torch.equal(after[name], before[name])
    }
    updates = result("stats", "lora", "--against", "base")["updates"]
    assert {update["name"].removesuffix(".weight"): update["l2"] for update in updates} == pytest.approx(
        {name.removesuffix(".weight"): change.norm().item() for name, change in changed.items()}, rel=1e-4
    )
    related = [update for update in updates if update["relative"] is not None]
    assert len(related) == len(updates) or kind in SAVED_UNDER_OTHER_NAMES
    for update in related:
        weight = before.get(update["name"] + ".weight", before.get(update["name"]))
        assert update["base_l2"] == pytest.approx(weight.norm().item(), rel=1e-4)
    assert not alarms("lora", "--against", "base", "--deep")


def test_dora_and_saved_modules_are_sound():
    trained("llama", target_modules=["q_proj"], use_dora=True, modules_to_save=["lm_head", "embed_tokens"])
    assert not alarms("lora", "--against", "base", "--deep")


@pytest.mark.parametrize(
    ("rule", "old", "new", "settings"),
    [
        (None, "", "", {}),
        ("lora-names", "base_model.model.", "", {}),
        (None, ".weight", ".default.weight", {}),
        ("lora-names", "base_model.model.", "base_model.model._orig_mod.", {}),
        ("lora-prefix", "model.model.", "model.", {}),
        ("lora-prefix", "model.model.", "model.model.model.", {}),
        ("lora-prefix", "model.layers", "model.language_model.layers", {}),
        ("lora-untargeted", "", "", {"target_modules": ["q_proj"]}),
        ("lora-untargeted", "", "", {"layers_to_transform": [0]}),
        ("lora-rank", "", "", {"r": 8}),
        ("dora-flag", "", "", {"use_dora": True}),
    ],
)
def test_an_adapter_is_faulted_exactly_if_peft_does_not_restore_it(rule, old, new, settings):
    base, adapted = trained("llama", target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    weights, config = "lora/adapter_model.safetensors", Path("lora/adapter_config.json")
    save_file({name.replace(old, new): t.clone() for name, t in load_file(weights).items()}, weights)
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    prompt = torch.arange(8)[None]
    try:
        restored = torch.allclose(
            peft.PeftModel.from_pretrained(base, "lora")(prompt).logits, adapted(prompt).logits
        )
    except RuntimeError:
        restored = False
    assert restored == (rule is None)
    assert rule in alarms("lora", "--against", "base") if rule else not alarms("lora", "--against", "base")
