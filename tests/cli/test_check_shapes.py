"""`check` against the architecture rules: one finding for each cause, and fixes that hold."""

import random
import shlex
import time

import pytest
from support.command import failure, findings, result, rows, run, text
from support.models import llama_config, llama_gguf_keys, llama_gguf_tensors, llama_shapes, write_llama_gguf
from support.writers import write, write_folder, write_safetensors

LLAMA = llama_config()
MIXTRAL = llama_config(model_type="mixtral", architectures=["MixtralForCausalLM"], num_local_experts=4)
K_PROJ = "model.layers.1.self_attn.k_proj.weight"


def folder(config=LLAMA, shapes=None, name="model", shards=1, **changes):
    """The tensors that suit `config`, or `shapes`, beside that config with `changes`. None removes a key."""
    shapes = llama_shapes(config) if shapes is None else shapes
    stated = {key: value for key, value in (config | changes).items() if value is not None}
    return write_folder(name, stated, {name: ("BF16", shape) for name, shape in shapes.items()}, shards)


def without(shapes, *parts):
    return {name: shape for name, shape in shapes.items() if not any(part in name for part in parts)}


def renamed(shapes, old, new):
    return {name.replace(old, new, 1): shape for name, shape in shapes.items()}


def mixtral_shapes(stacked=False):
    shapes = without(llama_shapes(MIXTRAL), ".mlp.")
    for layer in range(3):
        moe = f"model.layers.{layer}.{'mlp' if stacked else 'block_sparse_moe'}"
        shapes[f"{moe}.gate.weight"] = (4, 32)
        if stacked:
            shapes |= {f"{moe}.experts.gate_up_proj": (4, 128, 32), f"{moe}.experts.down_proj": (4, 32, 64)}
        for expert in range(0 if stacked else 4):
            for matrix, shape in {"w1": (64, 32), "w3": (64, 32), "w2": (32, 64)}.items():
                shapes[f"{moe}.experts.{expert}.{matrix}.weight"] = shape
    return shapes


def alarms(*args):
    return [finding for finding in findings(*args) if finding["severity"] != "note"]


def cause(*args):
    (finding,) = alarms(*args)
    return finding


def fixes(finding):
    return {fix["key"]: fix["value"] for fix in finding["fixes"]}


def details(finding):
    return "\n".join(f"{detail['label']} {detail['text']}" for detail in finding["details"])


def coverage(*args):
    return result("check", *args, status=(0, 1))["coverage"]


# ---- Sound models ----


@pytest.mark.parametrize(
    "config, shapes",
    [
        (LLAMA, llama_shapes(LLAMA)),
        (LLAMA | {"head_dim": None}, llama_shapes(LLAMA)),
        (LLAMA | {"tie_word_embeddings": True}, llama_shapes(LLAMA)),
        (LLAMA | {"tie_word_embeddings": True}, without(llama_shapes(LLAMA), "lm_head")),
        (LLAMA | {"tie_word_embeddings": True}, without(llama_shapes(LLAMA), "embed_tokens")),
        (LLAMA, llama_shapes(LLAMA) | {"model.layers.0.self_attn.rotary_emb.inv_freq": (4,)}),
        (
            LLAMA | {"architectures": ["LlamaModel"]},
            renamed(without(llama_shapes(LLAMA), "lm_head"), "model.", ""),
        ),
        (
            LLAMA | {"architectures": ["LlamaForSequenceClassification"], "id2label": {"0": "reward"}},
            without(llama_shapes(LLAMA), "lm_head") | {"score.weight": (1, 32)},
        ),
        (MIXTRAL, mixtral_shapes()),
        (MIXTRAL, mixtral_shapes(stacked=True)),
    ],
)
def test_every_layout_that_transformers_loads_is_sound_and_fully_checked(config, shapes):
    write_folder("model", config, {name: ("BF16", shape) for name, shape in shapes.items()})
    assert alarms("model") == []
    assert coverage("model")["checked"] == len(shapes)


def test_nothing_is_missing_from_one_shard_or_from_a_config_alone():
    folder(shards=3)
    write("alone/config.json", LLAMA)
    assert alarms("model/model-00002-of-00003.safetensors", "--single") == []
    assert "missing-tensors" not in [finding["rule"] for finding in findings("alone")]


def llava(text_shapes, vision_type, **text_changes):
    config = {
        "architectures": ["LlavaForConditionalGeneration"],
        "model_type": "llava",
        "text_config": LLAMA | text_changes,
        "vision_config": {"model_type": vision_type, "hidden_size": 8},
    }
    projector = {"1.weight": (32, 8), "1.bias": (32,), "2.weight": (32, 32), "2.bias": (32,)}
    shapes = renamed(text_shapes, "", "language_model.") | renamed(
        projector, "", "multi_modal_projector.linear_"
    )
    return folder(config, shapes | {"vision_tower.stem.weight": (8, 3)})


def test_a_tower_without_rules_is_unchecked_and_the_language_model_beside_it_is_not():
    assert alarms(llava(llama_shapes(LLAMA), "zebra_vision")) == []
    seen = coverage("model")
    assert seen["checked"] == seen["total"] - 1
    assert "zebra_vision. Unchecked: vision_tower.stem." in " ".join(seen["skipped"])
    broken = llava(llama_shapes(LLAMA), "zebra_vision", intermediate_size=128)
    assert fixes(cause(broken)) == {"text_config.intermediate_size": 64}


def test_packed_experts_are_checked_by_their_unpacked_shapes():
    config = llama_config(
        model_type="gpt_oss", architectures=["GptOssForCausalLM"], num_hidden_layers=1, head_dim=8
    )
    config |= {
        "num_local_experts": 4,
        "attention_bias": False,
        "quantization_config": {"quant_method": "mxfp4"},
    }
    mlp = {"router.weight": (4, 32), "router.bias": (4,)}
    mlp |= {"experts.gate_up_proj_bias": (4, 128), "experts.down_proj_bias": (4, 32)}
    shapes = without(llama_shapes(config), ".mlp.") | renamed(mlp, "", "model.layers.0.mlp.")
    tensors = {name: ("BF16", shape) for name, shape in shapes.items()}
    tensors["model.layers.0.self_attn.sinks"] = ("BF16", (4,))
    for matrix, groups in {"gate_up_proj": (4, 128, 1), "down_proj": (4, 32, 2)}.items():
        tensors[f"model.layers.0.mlp.experts.{matrix}_blocks"] = ("U8", (*groups, 16))
        tensors[f"model.layers.0.mlp.experts.{matrix}_scales"] = ("U8", groups)
    seen = coverage(write_folder("model", config, tensors))
    assert seen["checked"] == seen["total"]
    assert fixes(cause("model", "--set", "intermediate_size=32")) == {"intermediate_size": 64}


# ---- Shapes and fixes ----


def test_a_wrong_head_count_is_one_finding_with_the_formula_and_the_fix():
    finding = cause(folder(num_key_value_heads=4))
    assert (finding["rule"], finding["severity"]) == ("shape-mismatch", "error")
    assert len(finding["tensors"]) == 6
    assert "stored [16, 32]" in details(finding)
    assert (
        "[32, 32] = [num_key_value_heads 4 x (hidden_size 32 / num_attention_heads 4), hidden_size 32]"
        in details(finding)
    )
    assert fixes(finding) == {"num_key_value_heads": 2, "num_attention_heads": 8}  # 2 x 8, or 4 x 4


def test_an_absent_key_is_solved_for():
    assert fixes(cause(folder(num_key_value_heads=None))) == {"num_key_value_heads": 2}


def test_a_fix_is_spelled_as_the_config_spells_it():
    finding = cause(folder(MIXTRAL, mixtral_shapes(), num_local_experts=None, num_experts=8))
    assert fixes(finding) == {"num_experts": 4}


def test_a_key_that_picks_the_kind_of_layer_is_solved_for():
    config = llama_config(model_type="deepseek_v2", q_lora_rank=None, kv_lora_rank=8, first_k_dense_replace=3)
    config |= {"qk_nope_head_dim": 4, "qk_rope_head_dim": 4, "v_head_dim": 8}
    attention = {"kv_a_proj_with_mqa": (12, 32), "kv_a_layernorm": (8,), "kv_b_proj": (48, 8)}
    shapes = without(llama_shapes(config), "k_proj", "v_proj", "layers.2.mlp")
    shapes |= {f"model.layers.{i}.self_attn.{n}.weight": s for n, s in attention.items() for i in range(3)}
    experts = {"gate.weight": (2, 32), "experts.gate_up_proj": (2, 16, 32), "experts.down_proj": (2, 32, 8)}
    shapes |= renamed(experts, "", "model.layers.2.mlp.")
    shapes |= {f"model.layers.2.mlp.shared_experts.{n}_proj.weight": (16, 32) for n in ("gate", "up")}
    shapes["model.layers.2.mlp.shared_experts.down_proj.weight"] = (32, 16)
    config |= {"first_k_dense_replace": 2, "n_routed_experts": 2, "moe_intermediate_size": 8}
    write_folder("model", config, {name: ("BF16", shape) for name, shape in shapes.items()})
    assert alarms("model") == []
    assert fixes(cause("model", "--set", "first_k_dense_replace=1")) == {"first_k_dense_replace": 2}


def test_no_fix_is_offered_when_the_layers_disagree():
    one_reshaped = llama_shapes(LLAMA) | {K_PROJ: (24, 32)}
    finding = cause(folder(shapes=one_reshaped))
    assert (finding["tensors"], finding["fixes"]) == ([K_PROJ], [])
    assert all(not each["fixes"] for each in alarms(folder(shapes=one_reshaped, num_key_value_heads=4)))


@pytest.mark.parametrize("key", ["num_hidden_layers", "hidden_size", "vocab_size", "intermediate_size"])
@pytest.mark.parametrize("written", ["null", str(2**63), "1e30"])
def test_a_size_that_is_null_or_past_64_bits_is_refused_and_solved_for(key, written):
    finding = alarms(folder(), "--set", f"{key}={written}")[0]
    assert finding["severity"] == "error"
    assert "where the loader needs a size" in finding["message"] + details(finding)
    assert fixes(finding) == {key: LLAMA[key]}


def test_a_null_is_no_fault_where_the_loader_may_have_a_meaning_for_it():
    assert not alarms(folder(), "--set", "head_dim=null", "--set", "sliding_window=null")
    assert not alarms(folder(auto_map={"AutoModel": "own.LlamaModel"}), "--set", "intermediate_size=null")


def test_a_null_head_dim_is_refused_for_a_class_that_fails_on_it():
    granite = llama_config(model_type="granite", architectures=["GraniteForCausalLM"])
    assert not alarms(folder(granite))
    (finding,) = alarms("model", "--set", "head_dim=null")
    assert (finding["rule"], finding["severity"]) == ("invalid-setting", "error")
    assert "head_dim is null" in finding["message"]
    assert not alarms(folder(granite, auto_map={"AutoModel": "own.GraniteModel"}), "--set", "head_dim=null")


@pytest.mark.parametrize("heads", [None, 0, -4])
def test_an_encoder_needs_some_heads(heads):
    write("bert/config.json", {"model_type": "bert", "num_attention_heads": heads})
    assert "head-groups" in [finding["rule"] for finding in alarms("bert")]


def test_a_divisor_is_solved_for_by_its_roundest_value():
    config = llama_config(hidden_size=4096, num_attention_heads=96, num_hidden_layers=1)
    attention = "model.layers.0.self_attn"
    shapes = {f"{attention}.q_proj.weight": (4032, 4096), f"{attention}.o_proj.weight": (4096, 4032)}
    finding = cause(folder(config, llama_shapes(config) | shapes, num_attention_heads=192))
    assert fixes(finding)["num_attention_heads"] == 96


def test_an_untied_bart_needs_the_embeddings_of_its_encoder_and_decoder():
    def missing(tied):
        config = {"model_type": "bart", "tie_word_embeddings": tied}
        found = alarms(folder(config, {"model.shared.weight": (50265, 1024)}))
        return {name for finding in found for name in finding["tensors"] if "embed_tokens" in name}

    assert missing(True) == set()
    assert missing(False) == {"model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"}


@pytest.mark.parametrize("shared", [True, False])
def test_a_marian_decoder_alone_has_the_decoders_vocabulary(shared):
    config = {
        "model_type": "marian",
        "architectures": ["MarianForCausalLM"],
        "d_model": 16,
        "decoder_layers": 0,
    }
    config |= {"vocab_size": 40, "decoder_vocab_size": 24, "share_encoder_decoder_embeddings": shared}
    shapes = {"model.decoder.embed_tokens.weight": (24, 16)}
    assert not alarms(folder(config, shapes))
    assert not alarms(folder(config, shapes | {"lm_head.weight": (40, 16)}, tie_word_embeddings=False))


def test_a_size_in_quotes_is_a_mismatch():
    assert fixes(cause(folder(hidden_size="32"))) == {"hidden_size": 32}


def test_two_wrong_keys_are_two_findings():
    found = alarms(folder(vocab_size=100, intermediate_size=48))
    assert [fixes(finding) for finding in found] == [{"vocab_size": 96}, {"intermediate_size": 64}]


def test_whichever_size_is_wrong_the_printed_command_passes():
    chance = random.Random(1)
    sizes = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_key_value_heads"]
    for trial in range(20):
        heads = chance.choice([4, 12])
        config = llama_config(num_attention_heads=heads, hidden_size=heads * chance.randint(2, 40))
        config |= {key: chance.randint(3, 200) for key in ("vocab_size", "intermediate_size")}
        key = sizes[trial % len(sizes)]
        finding = cause(folder(config, name=f"m{trial}", **{key: config[key] * 2}))
        assert fixes(finding)[key] == config[key]
        run(*shlex.split(finding["fixes"][0]["command"])[1:], "--strict")


# ---- Missing and surplus ----


def test_a_lost_tensor_is_named_and_no_setting_is_blamed():
    finding = cause(folder(shapes=without(llama_shapes(LLAMA), K_PROJ)))
    assert (finding["rule"], finding["tensors"], finding["fixes"]) == ("missing-tensors", [K_PROJ], [])


def test_a_tensor_lost_from_the_first_layer_is_named_as_the_others_are():
    lost = ["model.layers.0.mlp.experts.gate_up_proj", "model.layers.0.mlp.experts.down_proj"]
    assert cause(folder(MIXTRAL, without(mixtral_shapes(stacked=True), *lost)))["tensors"] == lost


@pytest.mark.parametrize(
    "changes, lost, fix",
    [
        ({"num_hidden_layers": 4}, [], {"num_hidden_layers": 3}),
        ({"attention_bias": True}, [], {"attention_bias": False}),
        ({}, ["lm_head"], {"tie_word_embeddings": True}),
    ],
)
def test_a_fix_that_may_hide_lost_weights_says_so(changes, lost, fix):
    finding = cause(folder(shapes=without(llama_shapes(LLAMA), *lost), **changes))
    assert (finding["rule"], fixes(finding)) == ("missing-tensors", fix)
    assert "lost" in details(finding)


def test_surplus_is_a_warning_in_a_folder_and_an_error_in_a_gguf():
    finding = cause(folder(num_hidden_layers=2))
    assert (finding["rule"], finding["severity"]) == ("surplus-tensors", "warning")
    assert fixes(finding) == {"num_hidden_layers": 3}
    finding = cause(write_llama_gguf(keys=llama_gguf_keys() | {"llama.block_count": 2}))
    assert (finding["rule"], finding["severity"]) == ("surplus-tensors", "error")
    assert fixes(finding) == {"llama.block_count": 3}


def test_a_bare_backbone_is_named_as_one():
    assert "bare-backbone" not in text("check", folder(architectures=["LlamaModel"]))
    backbone = folder(shapes=without(llama_shapes(LLAMA), "lm_head"), architectures=["LlamaModel"])
    assert "note  bare-backbone" in text("check", backbone)


def test_a_part_of_a_model_says_what_it_has():
    finding = cause(folder(shapes=without(llama_shapes(LLAMA), ".layers.")))
    assert "only has model.embed_tokens, model.norm" in details(finding)


# ---- Names ----


@pytest.mark.parametrize(
    "edits, said",
    [
        ([("", "module.")], "DistributedDataParallel"),
        ([("", "_orig_mod."), ("", "module.")], "torch.compile"),
        ([(".mlp.", "._fsdp_wrapped_module.mlp."), ("", "_fsdp_wrapped_module.")], "FSDP"),
        ([("", "policy.")], '"policy." at the start'),
        ([("model.", "model.model.")], '"model."'),
        ([("model.", "decoder.")], '"decoder."'),
        ([(".self_attn.", ".attention.")], '"attention." stands for "self_attn."'),
    ],
)
def test_stray_or_changed_segments_are_one_finding(edits, said):
    shapes = llama_shapes(LLAMA)
    for old, new in edits:
        shapes = renamed(shapes, old, new)
    finding = cause(folder(shapes=shapes))
    assert (finding["rule"], finding["severity"]) == ("misnamed-tensors", "error")
    assert set(finding["tensors"]) == set(shapes) - set(llama_shapes(LLAMA))
    assert said in details(finding)


def test_a_missing_prefix_is_one_finding():
    write("nested.rules", "arch llama { thinker.model.layers.{i < 3}.mlp.up_proj.weight: [64, 32] }")
    shapes = {name: shape for name, shape in llama_shapes(LLAMA).items() if "up_proj" in name}
    assert 'lacking "thinker."' in details(cause(folder(shapes=shapes), "--arch-file", "nested.rules"))


def test_shapes_are_still_checked_behind_a_wrapper():
    found = alarms(folder(shapes=renamed(llama_shapes(LLAMA), "", "module."), vocab_size=100))
    assert [finding["rule"] for finding in found] == ["misnamed-tensors", "shape-mismatch"]


def test_one_ranks_slice_is_one_finding():
    shapes = without(llama_shapes(LLAMA), "lm_head") | {
        "model.embed_tokens.weight": (768,),
        "model.norm.weight": (7,),
    }
    finding = cause(folder(shapes=shapes))
    assert (finding["rule"], finding["fixes"]) == ("flattened-tensors", [])
    assert "25%" in finding["message"]


# ---- Settings ----


def test_a_per_layer_list_must_have_the_layers_length():
    assert alarms(folder(layer_types=["full_attention"] * 3)) == []
    finding = cause(folder(layer_types=["full_attention"] * 4, num_nextn_predict_layers=1))
    assert finding["rule"] == "list-length"
    assert "4 items" in finding["message"] and "num_hidden_layers 3" in finding["message"]
    assert "prediction layers" in details(finding)
    assert fixes(finding) == {"layer_types": ["full_attention"] * 3}


def test_heads_must_share_keys_evenly():
    finding = cause(folder(llama_config(num_key_value_heads=3)))
    assert finding["rule"] == "head-groups"
    assert "num_attention_heads 4 is not a multiple of num_key_value_heads 3" in finding["message"]


def test_more_experts_in_use_than_there_are_is_invalid():
    assert cause(folder(MIXTRAL, mixtral_shapes(), num_experts_per_tok=5))["rule"] == "invalid-setting"


def test_prediction_layers_may_be_stored_and_are_missed_if_declared():
    config = llama_config(model_type="glm4_moe", first_k_dense_replace=3, num_nextn_predict_layers=1)
    extra = {"model.layers.3.eh_proj.weight": (32, 64), "model.layers.3.enorm.weight": (32,)}
    assert alarms(folder(config, llama_shapes(config) | extra)) == []
    finding = cause(folder(config))
    assert (finding["rule"], finding["severity"]) == ("missing-prediction-layers", "warning")


def test_a_gguf_that_counts_a_prediction_layer_it_lacks_needs_both_keys_changed():
    write(
        "draft.rules",
        """gguf llama {
            key block_count, nextn_predict_layers = 0
            blk.{i < block_count}: {
                attn_norm.weight: [32]
                nextn.enorm.weight: [32] if i >= block_count - nextn_predict_layers
                *: unchecked
            }
            *: unchecked
        }""",
    )
    path = write_llama_gguf(
        keys=llama_gguf_keys() | {"llama.block_count": 4, "llama.nextn_predict_layers": 1}
    )
    finding = cause(path, "--arch-file", "draft.rules")
    assert (finding["rule"], finding["severity"]) == ("missing-prediction-layers", "error")
    changes = shlex.split(details(finding).partition("the weights fit")[2])
    assert alarms(path, "--arch-file", "draft.rules", *changes) == []


def test_a_ggufs_required_keys_must_be_there_with_their_exact_types():
    keys = llama_gguf_keys()
    assert alarms(write_llama_gguf(keys=keys)) == []
    assert cause(write_llama_gguf(keys=keys | {"llama.context_length": ("u64", 512)}))["rule"] == "key-type"
    assert alarms("llama.gguf", "--set", "llama.context_length=512") == []
    del keys["llama.context_length"]
    assert cause(write_llama_gguf(keys=keys))["rule"] == "missing-key"


def test_an_absent_gguf_key_is_solved_for():
    keys = llama_gguf_keys()
    del keys["llama.attention.head_count_kv"]
    finding = cause(write_llama_gguf(keys=keys))
    assert fixes(finding) == {"llama.attention.head_count_kv": 2}
    run(*shlex.split(finding["fixes"][0]["command"])[1:])


def test_gguf_shapes_are_compared_after_padding_with_ones():
    tensors = llama_gguf_tensors()
    tensors["output_norm.weight"] = tensors["output_norm.weight"].reshape(1, 1, 32)
    assert alarms(write_llama_gguf(tensors=tensors)) == []


@pytest.mark.parametrize(
    "key", ["num_hidden_layers", "num_local_experts", "hidden_size", "num_attention_heads"]
)
@pytest.mark.parametrize("count", [0, -1, 10**9, 2**63 - 1])
def test_absurd_counts_are_answered_quickly(key, count):
    start = time.monotonic()
    found = alarms(folder(MIXTRAL, mixtral_shapes(), **{key: count}))
    assert time.monotonic() - start < 10
    assert {key: MIXTRAL[key]} in map(fixes, found)


def test_a_billion_layers_with_no_weights_are_refused():
    write("alone/config.json", MIXTRAL | {"num_hidden_layers": 10**9, "num_local_experts": 10**9})
    (finding,) = [each for each in findings("alone") if each["rule"] == "settings-too-large"]
    assert "num_hidden_layers = 1000000000" in details(finding)


# ---- Whose rules ----

LLAMA_RULES = """arch llama {
    key intermediate_size
    decoder() { layer_norms(); self_attn: attention(false); mlp: gated_mlp(intermediate_size) }
}"""


def test_a_class_of_its_own_is_never_failed_by_anothers_rules():
    own = {"AutoModelForCausalLM": "modeling_zebra.ZebraForCausalLM"}
    answer = result("check", folder(auto_map=own, intermediate_size=128))
    assert answer["verdict"] == "unverified"
    assert "ZebraForCausalLM" in " ".join(answer["coverage"]["skipped"])
    assert result("check", folder(auto_map=own))["verdict"] == "sound"


def test_a_rule_file_overrules_a_class_of_its_own_only_if_it_defines_the_type():
    path = folder(auto_map={"AutoModel": "modeling_zebra.ZebraForCausalLM"}, intermediate_size=128)
    other = write("other.rules", 'arch zebra { use arch "llama" }')
    assert result("check", path, "--arch-file", other)["verdict"] == "unverified"
    same = write("same.rules", LLAMA_RULES)
    assert fixes(cause(path, "--arch-file", same)) == {"intermediate_size": 64}


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta"])
def test_an_embedding_model_may_name_the_class_of_its_pretraining(model_type):
    config = {"model_type": model_type, "architectures": ["AnyForMaskedLM"], "num_hidden_layers": 0}
    rows = {"word": 96, "position": 512, "token_type": 2}
    shapes = {f"embeddings.{table}_embeddings.weight": (count, 768) for table, count in rows.items()}
    shapes |= {"embeddings.LayerNorm.weight": (768,), "embeddings.LayerNorm.bias": (768,)}
    assert alarms(folder(config | {"vocab_size": 96}, shapes)) == []


def test_a_copy_of_the_class_is_held_to_its_shapes_but_not_to_its_names():
    copy = {"AutoModelForCausalLM": "modeling_llama.LlamaForCausalLM"}
    assert fixes(cause(folder(auto_map=copy, intermediate_size=128))) == {"intermediate_size": 64}
    assert alarms(folder(shapes=renamed(llama_shapes(LLAMA), "lm_head", "output"), auto_map=copy)) == []


def test_weights_in_another_runtimes_file_are_not_held_to_transformers_names():
    write("model/config.json", LLAMA)
    shapes = renamed(renamed(llama_shapes(LLAMA), "model.", ""), "self_attn.q_proj", "attention.wq")
    write_safetensors("model/consolidated.safetensors", {name: ("BF16", s) for name, s in shapes.items()})
    assert result("check", "model")["verdict"] == "unverified"


def test_without_rules_it_says_so_and_compares_the_layers():
    config = llama_config(model_type="zebra", num_hidden_layers=10)
    shapes, odd = llama_shapes(config), "model.layers.5.mlp.up_proj.weight"
    assert "no rules for zebra" in text("check", folder(config))
    run("check", "model", "--strict", status=1)
    for broken in shapes | {odd: (48, 32)}, without(shapes, odd):
        finding = cause(folder(config, broken))
        assert (finding["rule"], finding["tensors"]) == ("odd-layer", [odd])
    assert alarms(folder(config, without(shapes, "layers.0.mlp", "layers.9.self_attn"))) == []
    assert alarms(folder(config, renamed(shapes, "layers.5.self_attn", "layers.5.mixer"))) == []


# ---- Rule files, explanations and roles ----


def test_a_rule_file_describes_a_new_model():
    write(
        "zebra.rules", 'arch zebra {\n  use arch "llama"\n  advise vocab_size > 100, "{vocab_size} is few"\n}'
    )
    finding = cause(folder(model_type="zebra"), "--arch-file", "zebra.rules")
    assert (finding["rule"], finding["message"]) == ("doubtful-setting", "vocab_size 96 is few")
    assert coverage("model", "--arch-file", "zebra.rules")["checked"] == 30


@pytest.mark.parametrize(
    "rules, said",
    [
        ("arch zebra {\n    norm.weight [4]\n}", 'zebra.rules:2:17: expected ":", not "["'),
        (
            "arch zebra {\n    key width, flag = false\n    w: [widht] if flag\n}",
            "3:9: no key, let or parameter is called widht. Did you mean width?",
        ),
        ("arch zebra {\n    w: liner(1, 2)\n}", "2:8: there is no part called liner"),
        ("part p { p() }\narch zebra { p() }", "depends on itself"),
    ],
)
def test_a_mistake_in_a_rule_file_is_shown_with_its_place(rules, said):
    assert said in failure("check", folder(), "--arch-file", write("zebra.rules", rules))


def test_explain_shows_each_kind_of_tensor_once_for_each_kind_of_layer():
    answer = result("check", folder(shapes=llama_shapes(LLAMA) | {K_PROJ: (24, 32)}), "--explain", status=1)
    keys = [
        (row["layers"], row["stored"], row["agrees"])
        for row in answer["explanations"]
        if "k_proj" in row["name"]
    ]
    assert keys == [("0,2", "[16, 32]", True), ("1", "[24, 32]", False)]
    assert "[vocab_size 96, hidden_size 32]" in text("check", folder(), "--explain")


def test_a_folder_and_its_gguf_group_under_the_same_roles():
    def roles(source):
        return set(rows("tensors", source, "--group", "role", table="groups"))

    assert roles(folder()) == roles(write_llama_gguf()) >= {"attn_q", "ffn_down", "token_embd"}
    assert {"self_attn.q_proj", "lm_head"} <= roles(folder(model_type="zebra"))
