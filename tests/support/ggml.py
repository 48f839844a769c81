"""ggml's own quantizers and decoders, from the library of llama.cpp."""

import ctypes
from functools import cache

import gguf
import numpy as np

from support.command import LLAMA_CPP

# Q8_1 is left out: ggml has no decoder for it.
QUANTIZED = [
    kind for kind, (values, _) in gguf.GGML_QUANT_SIZES.items() if values > 1 and kind.name != "Q8_1"
]


@cache
def library():
    return ctypes.CDLL(str(next((LLAMA_CPP / "lib").glob("libggml-base.*"))))


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def quantize(kind, matrix):
    """The bytes of a float32 matrix, with every column equally important."""
    values, size = gguf.GGML_QUANT_SIZES[kind]
    stored, importance = (
        np.zeros(matrix.size // values * size, np.uint8),
        np.ones(matrix.shape[1], np.float32),
    )
    if kind.name == "Q8_K":
        library().quantize_row_q8_K_ref(pointer(matrix), pointer(stored), ctypes.c_int64(matrix.size))
    else:
        extents = map(ctypes.c_int64, (0, *matrix.shape))
        library().ggml_quantize_chunk(
            int(kind), pointer(matrix), pointer(stored), *extents, pointer(importance)
        )
    return stored


def dequantize(kind, stored):
    values, size = gguf.GGML_QUANT_SIZES[kind]
    out = np.empty(stored.size // size * values, np.float32)
    decoder = getattr(library(), "dequantize_row_" + kind.name.lower().replace("_k", "_K"))
    decoder(pointer(stored), pointer(out), ctypes.c_int64(out.size))
    return out
