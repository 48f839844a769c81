"""Weights of every type, and what numpy makes of them in float64."""

import gguf
import ml_dtypes
import numpy as np
import pytest

from support.writers import NUMPY_DTYPES

Kind = gguf.GGMLQuantizationType
PLAIN = [np.dtype(getattr(ml_dtypes, name, name)) for name in NUMPY_DTYPES]
REAL = [dtype for dtype in PLAIN if dtype.kind != "c"]


def random_bytes(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, count, np.uint8)


def any_values(dtype, shape):
    """Every bit pattern is as likely as any other, so NaNs and infinities are among them."""
    stored = random_bytes(np.prod(shape) * dtype.itemsize)
    return (stored & 1 if dtype.kind == "b" else stored).view(dtype).reshape(shape)


def weights(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.02, shape).astype(np.float32)


def measures(values):
    """What a row of stats must hold for these values, to 1e-5."""
    with np.errstate(invalid="ignore"):
        values = np.asarray(values).astype(np.float64).ravel()
    finite = values[np.isfinite(values)]
    unit = 2.0 ** (np.frexp(np.abs(finite).max())[1] - 1)  # keeps squares in range
    scaled = finite / unit
    exact = {"count": values.size, "min": finite.min(), "max": finite.max(), "max_abs": np.abs(finite).max()}
    counts = {"zeros": values == 0, "nan": np.isnan(values), "inf": np.isinf(values)}
    sums = {"l2": np.linalg.norm(scaled), "std": scaled.std(), "mean_abs": np.abs(scaled).mean()}
    return {
        **exact,
        **{name: np.count_nonzero(which) for name, which in counts.items()},
        **{name: pytest.approx(value * unit, rel=1e-5, abs=0) for name, value in sums.items()},
        "mean": pytest.approx(scaled.mean() * unit, rel=1e-5, abs=1e-8 * sums["mean_abs"] * unit),
    }


def assert_measures(row, values):
    wanted = measures(values)
    assert {name: row[name] for name in wanted} == wanted, row["name"]


def assert_same_bits(got, wanted):
    """Any NaN stands for any other."""
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert np.array_equal(np.isnan(got), np.isnan(wanted))
    assert got[~np.isnan(got)].tobytes() == wanted[~np.isnan(wanted)].tobytes()
