"""check finds an error in a GGUF exactly when llama.cpp refuses it."""

import json
import re
from dataclasses import replace

import pytest
from support import llama_cpp
from support.command import ROOT, result, text

# Where the two are meant to differ: a pattern of "architecture: change", and the reason.
STRICTER = {
    r".*: no blk.\d+.ffn_gate_exps.weight": "it runs the experts without their gates",
    r"modern-bert: (.*attention.head_count.*|one key head)": "it takes the wrong rows for keys and values",
    r"glm-dsa: no blk.4.nextn.enorm.weight": "later versions use the draft layer",
}
LAXER = {
    r"(granitehybrid|jamba|lfm2.*|nemotron_h.*): one key head": "that leaves the hybrid no recurrent layer",
    r"gpt2: added output.bias": "later versions take it",
    r"mamba2: \w+ attention.head_count": "later versions count heads by ssm.time_step_rank",
    r"nemotron_h.*: no attention.layer_norm_rms_epsilon": "later versions fall back on layer_norm_epsilon",
    r"(gemma3n|gemma4|minimax-m2|olmo2|olmoe|qwen35.*|qwen3next): fused attn_qkv": "its loader takes it",
}


def first_of_each_kind(model):
    """One tensor for each name and shape, whatever its layer."""
    return {(re.sub(r"\d+\.", "", name), *ne): name for name, ne in reversed(model.tensors.items())}.values()


def tensor_faults(model):
    for name in first_of_each_kind(model):
        ne = model.tensors[name]
        yield f"no {name}", model.changed(tensors={name: None})
        yield f"larger {name}", model.changed(tensors={name: [*ne[:-1], ne[-1] + 1]})
    width, vocabulary = model.keys["embedding_length"], model.keys["vocab_size"]
    norms = "attn_norm", "ffn_norm", "post_attention_norm", "attn_output", "ffn_down"
    strangers = {f"blk.1.{name}.{end}": [width] for name in norms for end in ("weight", "bias")}
    strangers |= {
        "output.weight": [width, vocabulary],
        "output.bias": [vocabulary],
        "output_norm.bias": [width],
    }
    strangers |= {"rope_freqs.weight": [model.keys["rope.dimension_count"] // 2]}
    strangers |= {f"blk.{model.keys['block_count']}.attn_norm.weight": [width]}
    for name in strangers.keys() - model.tensors.keys():
        yield f"added {name}", model.changed(tensors={name: strangers[name]})


def key_faults(model):
    for name, value in model.keys.items():
        yield f"no {name}", model.changed({name: None})
        if isinstance(value, tuple):
            yield f"shorter {name}", model.changed({name: (value[0], value[1][:-1])})
        elif isinstance(value, list):
            yield f"shorter {name}", model.changed({name: value[:-1]})
        elif isinstance(value, str):
            yield f"other {name}", model.changed({name: "other"})
        else:
            yield (
                f"retyped {name}",
                model.changed({name: ("f64" if isinstance(value, float) else "u64", value)}),
            )
        if type(value) is int:
            yield f"doubled {name}", model.changed({name: 2 * value})
            yield f"halved {name}", model.changed({name: value // 2})


def fused(model, whole, parts):
    """The same model with the parts of each layer joined along their rows."""
    tensors = {}
    for name, ne in model.tensors.items():
        if f".{parts[0]}." in name:
            names = [name.replace(parts[0], part) for part in parts]
            axis = min(len(ne) - 1, 1)
            rows = sum(model.tensors[each][axis] for each in names)
            tensors |= dict.fromkeys(names) | {
                name.replace(parts[0], whole): [*ne[:axis], rows, *ne[axis + 1 :]]
            }
    return model.changed(tensors=tensors)


def other_layouts(model):
    for whole, parts in (
        ("attn_qkv", ["attn_q", "attn_k", "attn_v"]),
        ("ffn_gate_up_exps", ["ffn_gate_exps", "ffn_up_exps"]),
    ):
        if all(any(f".{part}." in name for name in model.tensors) for part in parts):
            yield f"fused {whole}", fused(model, whole, parts)


def other_sizes(name, folder):
    """Models whose tensors follow other keys: which proportions must hold depends on the architecture."""
    head = {"attention.key_length": 24, "attention.value_length": 24, "rope.dimension_count": 24}
    for change, keys in {
        "heads that don't fill the width": head,
        "values wider than keys": {"attention.value_length": 64},
        "uneven groups of heads": {"attention.head_count_kv": 4},
        "one key head": {"attention.head_count_kv": 1},
    }.items():
        yield change, llama_cpp.build(name, folder, keys)


def disagreements(cases, folder):
    paths = [model.write(folder / f"{number}.gguf") for number, model in enumerate(cases.values())]
    reports = map(json.loads, text("check", *paths, "--json", status=(0, 1)).splitlines())
    for case, refusal, report in zip(cases, llama_cpp.refusals(paths), reports, strict=True):
        errors = [each["message"] for each in report["findings"] if each["severity"] == "error"]
        excuses = STRICTER if errors else LAXER
        if bool(errors) != bool(refusal) and not any(re.fullmatch(pattern, case) for pattern in excuses):
            yield f"{case}: {refusal or 'loads, but check says ' + errors[0]}"


def test_every_architecture_with_rules_has_a_model_here():
    rules = "".join(path.read_text() for path in ROOT.glob("rules/gguf/*.rules"))
    known = {name for names in re.findall(r"^gguf (.*) {", rules, re.MULTILINE) for name in names.split(", ")}
    only_in_ollama = {"gptoss", "olmo3", "qwen25vl"}
    assert known - only_in_ollama == {name.split()[0] for name in llama_cpp.MODELS}


@pytest.mark.parametrize("name", llama_cpp.MODELS)
def test_check_agrees_with_llama_cpp_on_a_sound_model_and_each_single_fault(name, tmp_path):
    model = llama_cpp.build(name, tmp_path)
    sound = model.write(tmp_path / "sound.gguf")
    assert llama_cpp.refusals([sound]) == [None]
    assert result("check", sound, "--strict")["coverage"]["checked"] == len(model.tensors)

    changes = [*tensor_faults(model), *key_faults(model), *other_layouts(model), *other_sizes(name, tmp_path)]
    cases = {f"{model.architecture}: {change}": changed for change, changed in changes}
    assert not "\n".join(disagreements(cases, tmp_path))


@pytest.mark.parametrize("name", ["glm4", "glm4moe", "glm-dsa", "qwen35", "qwen35moe"])
def test_check_agrees_with_llama_cpp_on_draft_layers(name, tmp_path):
    plain = llama_cpp.build(name, tmp_path)
    model = llama_cpp.with_draft_layer(plain)
    assert llama_cpp.refusals([model.write(tmp_path / "sound.gguf")]) == [None]
    cases = {
        "sound": model,
        "draft layer declared and not stored": plain.changed(model.keys),
        "draft layer stored and not declared": model.changed({"nextn_predict_layers": None}),
        "no blk.4.nextn.enorm.weight": model.changed(tensors={"blk.4.nextn.enorm.weight": None}),
    }
    assert not "\n".join(
        disagreements({f"{name}: {change}": each for change, each in cases.items()}, tmp_path)
    )


def renamed(model, old, new):
    return replace(model, tensors={name.replace(old, new): ne for name, ne in model.tensors.items()})


def ollamas_hybrid(model):
    keys = {"attention.head_count_kv": [0, 2, 0, 2], "rope.dimension_sections": ("i32[]", [4, 2, 2])}
    return renamed(model, "ssm_dt.bias", "ssm_dt").changed(keys, {"mtp.fc.weight": [192, 96]})


# What Ollama's compatibility layer undoes before llama.cpp sees the file.
OLLAMA = {
    "qwen35moe": ollamas_hybrid,
    "qwen3next": ollamas_hybrid,
    "lfm2": lambda model: renamed(model, "token_embd_norm", "output_norm").changed(
        {"feed_forward_length": 240}
    ),
    "gemma4": lambda model: model.changed(tensors={"a.conv1d.0.weight": [8], "v.patch_embd.weight": [8]}),
    "gemma3n": lambda model: model.changed(
        {"vocab_size": 262400},
        {
            "token_embd.weight": [96, 262400],
            "per_layer_token_embd.weight": [5632, 262144],
            "output.weight": None,
        },
    ),
    "gpt-oss": lambda model: replace(renamed(model, "attn_output", "attn_out"), architecture="gptoss"),
    "olmo2": lambda model: replace(model, architecture="olmo3"),
}


@pytest.mark.parametrize("name", OLLAMA)
def test_ollamas_layouts_pass_although_llama_cpp_refuses_them(name, tmp_path):
    path = OLLAMA[name](llama_cpp.build(name, tmp_path)).write(tmp_path / "ollama.gguf")
    assert llama_cpp.refusals([path]) != [None]
    assert result("check", path, "--strict")["coverage"]["checked"] > 0
