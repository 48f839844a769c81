"""Packed modules of any size, made with numpy from each layout's definition. Each packer gives the module's
tensors, by what follows its name, and the values that they stand for."""

import json

import ml_dtypes
import numpy as np

from support.models import llama_config, llama_tensors, write_llama

random = np.random.default_rng(0)
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)


def reseed(seed):
    random.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def codes_of(bits, *shape):
    return random.integers(0, 2**bits, shape, dtype=np.uint8)


def scales_of(*shape, dtype=np.float16):
    return random.uniform(0.002, 0.01, shape).astype(dtype)


def stream(codes, bits):
    """Each row as a little-endian stream of bits, in 32-bit words."""
    rows = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little").reshape(
        *codes.shape[:-1], -1
    )
    rows = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % 32)])
    return np.ascontiguousarray(np.packbits(rows, axis=-1, bitorder="little")).view(np.int32)


def whole_words(codes, bits):
    """The same, with no code in two words."""
    each = 32 // bits
    padded = np.pad(codes, [(0, 0), (0, -codes.shape[1] % each)]).reshape(len(codes), -1, each)
    return stream(padded, bits)[..., 0]


def spread(blocks, shape, high, wide):
    return blocks.astype(np.float32).repeat(high, -2).repeat(wide, -1)[..., : shape[-2], : shape[-1]]


def gptq(outputs, inputs, bits=4, group=16, order=None, zero=None, dtype=np.float16):
    """`order` is None for no g_idx, "natural" or "shuffled". `zero` is what every stored zero is."""
    groups = np.arange(inputs, dtype=np.int32) // group
    groups = random.permutation(groups) if order == "shuffled" else groups
    codes, scales = codes_of(bits, outputs, inputs), scales_of(-(-inputs // group), outputs, dtype=dtype)
    zeros = codes_of(bits, *scales.shape) if zero is None else np.full(scales.shape, zero, np.uint8)
    tensors = {".qweight": stream(codes, bits).T, ".qzeros": stream(zeros, bits), ".scales": scales}
    true_zeros = ((zeros.astype(np.int16) + 1) % 2**bits)[groups].T
    return tensors | ({".g_idx": groups} if order else {}), (codes - true_zeros) * scales.astype(np.float32)[
        groups
    ].T


def awq(outputs, inputs, group=16):
    def words(codes):
        return stream(codes.reshape(len(codes), -1, 8)[..., [0, 2, 4, 6, 1, 3, 5, 7]].reshape(codes.shape), 4)

    codes, scales = codes_of(4, inputs, outputs), scales_of(inputs // group, outputs)
    zeros = codes_of(4, *scales.shape)
    values = (codes - spread(zeros, codes.shape, group, 1)) * spread(scales, codes.shape, group, 1)
    return {".qweight": words(codes), ".qzeros": words(zeros), ".scales": scales}, values.T


def integers(outputs, inputs, bits=4, group=16, symmetric=True, shuffled=False, pack=stream):
    """The pack-quantized format of compressed-tensors."""
    groups = np.arange(inputs, dtype=np.int32) // group
    groups = random.permutation(groups) if shuffled else groups
    codes = codes_of(bits, outputs, inputs)
    scales = scales_of(outputs, -(-inputs // group), dtype=ml_dtypes.bfloat16)
    zeros = np.full(scales.shape, 2 ** (bits - 1), np.uint8) if symmetric else codes_of(bits, *scales.shape)
    tensors = {
        ".weight_packed": pack(codes, bits),
        ".weight_scale": scales,
        ".weight_shape": np.array([outputs, inputs]),
    }
    tensors |= {} if symmetric else {".weight_zero_point": pack(zeros.T, bits).T}
    tensors |= {".weight_g_idx": groups} if shuffled else {}
    return tensors, (codes.astype(np.float32) - zeros[:, groups]) * scales.astype(np.float32)[:, groups]


def fp8(*shape, block=(16, 16), scale=".weight_scale_inv", codes=".weight"):
    stored = random.normal(0, 100, shape).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    scales = scales_of(*shape[:-2], -(-shape[-2] // block[0]), -(-shape[-1] // block[1]), dtype=np.float32)
    return {codes: stored, scale: scales}, stored.astype(np.float32) * spread(scales, shape, *block)


def nvfp4(outputs, inputs):
    """As ModelOpt writes it."""
    codes, scales = codes_of(4, outputs, inputs), random.uniform(1, 448, (outputs, inputs // 16))
    scales, overall = scales.astype(ml_dtypes.float8_e4m3fn), np.float32(1e-4)
    tensors = {
        ".weight": codes[:, ::2] | codes[:, 1::2] << 4,
        ".weight_scale": scales,
        ".weight_scale_2": overall,
    }
    return tensors, E2M1[codes] * spread(scales, codes.shape, 1, 16) * overall


def gpt_oss(experts, outputs, inputs):
    codes, exponents = (
        codes_of(4, experts, outputs, inputs),
        115 + codes_of(3, experts, outputs, inputs // 32),
    )
    blocks = (codes[..., ::2] | codes[..., 1::2] << 4).reshape(*exponents.shape, 16)
    values = E2M1[codes] * spread(2.0 ** (exponents - 127.0), codes.shape, 1, 32)
    return {"_blocks": blocks, "_scales": exponents}, values.swapaxes(1, 2)


def mlx(outputs, inputs, bits=4, group=32):
    codes = codes_of(bits, outputs, inputs)
    scales, biases = scales_of(outputs, inputs // group), -8 * scales_of(outputs, inputs // group)
    values = codes * spread(scales, codes.shape, 1, group) + spread(biases, codes.shape, 1, group)
    return {".weight": stream(codes, bits).view(np.uint32), ".scales": scales, ".biases": biases}, values


def as_tensor(document):
    return np.frombuffer(json.dumps(document).encode(), np.uint8)


def bnb(outputs, inputs):
    count, table = outputs * inputs, np.linspace(-1, 1, 16, dtype=np.float32)
    codes, scales = codes_of(4, count + count % 2), scales_of(-(-count // 64), dtype=np.float32)
    state = {"quant_type": "nf4", "blocksize": 64, "dtype": "float16", "shape": [outputs, inputs]}
    tensors = {
        ".weight": (codes[::2] << 4 | codes[1::2])[:, None],
        ".weight.absmax": scales,
        ".weight.quant_map": table,
        ".weight.quant_state.bitsandbytes__nf4": as_tensor(state),
    }
    return tensors, (table[codes[:count]] * scales.repeat(64)[:count]).reshape(outputs, inputs)


def named(module, tensors):
    return {module + end: tensor for end, tensor in tensors.items()}


def method(name, **settings):
    return {"quantization_config": {"quant_method": name, **settings}}


def compressed(targets=("Linear",), ignore=("lm_head",), form="pack-quantized", **weights):
    weights = {
        "num_bits": 4,
        "type": "int",
        "symmetric": True,
        "strategy": "group",
        "group_size": 16,
    } | weights
    groups = {"group_0": {"targets": list(targets), "weights": weights}}
    return method(
        "compressed-tensors",
        format=form,
        quantization_status="compressed",
        ignore=list(ignore),
        config_groups=groups,
    )


def packed_llama_tensors(packer, exceptions=None):
    """Every projection packed. `exceptions` gives another packer, or None, for names that contain a key."""
    tensors = {}
    for name, values in llama_tensors().items():
        usual = packer if "_proj" in name else None
        chosen = next((other for part, other in (exceptions or {}).items() if part in name), usual)
        tensors |= named(name.removesuffix(".weight"), chosen(*values.shape)[0]) if chosen else {name: values}
    return tensors


def write_packed_llama(settings, tensors, folder="llama", **options):
    return write_llama(folder, llama_config(**settings), tensors, **options)
