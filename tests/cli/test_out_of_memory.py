"""Each allocation of each command fails in turn."""

import subprocess
from pathlib import Path

import pytest
from support.command import PROGRAM
from support.models import llama_config, llama_gguf_keys, llama_gguf_tensors, llama_tensors, write_llama
from support.torch_files import write_torch
from support.writers import write, write_gguf

STARVE = Path(PROGRAM).parent / "tests/unit/starve"
CONFIG = llama_config(num_hidden_layers=1, vocab_size=8)


@pytest.mark.skipif(not STARVE.exists(), reason="needs a linker that can wrap malloc")
@pytest.mark.parametrize(
    "command",
    [
        "info --metadata llama",
        "tensors --fold model.pt",
        "meta model.gguf",
        "check --deep broken",
        "stats --histogram model.gguf",
        "dump model.pt model.norm.weight",
        "diff llama model.gguf",
        "hash llama",
        "fit model.gguf",
        "scan --duplicates llama",
    ],
)
def test_running_out_of_memory_is_an_error_and_never_another_answer(command):
    write(write_llama(config=CONFIG, shards=2) / "README.md", "---\nbase_model: org/base\n---\n")
    write_llama("broken", CONFIG | {"num_key_value_heads": 4}, llama_tensors(CONFIG))
    write_gguf("model.gguf", llama_gguf_keys(CONFIG), llama_gguf_tensors(CONFIG))
    write_torch("model.pt", llama_tensors(CONFIG))
    done = subprocess.run([STARVE, *command.split()], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout) > 5
