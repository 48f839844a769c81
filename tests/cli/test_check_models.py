"""The checks of a model that need no architecture rules: its files, its saving, its settings, a reference."""

import shutil

import numpy as np
import pytest
from support.adapters import PREFIX, factors, write_gguf_lora, write_peft
from support.command import failure, findings
from support.findings import alarms, found, rules, tried_fix
from support.models import (
    llama_config,
    llama_gguf_keys,
    llama_gguf_tensors,
    llama_tensors,
    write_llama,
    write_llama_gguf,
)
from support.writers import write, write_folder, write_gguf, write_safetensors


def test_a_sound_model_draws_no_finding_at_all():
    assert findings(write_llama(shards=3), "--deep", "--against", write_llama("twin")) == []
    assert findings(write_llama_gguf(), "--deep", "--against", "twin") == []


def test_a_config_without_weights_is_a_warning_unless_they_are_in_another_format():
    (write_llama() / "model.safetensors").unlink()
    assert alarms("llama") == {"no-weights"}
    write("llama/model.onnx", "")
    assert found("no-weights", "llama")["severity"] == "note"


@pytest.mark.parametrize("shards", [1, 2])
def test_a_save_over_an_earlier_one_names_both(shards):
    write_llama(shards=3)
    write_llama(shards=shards)
    said = found("rival-weights", "llama")["said"]
    assert "model-00001-of-00003" in said
    assert ("model.safetensors" if shards == 1 else "model-00001-of-00002") in said


def test_another_form_or_variant_of_the_weights_is_no_alarm():
    write_llama()
    shutil.copy("llama/model.safetensors", "llama/model.fp16.safetensors")
    assert rules("llama") == set()
    shutil.copy("llama/model.safetensors", "llama/consolidated.safetensors")
    assert rules("llama") == {"second-copy"}


def test_an_adapter_beside_full_weights_is_a_warning():
    assert alarms(write_peft(write_llama())) == {"adapter-beside-model"}


def test_a_later_part_of_a_split_points_to_the_first():
    tensors = list(llama_gguf_tensors().items())
    for part in range(2):
        keys = {"split.no": ("u16", part), "split.count": ("u16", 2), "split.tensors.count": ("i32", 30)}
        write_gguf(
            f"m-0000{part + 1}-of-00002.gguf", keys | ({} if part else llama_gguf_keys()), tensors[part::2]
        )
    assert not rules("m-00001-of-00002.gguf")
    assert "m-00001-of-00002.gguf" in found("later-part", "m-00002-of-00002.gguf")["said"]
    assert not alarms("m-00002-of-00002.gguf", "--single")


def test_a_file_with_no_tensors_is_one_error_unless_it_is_a_vocabulary():
    assert alarms(write_llama(tensors={})) == alarms(write_peft(tensors={})) == {"no-tensors"}
    assert not rules(write_llama_gguf(tensors={}))


@pytest.mark.parametrize("placeholder", [(0,), (1,)])
def test_ungathered_partitions_are_one_error(placeholder):
    tensors = {name: ("F32", placeholder) if t.ndim == 2 else t for name, t in llama_tensors().items()}
    assert alarms(write_llama(tensors=tensors)) == {"empty-tensors"}
    assert len(found("empty-tensors", "llama")["tensors"]) == 23


def test_one_ranks_slice_is_not_also_called_placeholders():
    cut = {
        "model.embed_tokens.weight": ("F32", (1536,)),
        "model.norm.weight": ("F32", (0,)),
        "lm_head.weight": ("F32", (0,)),
    }
    assert alarms(write_llama(tensors=llama_tensors() | cut)) == {"flattened-tensors"}


def test_tensors_that_are_small_or_empty_on_purpose_are_no_placeholders():
    tensors = {"prelu.weight": ("F32", (1,)), "head.weight": ("F32", (0, 8)), "_extra_state": ("U8", (0,))}
    assert not alarms(write_safetensors("odd.safetensors", tensors))


def test_a_model_saved_while_wrapped_by_peft_is_one_error():
    tensors = {}
    for name, values in llama_tensors().items():
        module = PREFIX + name.removesuffix(".weight")
        if "q_proj" in name:
            a, b = factors(32, 32, 4)
            tensors |= {f"{module}.lora_A.default.weight": a, f"{module}.lora_B.default.weight": b}
            module += ".base_layer"
        tensors[f"{module}.weight"] = values
    assert alarms(write_llama(tensors=tensors)) == {"unmerged-lora"}


def test_adapters_that_are_part_of_a_model_are_not_unmerged():
    tensors = {
        f"mlp.{part}.weight": ("F32", (4, 4)) for part in ("base_layer", "lora_A.vision", "lora_B.vision")
    }
    assert not alarms(write_folder("model", {"model_type": "zebra"}, tensors))


def test_a_rope_base_that_a_loader_would_miss_is_told_with_its_fix():
    config = llama_config(rope_parameters={"rope_theta": 5e5}, rope_theta=None)
    assert tried_fix(found("rope-new-form", write_llama(config=config))) == ("rope_theta", 5e5)
    write_llama(config=config | {"rope_scaling": {"rope_type": "linear", "factor": 2}})
    assert tried_fix(found("rope-base-lost", "llama")) == ("rope_theta", 5e5)


def test_sampling_values_without_sampling_are_a_note():
    finding = found("sampling-off", write_llama(generation_config={"temperature": 0.6, "top_p": 1.0}))
    assert "top_p" not in finding["said"]
    assert tried_fix(finding) == ("generation_config.do_sample", True)


def test_notes_say_what_a_runtime_needs():
    hybrid = write_llama_gguf(keys=llama_gguf_keys() | {"llama.ssm.state_size": 16})
    assert "recurrent" in found("runtime-needs", hybrid)["said"]
    new_type = write_llama_gguf(tensors=llama_gguf_tensors() | {"output.weight": (39, (96, 32), 96 * 17)})
    assert "MXFP4" in found("runtime-needs", new_type)["said"]
    remote = write_llama(config=llama_config(auto_map={"AutoModel": "modeling.Model"}))
    assert "trust_remote_code" in found("runtime-needs", remote)["said"]
    assert "no tokenizer" in found("runtime-needs", write_llama("bare", tokenizer=None))["said"]


def test_a_reference_shows_changed_settings_and_leaves_out_bookkeeping():
    write_llama("good", llama_config(transformers_version="4"))
    write_llama(config=llama_config(transformers_version="5", dtype="float16"))
    finding = found("settings-differ", "llama", "--against", "good")
    assert (finding["severity"], len(finding["details"])) == ("note", 1)
    write_llama(config=llama_config(rope_theta=5e5))
    for reference in "good", write_llama_gguf():
        finding = found("settings-differ", "llama", "--against", reference)
        assert finding["severity"] == "warning"
        assert "500000" in finding["said"]


def test_a_reference_shows_where_two_long_vocabularies_part():
    keys = llama_gguf_keys(llama_config(vocab_size=9000))
    write_gguf("good.gguf", keys)
    keys["tokenizer.ggml.tokens"][8500] = "other"
    assert (
        "item 8500"
        in found("settings-differ", write_gguf("new.gguf", keys), "--against", "good.gguf")["said"]
    )


def test_a_reference_shows_lost_gained_and_reshaped_weights():
    extra = {"mtp.fc.weight": ("F32", (32, 64)), "model.rotary_emb.inv_freq": ("F32", (4,))}
    write_llama("good", tensors=llama_tensors() | extra)
    assert found("tensors-lost", write_llama(), "--against", "good")["tensors"] == ["mtp.fc.weight"]
    assert found("tensors-gained", "good", "--against", "llama")["tensors"] == ["mtp.fc.weight"]
    write_llama("wider", llama_config(intermediate_size=96))
    assert len(found("shapes-differ", "wider", "--against", "llama")["tensors"]) == 9
    assert "no model" in failure("check", write_llama_gguf(), "--against", write_gguf_lora())


def write_projector(width):
    tensors = {"mm.0.weight": np.ones((48, 16), np.float32), "mm.2.weight": np.ones((width, 48), np.float32)}
    return write_gguf("mmproj.gguf", {"general.architecture": "clip"}, tensors)


def test_a_projector_is_named_as_one_and_fitted_to_its_model():
    assert "--mmproj" in found("companion", write_projector(32))["said"]
    assert not rules("mmproj.gguf", "--against", write_llama_gguf())
    assert alarms(write_projector(64), "--against", "llama.gguf") == {"projector-width"}


def write_imatrix(**shapes):
    tensors = {f"blk.0.attn_q.weight.{part}": np.ones(shape, np.float32) for part, shape in shapes.items()}
    return write_gguf("imatrix.gguf", {"general.type": "imatrix"}, tensors)


def test_an_importance_matrix_needs_both_halves_and_its_own_model():
    base = write_llama_gguf()
    assert not rules(write_imatrix(in_sum2=32, counts=1), "--against", base)
    assert alarms(write_imatrix(in_sum2=32)) == {"imatrix-half"}
    assert alarms(write_imatrix(in_sum2=48, counts=1), "--against", base) == {"imatrix-misfit"}
