"""The architecture rules against transformers itself, and against published checkpoints."""

import os
import subprocess
import sys

import pytest
from support.command import PROGRAM, ROOT, result
from support.real import MODELS, download


def test_the_rules_agree_with_transformers_on_random_configs():
    """RULES_SEED picks other configs."""
    seed = os.environ.get("RULES_SEED", "0")
    command = [sys.executable, ROOT / "tools/compare_rules.py", "--assay", PROGRAM, "--heads", "--seed", seed]
    done = subprocess.run([*command, "--trials", "3"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "llama: agrees on 3 configs" in done.stdout


@pytest.mark.parametrize("repository", MODELS)
def test_a_published_model_is_sound_and_every_shape_is_checked(repository):
    answer = result("check", download(repository), "--strict")
    assert answer["coverage"]["checked"] == answer["coverage"]["total"]
