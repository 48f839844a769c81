"""Settings and rule files that ask for too much get a quick, clear answer, and never a wrong number."""

import random

import pytest
from support.command import failure, findings, result
from support.findings import found
from support.models import llama_config, llama_gguf_keys, llama_shapes, write_llama_gguf
from support.processes import capped
from support.writers import write, write_folder

ABSURD = [0, -1, -(2**63), 10**9, 2**63 - 1, 2**63]
SIZES = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "hidden_size", "vocab_size"]
OTHER_SIZES = [
    "max_position_embeddings", "sliding_window", "head_dim", "num_experts", "num_local_experts",
    "n_routed_experts", "num_layers", "n_layer", "encoder_layers", "decoder_layers", "d_model",
]  # fmt: skip
GGUF_SIZES = [
    "block_count", "attention.head_count", "attention.head_count_kv", "embedding_length", "context_length",
    "expert_count", "attention.key_length", "attention.sliding_window", "vocab_size",
]  # fmt: skip
LLAMA = llama_config()
SHAPES = llama_shapes(LLAMA)


def answer(*args, **options):
    return result(*args, status=(0, 1), **options)


def folder(config=LLAMA, shapes=SHAPES, **documents):
    return write_folder(
        "model", config, {name: ("BF16", shape) for name, shape in shapes.items()}, **documents
    )


def some_architectures(loader, count):
    known = result("check", "--list-architectures")["architectures"]
    return random.Random(1).sample([each["name"] for each in known if each["loader"] == loader], count)


def assert_answered(source):
    answer("info", source, **capped())
    assert answer("check", source, **capped())["verdict"] != "sound"
    sizes = answer("fit", source, "--memory", "1TiB", **capped())
    parts = [sizes[f"{part}_bytes"] for part in ("weights", "cache", "working")]
    assert sizes["total_bytes"] == (None if sizes["unknown"] else sum(parts))


# ---- Settings ----


@pytest.mark.optimized
def test_absurd_settings_are_answered_in_any_architecture():
    rng = random.Random(2)
    for name in some_architectures("transformers", 30):
        changes = {key: rng.choice(ABSURD) for key in rng.sample(SIZES, 2) + rng.sample(OTHER_SIZES, 3)}
        assert_answered(folder(LLAMA | changes | {"model_type": name, "text_config": changes}))


@pytest.mark.optimized
def test_absurd_gguf_keys_are_answered_in_any_architecture():
    rng = random.Random(3)
    for name in some_architectures("llama.cpp", 20):
        keys = {key.replace("llama.", f"{name}."): value for key, value in llama_gguf_keys().items()}
        for key in rng.sample(GGUF_SIZES, 2):
            keys[f"{name}.{key}"] = rng.choice([("u32", 0), ("u32", 10**9), ("i32", -1), ("u64", 2**63)])
        assert_answered(write_llama_gguf(keys=keys | {"general.architecture": name}))


@pytest.mark.parametrize("key", SIZES)
def test_an_absurd_size_is_a_finding_and_its_cache_is_exact_or_unknown(key):
    for count in ABSURD:
        config = LLAMA | {key: count}
        assert answer("check", folder(config))["verdict"] in ("suspect", "broken")
        layers, heads, kv_heads, width, _ = (config[each] for each in SIZES)
        exact = layers * 2 * kv_heads * (width // heads) * 2 * 512 if heads > 0 else 0
        assert answer("fit", "model")["cache_bytes"] in (None, exact or None)


@pytest.mark.parametrize("layers", [0, -1])
def test_without_layers_the_cache_is_unknown_whatever_the_class(layers):
    config = llama_config(architectures=[], num_hidden_layers=layers)
    assert "layers" in answer("fit", folder(config))["unknown"][0]


@pytest.mark.optimized
def test_names_with_a_million_segments_take_no_quadratic_time():
    long = "a." * 1_000_000
    shapes = {long + name: shape for name, shape in list(SHAPES.items())[:3]}
    assert answer("check", folder(shapes=shapes), **capped())["verdict"] == "broken"
    fp8 = {"quant_method": "fp8", "modules_to_not_convert": ["lm_head"]}
    packed = {f"{long}weight": ("F8_E4M3", (4, 4)), f"{long}weight_scale": ("F32", (1,))}
    assert (
        answer("check", write_folder("fp8", {"quantization_config": fp8}, packed), **capped())["coverage"][
            "total"
        ]
        == 2
    )


# ---- Findings ----


def test_a_long_list_of_missing_tensors_is_abridged():
    finding = found("missing-tensors", folder(llama_config(num_hidden_layers=10**9)))
    assert finding["message"].startswith("more than 20,0")
    assert len(finding["tensors"]) < 21_000


def checked_by(rules, config, shapes):
    write("x.rules", f"arch x {{\n{rules}\n}}")
    model = folder(config | {"model_type": "x"}, shapes)
    return [each for each in findings(model, "--arch-file", "x.rules") if each["severity"] == "error"]


def test_at_most_8_shape_findings_name_every_tensor():
    found = checked_by("w.{i < 20}: [1, 1]", {}, {f"w.{i}": (i + 2, 1) for i in range(20)})
    assert (len(found), sum(len(finding["tensors"]) for finding in found)) == (8, 20)


def test_at_most_32_settings_are_reported():
    assert len(checked_by('w: [1]\nfor i < 50 { require false, "{i}" }', {}, {"w": (1,)})) == 32


def test_at_most_4_fixes_are_offered():
    (finding,) = checked_by(
        "key a, b, c, d, e\nw: [a + b + c + d + e]", dict.fromkeys("abcde", 1), {"w": (9,)}
    )
    assert len(finding["fixes"]) == 4


def test_at_most_4_renamings_are_in_one_finding():
    rules = "\n".join(f"{name}.{name}w: [1]" for name in "abcdef")
    found = checked_by(rules, {}, {f"{name}x.{name}w": (1,) for name in "abcdef"})
    assert [(each["rule"], len(each["tensors"])) for each in found] == [
        ("misnamed-tensors", 4),
        ("misnamed-tensors", 2),
    ]


def test_fixes_are_sought_for_12_causes():
    keys = [f"k{i}" for i in range(14)]
    rules = "\n".join(f"key {key} = 1; {key}: [{key}]" for key in keys)
    found = checked_by(rules, {}, dict.fromkeys(keys, (2,)))
    assert [len(finding["fixes"]) for finding in found] == [1] * 12 + [0]


def test_the_search_for_a_fix_ends_and_tries_the_nearest_values_of_every_key_first():
    rules = """key a = 4, b = 4, c = 4, step
        for k < 20000 { }
        if a + b + c > 999 { }
        layers.{i < 48}: { if i % step { dense: [1] } else { sparse: [1] } }"""
    shapes = {f"layers.{i}.{'dense' if i % 2 else 'sparse'}": (1,) for i in range(48)}
    assert checked_by(rules, {"step": 4}, shapes)[0]["fixes"][0]["value"] == 2
    assert checked_by(rules, {"step": 48}, shapes)[0]["fixes"] == []


# ---- Rule files ----


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("#" * (1 << 20) + "\n", "at most 1.00 MiB"),
        ("arch x " + "{ a: " * 65, "nested more than 64 deep"),
        ("arch x { w: [" + "(" * 65, "nested more than 64 deep"),
        (f"part p({', '.join(f'a{i}' for i in range(17))}) {{ }}", "at most 16 parameters"),
        ("arch x { w: [1, 1, 1, 1, 1, 1, 1, 1, 1] }", "at most 8 extents"),
    ],
    ids=["size", "blocks", "formulas", "parameters", "rank"],
)
def test_a_rule_file_past_a_limit_is_refused(rules, said):
    assert said in failure("check", folder(), "--arch-file", write("x.rules", rules))


@pytest.mark.parametrize(("items", "errors"), [(65_536, 1), (65_537, 0)])
def test_a_computed_list_past_the_limit_is_unknown(items, errors):
    assert len(checked_by(f"w: [len([k for k < {items}])]", {}, {"w": (1,)})) == errors


def test_a_run_of_the_rules_ends():
    (finding,) = checked_by("for a < 1000000000 { }", {}, {"w": (1,)})
    assert finding["rule"] == "settings-too-large"
