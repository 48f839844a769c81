"""Each transform of the rules, against the same conversion done by numpy."""

import numpy as np
import pytest
from support.command import result
from support.writers import write, write_folder, write_gguf


def ungrouped(w):
    groups = w.reshape(2, 7, -1)
    return np.concatenate([groups[:, rows].reshape(-1, w.shape[1]) for rows in np.s_[:3, 3:5, 5:6]])


def tiled(w, first, groups, size):
    return np.concatenate(
        [w[:first], w[first:].reshape(groups, -1, size, w.shape[1]).swapaxes(0, 1).reshape(-1, w.shape[1])]
    )


# What the GGUF's tensor is said to be, the folder's weights by name, and what conversion makes of them.
CONVERSIONS = [
    ("by plus(1)", {"w": (9,)}, lambda w: w + 1),
    ("by times(0.5), plus(2)", {"w": (3, 3)}, lambda w: w * 0.5 + 2),
    (
        "by interleaved(3)",
        {"w": (1200, 700)},
        lambda w: w.reshape(3, 2, 200, 700).swapaxes(1, 2).reshape(w.shape),
    ),
    ("by interleaved(2)", {"w": (12,)}, lambda w: w.reshape(2, 2, 3).swapaxes(1, 2).ravel()),
    ("by transposed", {"w": (1100, 2000)}, lambda w: w.T),
    ("by rows(2, 3)", {"w": (6, 4)}, lambda w: w[2:5]),
    ("by transposed, rows(4, 4), interleaved(1)", {"w": (5, 8)}, lambda w: w.T[[4, 6, 5, 7]]),
    ("by group_rows(3, 1, 2)", {"w": (12, 5)}, lambda w: w.reshape(3, 4, 5)[:, 1:3].reshape(6, 5)),
    (
        "by group_rows(3, 0, 2), transposed",
        {"w": (12, 5)},
        lambda w: w.reshape(3, 4, 5)[:, :2].swapaxes(1, 2),
    ),
    ("by ungrouped(2, 3, 2, 1)", {"w": (14, 3)}, ungrouped),
    ("by tiled(4, 2, 3)", {"w": (22, 5)}, lambda w: tiled(w, 4, 2, 3)),
    ("by transposed, tiled(0, 2, 3), transposed", {"w": (5, 18)}, lambda w: tiled(w.T, 0, 2, 3).T),
    ("from q, k by fused", {"q": (4, 3), "k": (2, 3)}, lambda q, k: np.concatenate([q, k])),
    ("from w_exps by stacked", {f"e.{e}": (4, 3) for e in range(12)}, lambda *experts: np.stack(experts)),
    ("from w_exps by stacked", {"w_exps": (3, 4, 5)}, lambda stack: stack),
    (
        "from w_exps by transposed, group_rows(3, 1, 1)",
        {"w_exps": (2, 5, 6)},
        lambda w: w.swapaxes(1, 2)[:, 1::2],
    ),
    (
        "from w_exps, v_exps by fused",
        {"w_exps": (3, 4, 5), "v_exps": (3, 2, 5)},
        lambda w, v: np.concatenate([w, v], 1),
    ),
]


def write_pair(annotation, weights, converted):
    folder = ["e.{e < 12}: [_, _] as w_exps"] if "e.0" in weights else []
    folder += [
        f"{name}: [{', '.join('_' * w.ndim)}] as {name}" for name, w in weights.items() if "." not in name
    ]
    gguf = f"w.weight: [{', '.join('_' * converted.ndim)}] {annotation}"
    write("zebra.rules", "arch zebra {\n" + "\n".join(folder) + "\n}\ngguf zebra {\n" + gguf + "\n}\n")
    write_folder("zebra", {"model_type": "zebra"}, weights)
    write_gguf("zebra.gguf", {"general.architecture": "zebra"}, {"w.weight": np.ascontiguousarray(converted)})


def diff(*sources, status):
    return result("diff", *sources, "--arch-file", "zebra.rules", status=status)


@pytest.mark.parametrize(
    ("annotation", "shapes", "convert"), CONVERSIONS, ids=[each[0] for each in CONVERSIONS]
)
def test_a_true_conversion_is_identical_and_one_wrong_value_shows(annotation, shapes, convert):
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    converted = convert(*weights.values()).copy()
    write_pair(annotation, weights, converted)
    assert [row["identical"] for row in diff("zebra", "zebra.gguf", status=0)["tensors"]] == [True] * len(
        weights
    )

    converted.flat[-1] += 64
    write_pair(annotation, weights, converted)
    (row,) = diff("zebra.gguf", "zebra", status=1)["tensors"]
    assert (row["max_abs"], row["rmse"]) == pytest.approx((64, 64 / converted.size**0.5), rel=1e-5)


def test_an_exponential_agrees_to_rounding():
    logs = np.linspace(-3, 3, 50, dtype=np.float32)
    write_pair("by neg_exp", {"w": logs}, -np.exp(logs))
    assert diff("zebra", "zebra.gguf", status=(0, 1))["tensors"][0]["relative"] < 1e-6


@pytest.mark.parametrize(
    ("annotation", "shape", "status", "exit_status"),
    [
        ("by unknown", (4, 6), "not comparable", 2),
        ("by rows(3, 4)", (4, 6), "not comparable", 2),
        ("by interleaved(0)", (4, 6), "not comparable", 2),
        ("by same", (6, 4), "reshaped", 1),
        ("by transposed", (5, 4), "reshaped", 1),
    ],
)
def test_an_unknown_relation_is_never_called_a_change(annotation, shape, status, exit_status):
    write_pair(annotation, {"w": np.ones((4, 6), np.float32)}, np.zeros(shape, np.float32))
    (row,) = diff("zebra", "zebra.gguf", status=exit_status)["tensors"]
    assert (row["status"], row["rmse"]) == (status, None)
