"""The Python package, as the build folder has it."""

import importlib
import json
import math
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from support.command import PROGRAM, ROOT, failure, result, text
from support.models import llama_config, llama_tensors, write_llama, write_llama_gguf
from support.torch_files import write_torch
from support.writers import write, write_gguf, write_safetensors

pytestmark = pytest.mark.optimized
PACKAGES = str(Path(PROGRAM).parent / "python")


@pytest.fixture
def assay(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGES)
    return importlib.import_module("assay")


def endless_model():
    """A terabyte of zeros that takes no disk space."""
    return write_safetensors("huge.safetensors", {"w": ("F32", (2**19, 2**19))})


def python(code):
    environment = os.environ | {"PYTHONPATH": PACKAGES}
    return subprocess.run([sys.executable, "-S", "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("command", ["check", "stats", "hash", "fit"])
def test_a_result_has_the_json_and_the_text_of_its_command(assay, command):
    answer = getattr(assay.open(write_llama()), command)()
    assert answer.to_dict() == result(command, "llama", status=answer.exit_status)
    assert str(answer) == text(command, "llama", status=answer.exit_status).rstrip("\n")


def results_of_every_kind(assay):
    write_llama("broken", llama_config(num_key_value_heads=1), llama_tensors())
    model = assay.open(write_llama())
    return [model.info, assay.check("broken"), model.stats(), model.diff("broken"), model.hash(), model.fit()]


def test_every_annotated_field_is_there_and_has_its_type(assay):
    records = importlib.import_module("assay._record").Record

    def conforms(value, hint):
        if value is None or hint == "Any":
            return hint.endswith(("None", "Any"))
        kind, _, inner = hint.removesuffix(" | None").removesuffix("]").partition("[")
        if isinstance(value, records):
            for name, field in value._hints.items():
                assert name in value.to_dict() or name in ("updates", "quantization"), (kind, name)
                assert conforms(getattr(value, name), field), (kind, name)
        return type(value).__name__ == kind and (kind != "list" or all(conforms(x, inner) for x in value))

    assert all(conforms(each, type(each).__name__) for each in results_of_every_kind(assay))


def test_results_pickle_and_have_short_reprs(assay):
    for answer in results_of_every_kind(assay):
        copy = pickle.loads(pickle.dumps(answer))
        assert (copy, str(copy), copy.exit_status) == (answer, str(answer), answer.exit_status)
        assert repr(answer).startswith(type(answer).__name__ + "(") and len(repr(answer)) < 600


def test_models_tensors_and_errors_pickle(assay):
    model = assay.open(write_llama(), threads=1)
    assert pickle.loads(pickle.dumps(model)).tensors == pickle.loads(pickle.dumps(model.tensors))
    with pytest.raises(assay.NotFoundError) as raised:
        assay.open("./absent")
    assert repr(pickle.loads(pickle.dumps(raised.value))) == repr(raised.value)


def test_tensors_and_metadata_agree_with_the_gguf_package(assay):
    path = write_llama_gguf()
    reader, model = gguf.GGUFReader(path), assay.open(path)
    assert assay.tensor_map(path) == [(each.name, each.n_bytes) for each in reader.tensors]
    assert [(t.type, t.shape, t.offset, t.file) for t in model.tensors] == [
        (each.tensor_type.name, tuple(each.shape[::-1]), each.data_offset, path.name)
        for each in reader.tensors
    ]
    assert model.metadata["tokenizer.ggml.tokens"] == reader.fields["tokenizer.ggml.tokens"].contents()


def test_a_fix_can_be_tried_as_it_is_given(assay):
    model = assay.open(write_llama(config=llama_config(num_key_value_heads=1), tensors=llama_tensors()))
    check = model.check()
    fix = check.findings[0].fixes[0]
    assert (bool(check), check.passed) == (False, False)
    assert model.check(set={fix.key: fix.value}).passed
    assert model.check(ignore=[finding.rule for finding in check.findings]).passed


def test_diff_takes_a_model_or_a_source(assay):
    model, tensors = assay.open(write_llama()), llama_tensors()
    tensors["model.norm.weight"][0] += 2
    diff = model.diff(assay.open(write_llama("edited", tensors=tensors)))
    changed = [(each.name, each.max_abs) for each in diff.tensors if not each.identical]
    assert changed == [("model.norm.weight", pytest.approx(2))]
    assert (diff.differs, model.diff(Path("llama")).differs) == (True, False)


def test_a_number_that_is_not_finite_is_a_float(assay):
    assert assay.TensorStats({"l2": "Infinity"}).l2 == math.inf
    assert math.isnan(assay.TensorStats({"l2": "NaN"}).l2)


def test_read_keeps_wide_types_exact_and_gives_other_floats_as_float32(assay):
    exact = {
        "i64": np.array([2**62 + 1, -5]),
        "f64": np.array([[0.1], [1e300]]),
        "bool": np.array([True, False]),
        "c64": np.array([1 + 2j], np.complex64),
        "scalar": np.array(7, np.uint8),
        "empty": np.zeros((0, 3), np.float32),
    }
    halves = np.random.default_rng(0).normal(size=(5, 1_000_003)).astype(ml_dtypes.bfloat16)
    model = assay.open(write_safetensors("m.safetensors", exact | {"bf16": halves}))
    for name, array in (exact | {"bf16": halves.astype(np.float32)}).items():
        np.testing.assert_array_equal(model.read(name), array, strict=True)


def test_read_decodes_as_the_gguf_package_does(assay):
    kind = gguf.GGMLQuantizationType.Q4_0
    stored = gguf.quantize(np.random.default_rng(0).normal(size=(7, 64)).astype(np.float32), kind)
    path = write_gguf("m.gguf", {}, {"w": (kind.value, (7, 64), stored.tobytes())})
    np.testing.assert_array_equal(assay.open(path).read("w"), gguf.dequantize(stored, kind), strict=True)


def test_read_gathers_views_and_swaps_bytes(assay):
    whole = np.arange(120).reshape(12, 10).copy()
    np.testing.assert_array_equal(
        assay.open(write_torch("m.pt", {"w": whole.T[1::3]})).read("w"), whole.T[1::3]
    )
    path = write_gguf("m.gguf", {}, {"w": (26, (3,), np.array([1, -2, 3], ">i4").tobytes())}, order=">")
    assert assay.open(path).read("w").tolist() == [1, -2, 3]


def test_errors_have_the_message_of_the_command(assay):
    write("page.gguf", "<html>")
    for source, kind in [("./absent", assay.NotFoundError), ("page.gguf", assay.DamagedError)]:
        with pytest.raises(kind) as raised:
            assay.open(source)
        assert str(raised.value) == failure("info", source)
    assert [finding.rule for finding in assay.check("page.gguf").findings] == ["not-a-checkpoint"]


def test_mistakes_are_met_with_the_nearest_name(assay):
    model = assay.open(write_llama())
    with pytest.raises(assay.NotFoundError, match=r"Did you mean model\.norm\.weight"):
        model.read("model.norm.wieght")
    with pytest.raises(assay.UsageError, match="Did you mean --histogram"):
        model.stats(histogramm=True)
    with pytest.raises(AttributeError, match="parameter_count"):
        _ = model.info.parameter_count
    with pytest.raises(ValueError, match="null"):
        assay.open("llama\0/other")


def test_a_listing_of_a_damaged_model_comes_with_a_warning(assay):
    (write_llama(shards=2) / "model-00002-of-00002.safetensors").unlink()
    with pytest.warns(assay.DamageWarning, match="shard is missing"):
        assay.tensor_map("llama")


def test_a_path_that_is_not_utf8_opens(assay):
    path = write_safetensors(os.fsdecode(b"caf\xe9.safetensors"), {"w": np.ones(2)})
    assert assay.tensor_map(path) == assay.tensor_map(os.fsencode(path)) == [("w", 16)]


def test_closing_releases_the_files_and_keeps_the_results(assay):
    write_llama()
    before = len(os.listdir("/dev/fd"))
    with assay.open("llama") as model:
        stats = model.stats()
    assert len(os.listdir("/dev/fd")) == before
    assert stats.total.count == result("info", "llama")["parameters"]
    with pytest.raises(assay.UsageError, match="closed"):
        model.stats()


def test_ctrl_c_stops_long_work_that_lets_other_threads_run(assay):
    model, start = assay.open(endless_model()), time.monotonic()
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()  # it needs the GIL to fire
    with pytest.raises(KeyboardInterrupt):
        model.stats(threads=1)
    assert time.monotonic() - start < 10


def test_progress_is_told_and_its_exception_cancels(assay):
    def stop_once_started(activity, done, total):
        if done > 0:
            raise TimeoutError(total)

    with pytest.raises(TimeoutError, match=str(2**40)):
        assay.open(endless_model()).stats(progress=stop_once_started)


def test_threads_can_share_a_model(assay):
    model = assay.open(write_llama())
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: json.dumps(model.stats().to_dict()), range(32)))
    assert set(answers) == {json.dumps(result("stats", "llama"))}


def test_only_read_needs_numpy():
    write_llama()
    done = python(
        "import assay; m = assay.open('llama'); print(m.stats().total.nan); m.read('lm_head.weight')"
    )
    assert done.stdout == "0\n"
    assert "pip install numpy" in done.stderr


def test_importing_loads_nothing_slow():
    loaded = python("import sys, assay; print(*sys.modules)").stdout.split()
    assert "assay" in loaded and not {"typing", "re", "json", "dataclasses", "enum"} & set(loaded)


def test_the_example_in_the_manual_runs(assay, capsys):
    subprocess.run([sys.executable, ROOT / "tools/make_sample.py", "build/demo"], check=True)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1], {})
    assert "Fix(key='num_key_value_heads', value=2" in capsys.readouterr().out


def test_a_model_that_was_saved_over_gives_no_values_under_its_old_header(assay):
    first, second = np.zeros(4, np.float32), np.ones(4, np.float32)
    os.utime(write_safetensors("m", {"a": first, "b": second}), (0, 0))
    model = assay.open("m")
    write_safetensors("m", {"b": second, "a": first})
    with pytest.raises(assay.UnreachableError, match="m: the file was written to after it was opened"):
        model.read("a")
    assert assay.open("m").read("a").tolist() == first.tolist()
