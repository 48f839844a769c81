"""Holds a packed weight to the values that it stands for."""

import numpy as np
import pytest

from support.command import result, rows, run


def dumped(source, name, *options, **keywords):
    run("dump", source, name, "--output", "dumped.npy", *options, **keywords)
    return np.load("dumped.npy")


def assert_decodes(source, name, expected, precision=1e-6, **keywords):
    """Each value, in the order of the unpacked weight; and the measures, which take another path."""
    values = dumped(source, name, **keywords)
    assert values.shape == expected.shape
    np.testing.assert_allclose(values, expected, rtol=precision, atol=1e-6 * np.abs(expected).max())
    exact, measured = values.astype(np.float64), rows("stats", source, **keywords)[name]
    assert (measured["count"], measured["zeros"]) == (exact.size, np.count_nonzero(exact == 0))
    measures = [np.linalg.norm(exact.ravel()), exact.min(), exact.max(), np.abs(exact).mean()]
    assert [measured[key] for key in ("l2", "min", "max", "mean_abs")] == pytest.approx(measures, rel=1e-5)


def assert_is_sound_alone(folder, name, expected, precision):
    """A folder of one module: it decodes, only its weight is counted, and it agrees with its config."""
    assert_decodes(folder, name, expected, precision)
    assert result("info", folder)["parameters"] == expected.size
    assert [
        f
        for f in result("check", folder, "--deep", status=(0, 1))["findings"]
        if f["tensors"] and f["severity"] != "note"
    ] == []
