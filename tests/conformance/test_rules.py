"""The architecture rules against transformers itself, and against published checkpoints."""

import importlib
import os
import random
import re
import subprocess
import sys

import pytest
from support.command import PROGRAM, ROOT, result, text
from support.real import MODELS, download
from support.writers import write_folder

NULL_HEAD_DIM_TYPES = re.findall(r'"(\w+)"', (ROOT / "rules/parts/null_head_dim.rules").read_text())


def test_the_rules_agree_with_transformers_on_random_configs():
    """RULES_SEED picks other configs."""
    seed = os.environ.get("RULES_SEED", "0")
    command = [sys.executable, ROOT / "tools/compare_rules.py", "--assay", PROGRAM, "--heads", "--seed", seed]
    done = subprocess.run([*command, "--trials", "3"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "llama: agrees on 3 configs" in done.stdout


@pytest.fixture
def compare_rules(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("compare_rules")


def usual_config(compare_rules, model_type):
    classes = compare_rules.class_names(model_type, False)
    return compare_rules.default_config(model_type) | {"architectures": classes}


def saved(config, shapes):
    return write_folder("model", config, {name: ("BF16", shape) for name, shape in shapes.items()})


@pytest.mark.parametrize("model_type", NULL_HEAD_DIM_TYPES)
def test_a_null_head_dim_is_refused_where_transformers_fails_on_it(compare_rules, model_type):
    config = compare_rules.shrunk(usual_config(compare_rules, model_type), random.Random(0))
    shapes = compare_rules.saved_shapes(config, True)
    config["head_dim"] = None
    with pytest.raises(Exception, match=r"None|head_dim"):
        compare_rules.saved_shapes(config, True)
    assert "head_dim is null" in text("check", saved(config, shapes), status=1)


@pytest.mark.parametrize("model_type", ["mistral3", "qwen3_asr", "musicflamingo"])
def test_a_null_text_config_is_the_default_of_the_wrapper(compare_rules, model_type):
    config = usual_config(compare_rules, model_type) | {"text_config": None}
    answer = result("check", saved(config, compare_rules.saved_shapes(config, True)))
    assert answer["coverage"]["checked"] == answer["coverage"]["total"]


@pytest.mark.parametrize("repository", MODELS)
def test_a_published_model_is_sound_and_every_shape_is_checked(repository):
    answer = result("check", download(repository), "--strict")
    assert answer["coverage"]["checked"] == answer["coverage"]["total"]
