"""What `check` spends beyond `info` where that is most: on a large vocabulary."""

import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import ASSAY, Row, cached, race
from support.models import GGUF_NAMES, SPECIAL_TOKENS, TEMPLATE, llama_config, llama_gguf_keys, llama_shapes
from support.writers import write, write_folder, write_gguf


def words(count: int) -> list[str]:
    """Distinct, and about as long as real tokens."""
    choose = random.Random(0)
    return [f"{i:x}" + "".join(choose.choices("Ġstuvwxyz", k=choose.randint(1, 6))) for i in range(count)]


def write_model(path: Path, size: int, specials_first: bool) -> None:
    learnt = words(size - len(SPECIAL_TOKENS))
    tokens = SPECIAL_TOKENS + learnt if specials_first else learnt + SPECIAL_TOKENS
    ids = {text: i for i, text in enumerate(tokens)}
    config = llama_config(vocab_size=size, bos_token_id=ids["<|endoftext|>"], eos_token_id=ids["<|im_end|>"])
    shapes = llama_shapes(config)
    merges = [[text[:1], text[1:]] for text in learnt]
    tokenizer = {
        "added_tokens": [{"id": ids[text], "content": text} for text in SPECIAL_TOKENS],
        "model": {"type": "BPE", "vocab": ids, "merges": merges},
    }
    write_folder(path, config, {name: ("F32", shape) for name, shape in shapes.items()})
    write(path / "tokenizer.json", json.dumps(tokenizer, indent=2, ensure_ascii=False))
    write(path / "chat_template.jinja", TEMPLATE)

    keys = llama_gguf_keys(config) | {
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.merges": [" ".join(pair) for pair in merges],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
    }
    tensors = {}
    for name, shape in shapes.items():
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        tensors[name] = (0, shape, 4 * shape[0] * shape[-1] if len(shape) > 1 else 4 * shape[0])
    write_gguf(path / "model.gguf", keys, tensors)


def run() -> Iterator[Row]:
    for size, specials_first in (131072, True), (151936, False), (262144, True):
        folder = cached(f"vocabulary-{size}", partial(write_model, size=size, specials_first=specials_first))
        for form, source in ("folder", folder), ("GGUF", folder / "model.gguf"):
            check, info = race([ASSAY, "check", source], [ASSAY, "info", source], seconds=1)
            detail = f"check {check * 1000:.2f} ms; info {info * 1000:.2f} ms"
            job = f"check beyond info, {form} of {size:,} tokens"
            yield Row(job, detail, (check - info) * 1000, 5, " ms", at_most=True)
