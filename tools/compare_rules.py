"""Compares the rules in rules/transformers with the installed transformers.

For each model type it builds the model on the meta device from seeded random configs, with sizes changed,
flags flipped and keys left out, and writes what save_pretrained would as a sparse checkpoint. assay must find
each of those sound, and must miss a tensor that is taken out.

    python tools/compare_rules.py                    every type; those without rules are listed
    python tools/compare_rules.py llama t5 --heads   these types, with each of their task heads
    python tools/compare_rules.py t5 --keep DIR      keep the checkpoints, and reuse them the next time
    python tools/compare_rules.py zebra --show       list a type's tensors, as a help in writing its rules

compare_rules.json has the settings without which a type's default config doesn't build.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.writers import write, write_folder  # noqa: E402

Config = dict[str, Any]
Shapes = dict[str, list[int]]

MAIN_HEADS = [
    "IMAGE_TEXT_TO_TEXT", "SPEECH_SEQ_2_SEQ", "SEQ_TO_SEQ_CAUSAL_LM", "MASKED_LM", "CAUSAL_LM",
    "IMAGE_CLASSIFICATION", "CTC",
]  # fmt: skip
OTHER_HEADS = [
    "SEQUENCE_CLASSIFICATION", "TOKEN_CLASSIFICATION", "QUESTION_ANSWERING", "MULTIPLE_CHOICE", "PRETRAINING",
    "AUDIO_CLASSIFICATION",
]  # fmt: skip
LAYER_COUNT = re.compile(r"(num|n)_(hidden_|encoder_|decoder_)?(layers?|blocks)|(en|de)coder_layers|depth")
EXPERT_COUNT = re.compile(r"(moe_)?(num|n)_(local_|routed_)?experts")
NEVER_CHANGED = re.compile(r".*(token_id|token_index|_version)|model_type|is_(encoder_)?decoder|return_dict")
SHAPE_RULES = {"shape-mismatch", "missing-tensors", "surplus-tensors", "misnamed-tensors", "list-length"}
NUMBER = r"(?<=\.)\d+(?=\.)"
ATTEMPTS = 6  # at a config that transformers accepts, each with fewer changes
DROPS = 3
NEEDED_SETTINGS: dict[str, Config] = json.loads((ROOT / "tools" / "compare_rules.json").read_text())


def rule_types() -> set[str]:
    text = "".join(path.read_text() for path in (ROOT / "rules").glob("*/*.rules"))
    return {name for names in re.findall(r"^arch (.*?) *{", text, re.MULTILINE) for name in names.split(", ")}


def transformers_types() -> list[str]:
    from transformers.models.auto import modeling_auto

    return sorted(name for name in modeling_auto.CONFIG_MAPPING_NAMES if class_names(name, False))


def class_names(model_type: str, every_head: bool) -> list[str]:
    """The class that checkpoints of this type usually name, and then any others."""
    from transformers.models.auto import modeling_auto

    tables = [f"MODEL_FOR_{head}_MAPPING_NAMES" for head in MAIN_HEADS] + ["MODEL_MAPPING_NAMES"]
    tables += [f"MODEL_FOR_{head}_MAPPING_NAMES" for head in OTHER_HEADS]
    found = [getattr(modeling_auto, table).get(model_type) for table in tables]
    names = list(dict.fromkeys(name if isinstance(name, str) else name[0] for name in found if name))
    return names if every_head else names[:1]


def default_config(model_type: str) -> Config:
    import transformers

    settings = transformers.CONFIG_MAPPING[model_type](**NEEDED_SETTINGS.get(model_type, {}))
    config: Config = json.loads(settings.to_json_string(use_diff=False))
    return config


def is_section(value: Any) -> bool:
    return isinstance(value, dict) and "model_type" in value


def shrunk(config: Config, rng: random.Random) -> Config:
    """Few layers and experts, which is what makes a model quick to build."""
    small: Config = {key: shrunk(value, rng) if is_section(value) else value for key, value in config.items()}
    for key, value in config.items():
        if type(value) is int and EXPERT_COUNT.fullmatch(key):
            small[key] = min(value, rng.choice([8, 16]))
        elif type(value) is int and LAYER_COUNT.fullmatch(key) and value > 7:
            small[key] = count = rng.randint(4, 7)
            small.pop("per_layer_config", None)
            for other, items in config.items():
                if isinstance(items, list) and len(items) == value:
                    small[other] = items[: count - 1] + items[-1:]
                elif other == "num_kv_shared_layers" and items:
                    small[other] = 1
    return small


def changed(key: str, value: Any, rng: random.Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value * rng.choice([2, 3]) if value > 1 or rng.random() < 0.3 else value + rng.choice([1, 2])
    if isinstance(value, float) and re.search("ratio|factor|mult|expand", key):
        return value / 2
    if value is None and re.search("(dim|size|rank|inner|experts)$", key):
        return rng.choice([32, 96, 160])
    if isinstance(value, list) and value and isinstance(value[0], str):
        return rng.sample(value, len(value))
    return value


def varied(config: Config, rng: random.Random, share: float) -> Config:
    """About `share` of the keys get another value, and some are left to their defaults."""
    result = {}
    for key, value in config.items():
        if is_section(value):
            result[key] = varied(value, rng, share)
        elif NEVER_CHANGED.fullmatch(key) or LAYER_COUNT.fullmatch(key):
            result[key] = value
        elif rng.random() > share / 3:
            result[key] = changed(key, value, rng) if rng.random() < share else value
    return result


def bare(config: Config) -> Config:
    """Everything left to its default, but for the experts."""
    return {
        key: bare(value) if is_section(value) else value
        for key, value in config.items()
        if is_section(value) or key == "model_type" or EXPERT_COUNT.fullmatch(key)
    }


def adopt_tie_flags(config: Config, settings: Any) -> None:
    """T5 overrules this flag and saves its own, also as a section of another model's config."""
    if "tie_word_embeddings" in config:
        config["tie_word_embeddings"] = getattr(settings, "tie_word_embeddings", False)
    for key, value in config.items():
        if is_section(value) and hasattr(settings, key):
            adopt_tie_flags(value, getattr(settings, key))


def saved_shapes(config: Config, original_names: bool) -> Shapes:
    """What save_pretrained writes for the class that the config names."""
    import torch
    import transformers
    from transformers.core_model_loading import revert_weight_conversion

    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder) / "config.json", config)
        settings = transformers.CONFIG_MAPPING[config["model_type"]].from_json_file(path)
    adopt_tie_flags(config, settings)
    with torch.device("meta"):
        model = getattr(transformers, config["architectures"][0])(settings)
    left_out = {*model.all_tied_weights_keys, *(model._keys_to_ignore_on_save or ())}
    state = {name: tensor for name, tensor in model.state_dict().items() if name not in left_out}
    state = revert_weight_conversion(model, state) if original_names else state
    return {name: list(tensor.shape) for name, tensor in state.items()}


@dataclass
class Trial:
    model_type: str
    seed: int
    options: argparse.Namespace

    def configs(self) -> Iterator[Config]:
        rng = random.Random(f"{self.model_type} {self.seed}")
        extra, usual = NEEDED_SETTINGS.get(self.model_type, {}), default_config(self.model_type)
        names = class_names(self.model_type, self.options.heads)
        for attempt in range(ATTEMPTS):
            small = shrunk(usual, rng)
            if self.seed == 0:
                config = bare(small) | extra if attempt == 0 else usual
            else:
                config = varied(small, rng, 0.45 * (1 - attempt / (ATTEMPTS - 1)))
            yield config | {
                "architectures": [names[self.seed % len(names) if attempt < ATTEMPTS // 2 else 0]]
            }

    def build(self) -> dict[str, Any]:
        """A config that transformers accepts, with its tensors; or else its last complaint."""
        import transformers

        transformers.logging.set_verbosity(transformers.logging.CRITICAL)
        warnings.simplefilter("ignore")
        refusal = None
        try:
            for config in self.configs():
                try:
                    return {"config": config, "shapes": saved_shapes(config, not self.options.memory_names)}
                except Exception as error:  # each class has its own ways to refuse a config
                    refusal = error
        except Exception as error:
            refusal = error
        return {"refusal": " ".join(repr(refusal).split())[:200]}

    def reference(self, folder: Path) -> dict[str, Any]:
        kept = folder / "reference.json"
        if not kept.exists():
            write(kept, self.build())
        loaded: dict[str, Any] = json.loads(kept.read_text())
        return loaded

    def check(self, folder: Path, config: Config, shapes: Shapes) -> dict[str, Any]:
        write_folder(folder, config, {name: ("BF16", shape) for name, shape in shapes.items()})
        command = [self.options.assay, "check", str(folder), "--json"]
        result: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        return result

    def differences(self, folder: Path, config: Config, shapes: Shapes) -> Iterator[str]:
        result = self.check(folder, config, shapes)
        if "error" in result:
            yield result["error"]["message"]
            return
        alarms = [finding for finding in result["findings"] if finding["rule"] in SHAPE_RULES]
        for finding in alarms:
            example = "".join(f"{name} {shapes.get(name, '')}" for name in finding["tensors"][:1])
            yield f"{finding['rule']}: {finding['message'][:100]}: {example}"
        unchecked = result["coverage"]["total"] - result["coverage"]["checked"]
        if unchecked and not alarms:
            yield f"note: {unchecked} of {len(shapes)} tensors are unchecked"
        elif not alarms:
            for name in random.Random(self.seed).sample(sorted(shapes), min(DROPS, len(shapes))):
                rest = {other: shape for other, shape in shapes.items() if other != name}
                if not any(
                    name in f["tensors"] for f in self.check(folder / "less", config, rest)["findings"]
                ):
                    yield f"note: {name} is not missed"


def compare(model_type: str, options: argparse.Namespace, scratch: Path) -> bool:
    """Prints what differs, each thing once. False if that is more than notes."""
    lines: dict[str, str] = {}
    built = 0
    for seed in range(options.seed, options.seed + options.trials):
        trial, folder = Trial(model_type, seed, options), scratch / model_type / str(seed)
        reference = trial.reference(folder)
        built += "refusal" not in reference
        refused = [f"note: not built: {reference['refusal']}"] if "refusal" in reference else None
        for line in refused or trial.differences(folder, reference["config"], reference["shapes"]):
            lines.setdefault(re.sub(r"\d+", "", line), f"  seed {seed}: {line}")
    agrees = all(kind.startswith("note: ") for kind in lines)
    verdict = "DIFFERS" if not agrees else f"agrees on {built} configs" if built else "could not be built"
    print(f"{model_type}: {verdict}", *list(lines.values())[: options.lines], sep="\n", flush=True)
    return agrees


def show(model_type: str, options: argparse.Namespace, scratch: Path) -> None:
    reference = Trial(model_type, options.seed, options).reference(scratch / model_type / str(options.seed))
    print(f"{model_type}: {json.dumps(reference.get('config', reference))}")
    rows = (f"  {re.sub(NUMBER, '*', name)} {shape}" for name, shape in reference.get("shapes", {}).items())
    print(*dict.fromkeys(rows), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("types", nargs="*", help="model types; by default all that transformers has")
    parser.add_argument("--assay", default=str(ROOT / "build" / "assay"))
    parser.add_argument("--seed", type=int, default=0, help="the first; 0 leaves every key to its default")
    parser.add_argument("--trials", type=int, default=4, help="configs for each type")
    parser.add_argument("--heads", action="store_true", help="take each of a type's classes in turn")
    parser.add_argument("--memory-names", action="store_true", help="save as save_original_format=False does")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--lines", type=int, default=8, help="the most to print for one type")
    options = parser.parse_args()

    known, agreed = rule_types(), True
    with tempfile.TemporaryDirectory() as temporary:
        for model_type in options.types or transformers_types():
            if options.show:
                show(model_type, options, options.keep or Path(temporary))
            elif model_type in known:
                agreed &= compare(model_type, options, options.keep or Path(temporary))
            else:
                print(f"{model_type}: no rules")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
