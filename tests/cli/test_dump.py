import os
import resource
from functools import partial
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from gguf.scripts.gguf_convert_endian import byteswap_tensors
from support.command import failure, result, run, text
from support.hub import StandInHub
from support.terminal import on_terminal
from support.torch_files import view, write_torch
from support.values import PLAIN, Kind, any_values, assert_same_bits, random_bytes, weights
from support.writers import write, write_gguf, write_safetensors

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # numpy's, about the NaNs in random bytes


def dumped(*args, **options):
    run("dump", *args, "--output", "out.npy", **options)
    return np.load("out.npy")


def random_blocks(kind, rows, columns):
    values, size = gguf.GGML_QUANT_SIZES[kind]
    return random_bytes(rows * columns // values * size).reshape(rows, -1)


@pytest.mark.parametrize(
    "kind", [k for k in gguf.quants._type_traits if k != Kind.BF16], ids=lambda k: k.name
)
def test_ggml_types_decode_bit_for_bit_as_the_gguf_package_does(kind):
    stored = random_blocks(kind, 67, 512)
    path = write_gguf("m.gguf", {}, {"w": (kind, (67, 512), stored.tobytes())})
    assert_same_bits(dumped(path, "w"), gguf.dequantize(stored, kind))


@pytest.mark.parametrize(
    "type_id, values, size, scale_type, codes",
    [
        (9, 32, 36, "<f2", lambda b: b[:, 4:].view(np.int8)),
        (15, 256, 292, "<f4", lambda b: b[:, 4:260].view(np.int8)),
        (41, 128, 18, "<f2", lambda b: 2.0 * np.unpackbits(b[:, 2:], axis=1, bitorder="little") - 1),
        (42, 64, 18, "<f2", lambda b: (b[:, 2:, None] >> np.arange(0, 8, 2) & 3).reshape(len(b), -1) - 1),
    ],
    ids=["Q8_1", "Q8_K", "Q1_0", "Q2_0"],
)
def test_the_types_that_the_gguf_package_lacks_are_a_scale_times_codes(
    type_id, values, size, scale_type, codes
):
    blocks = random_bytes(301 * size).reshape(301, size)
    scales = blocks[:, : np.dtype(scale_type).itemsize].view(scale_type).astype(np.float32)
    path = write_gguf("m.gguf", {}, {"w": (type_id, (301, values), blocks.tobytes())})
    assert_same_bits(dumped(path, "w"), scales * codes(blocks).astype(np.float32))


@pytest.mark.parametrize("kind", byteswap_tensors, ids=lambda k: k.name)
def test_big_endian_blocks_decode_like_those_they_were_converted_from(kind):
    stored = random_blocks(kind, 5, 256)
    swapped = gguf.ReaderTensor("w", kind, None, 0, 0, 0, stored.ravel().copy(), None)
    for start in range(0, stored.size, gguf.GGML_QUANT_SIZES[kind][1]):
        byteswap_tensors[kind](swapped, start)
    path = write_gguf("m.gguf", {}, {"w": (kind, (5, 256), swapped.data.tobytes())}, order=">")
    assert_same_bits(dumped(path, "w"), gguf.dequantize(stored, kind))


def test_big_endian_integers_come_out_little_endian():
    values = np.array([1, -(2**62) - 3], ">i8")
    path = write_gguf("m.gguf", {}, {"w": (Kind.I64, (2,), values.tobytes())}, order=">")
    assert_same_bits(dumped(path, "w"), values.astype("<i8"))


@pytest.mark.parametrize("dtype", PLAIN, ids=str)
def test_small_floats_become_float32_and_other_plain_types_stay_as_they_are(dtype):
    values = any_values(dtype, (3, 2001))
    stays = dtype.kind in "biuc" or dtype == np.float64
    path = write_safetensors("m.safetensors", {"w": values})
    assert_same_bits(dumped(path, "w"), values if stays else values.astype(np.float32))


def test_f4_has_its_first_value_in_the_low_nibble():
    stored = np.arange(256, dtype=np.uint8)
    codes = np.stack([stored & 15, stored >> 4], axis=1).view(ml_dtypes.float4_e2m1fn)
    path = write_safetensors("m.safetensors", {"w": ("F4", (256, 2), stored.tobytes())})
    assert_same_bits(dumped(path, "w"), codes.astype(np.float32))


def random_index(rng, extent):
    if rng.random() < 0.25:
        index = int(rng.integers(-extent, extent))
        return index, str(index)
    parts = [*rng.integers(-extent - 2, extent + 2, 2), rng.integers(1, 9)]
    parts = [None if rng.random() < 0.6 else int(part) for part in parts]
    return slice(*parts), ":".join("" if part is None else str(part) for part in parts)


def test_slices_choose_what_numpy_chooses():
    rng, shape = np.random.default_rng(1), (3, 70, 2304)
    stored = random_blocks(Kind.Q6_K, 210, 2304)
    values = gguf.dequantize(stored, Kind.Q6_K).reshape(shape)
    path = write_gguf("m.gguf", {}, {"w": (Kind.Q6_K, shape, stored.tobytes())})
    for _ in range(60):
        indexes, words = zip(*(random_index(rng, extent) for extent in shape[: rng.integers(1, 4)]))
        assert_same_bits(dumped(path, "w", "--slice=" + ",".join(words)), np.asarray(values[indexes]))
    assert_same_bits(dumped(path, "w", "--slice", "[..., 5]"), values[..., 5])


@pytest.mark.parametrize(
    "shape, strides",
    [
        ((1100, 700), (1, 1100)),
        ((300, 50), (2000, 3)),
        ((4, 5, 6, 7), (1, 140, 4, 700)),
        ((9, 40), (0, 2)),
        ((1, 1), (7, 9)),
        ((2, 600_000), (1, 2)),
        ((3, 200), (1, 3000)),
    ],
)
def test_views_are_gathered_in_row_major_order(shape, strides):
    storage = np.arange(1_200_011, dtype=np.float32)
    wanted = np.lib.stride_tricks.as_strided(storage[11:], shape, [4 * stride for stride in strides])
    assert_same_bits(dumped(write_torch("m.pt", {"w": view(storage, 11, shape, strides)}), "w"), wanted)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float64])
def test_views_of_any_strides_have_the_elements_that_numpy_sees(dtype):
    random = np.random.default_rng(np.dtype(dtype).itemsize)
    storage, views = random.integers(0, 250, 1_000_000).astype(dtype), {}
    while len(views) < 8:
        shape = random.choice([1, 2, 5, 37, 130], random.integers(1, 5)).tolist()
        strides = random.choice([0, 1, 1, 3, 130, 5000, 40_000], len(shape)).tolist()
        if np.dot(np.subtract(shape, 1), strides) < storage.size and np.prod(shape) < storage.size:
            views[f"w{len(views)}"] = shape, strides
    path = write_torch("m.pt", {name: view(storage, 0, *layout) for name, layout in views.items()})
    for name, (shape, strides) in views.items():
        wanted = np.lib.stride_tricks.as_strided(storage, shape, np.multiply(strides, storage.itemsize))
        assert np.array_equal(dumped(path, name), wanted), (shape, strides)


@pytest.mark.parametrize(
    "written, cause",
    [
        ("3", "outside an axis of 3"),
        ("-4", "outside"),
        ("0,0,0", "shape is [3, 4]"),
        ("::0", "positive step"),
        ("::-1", "positive step"),
        ("a", "'a'"),
        ("1:2:3:4", "'1:2:3:4'"),
        (",1", "neither"),
        ("...,...", "more parts"),
    ],
)
def test_a_wrong_slice_is_explained(written, cause):
    assert cause in failure(
        "dump", write_safetensors("m.safetensors", {"w": weights(3, 4)}), "w", f"--slice={written}"
    )


def test_text_has_a_line_for_each_row_and_loses_no_digit():
    tensors = {
        "cube": np.arange(8, dtype=np.float16).reshape(2, 2, 2) / 2,
        "long": np.array([2**63 - 1, -(2**63)]),
        "double": np.array([0.1 + 0.2, np.inf]),
        "complex": np.array([1 - 2j, 0.5j], np.complex64),
        "scalar": np.float32("nan"),
        "floats": weights(5, 7),
    }
    path = write_safetensors("m.safetensors", tensors)
    assert text("dump", path, "cube") == "0 0.5\n1 1.5\n\n2 2.5\n3 3.5\n"
    assert text("dump", path, "cube", "--csv") == "0,0.5\n1,1.5\n2,2.5\n3,3.5\n"
    assert text("dump", path, "complex") == "1-2j 0+0.5j\n"
    assert np.array_equal(
        np.loadtxt(text("dump", path, "floats").splitlines(), np.float32), tensors["floats"]
    )
    assert result("dump", path, "long")["values"] == [2**63 - 1, -(2**63)]
    assert result("dump", path, "double")["values"] == [0.1 + 0.2, "Infinity"]
    assert result("dump", path, "complex")["values"] == [[1, -2], [0, 0.5]]
    assert result("dump", path, "scalar")["values"] == ["NaN"]
    assert result("dump", path, "cube", "--slice", "1,:0").items() >= {"shape": [0, 2], "values": []}.items()


def test_a_terminal_gets_a_corner_of_a_large_tensor_and_never_binary():
    path = write_safetensors("m.safetensors", {"w": weights(100, 100)})
    shown = on_terminal("dump", path, "w").splitlines()
    assert len(shown) == 7 and "--slice :6,:6 of F32 [100, 100]" in shown[-1]
    assert "NUMPY" not in on_terminal("dump", path, "w", "--output", "-")


@pytest.mark.parametrize("name", ["m.safetensors", "disguised.npy", "link.npy"])
def test_output_never_replaces_a_checkpoint(name):
    path = write_safetensors("m.safetensors", {"w": weights(3, 4)})
    content = write("disguised.npy", path.read_bytes()).read_bytes()
    os.symlink(path, "link.npy")
    assert ".npy" in failure("dump", path, "w", "--output", name)
    assert [each.read_bytes() for each in Path().iterdir()] == [content] * 3


@pytest.mark.parametrize("shape, down, across", [((2, 50, 37), 7, 37), ((9, 30_011), 4, 64)])
def test_pooling_gives_the_measures_of_each_cell(shape, down, across):
    values = weights(*shape)
    values.flat[0] = np.nan
    pool = result("dump", write_safetensors("m", {"w": values}), "w", "--pool", f"{down}x64")["pool"]
    matrix = values.reshape(-1, shape[-1]).astype(np.float64)
    row_of, column_of = (np.arange(n) * cells // n for n, cells in zip(matrix.shape, (down, across)))
    cells = [matrix[row_of == r][:, column_of == c] for r in range(down) for c in range(across)]
    assert (pool["rows"], pool["columns"]) == (down, across)
    assert pool["mean"] == pytest.approx([np.nanmean(cell) for cell in cells], rel=1e-4)
    assert pool["rms"] == pytest.approx([np.nanmean(cell**2) ** 0.5 for cell in cells], rel=1e-4)
    assert pool["max_abs"] == pytest.approx([np.nanmax(np.abs(cell)) for cell in cells], rel=1e-4)
    assert pool["non_finite"] == [1] + [0] * (len(cells) - 1)


def test_a_tensor_that_is_absent_or_cut_off_is_explained():
    path = write_safetensors("m.safetensors", {"lm_head.weight": weights(30, 40)})
    assert "Did you mean lm_head.weight?" in failure("dump", path, "lm_head.wieght")
    os.truncate(path, 1000)
    assert "truncated" in failure("dump", path, "lm_head.weight")


def test_a_slice_of_a_remote_tensor_fetches_only_its_bytes():
    path = write_safetensors("site/m.safetensors", {"w": ("F32", (100_000, 4096))})
    with StandInHub() as hub:
        assert dumped(
            f"{hub.publish('site')}/{path.name}", "w", "--slice", "70000:70002", env=hub.env
        ).shape == (2, 4096)
        assert [end - start for start, end in (r.span for r in hub.requests) if start > 2**30] == [
            2 * 4096 * 4
        ]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_integers_are_printed_to_the_ends_of_their_range(dtype):
    ends = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    write_safetensors("m", {"w": np.array(ends, dtype)})
    assert result("dump", "m", "w")["values"] == ends


@pytest.mark.parametrize("count", [4, 100_000])
def test_an_output_file_that_cannot_be_finished_is_a_failure_and_leaves_nothing(count):
    write_safetensors("m", {"w": np.ones(count, np.float32)})
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (64, 64))
    assert "w.npy: File too large" in failure(
        "dump", "m", "w", "--output", "w.npy", preexec_fn=limit, env={"GCOV_PREFIX": os.devnull}
    )
    assert os.listdir() == ["m"]
