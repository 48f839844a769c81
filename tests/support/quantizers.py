"""Each quantizer's own packing of a matrix, with its own decoder. This needs torch and the quantizers."""

import json
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file

from support.packers import method
from support.writers import write


@dataclass
class Packing:
    """`tensors` are named by what follows the module's name. `decode` takes such tensors."""

    tensors: dict[str, torch.Tensor]
    decode: Callable[[dict[str, torch.Tensor]], torch.Tensor]
    config: dict = field(default_factory=dict)
    suffix: str = ".weight"  # of the unpacked weight's name
    precision: float = 1e-6  # of the decoder, which may work in 16 bits

    def save(self, folder: Path, modules: list[str]) -> Path:
        write(folder / "config.json", self.config)
        tensors = {m + end: t.contiguous().clone() for m in modules for end, t in self.tensors.items()}
        save_file(tensors, folder / "model.safetensors")
        return folder


def random_words(*shape):
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int64).to(torch.int32)


def random_scales(*shape, dtype=torch.float16):
    return (0.002 + 0.01 * torch.rand(shape)).to(dtype)


def gptq(weight, bits=4, group=32, form="gptq", reordered=False):
    """Any words are valid codes, so they are random: that reaches each code and zero."""
    from gptqmodel.utils.model_dequant import convert_gptq_file

    outputs, inputs = weight.shape
    groups = torch.arange(inputs, dtype=torch.int32) // group
    tensors = {
        ".qweight": random_words(inputs * bits // 32, outputs),
        ".qzeros": random_words(inputs // group, outputs * bits // 32),
        ".scales": random_scales(inputs // group, outputs),
        ".g_idx": groups[torch.randperm(inputs)] if reordered else groups,
    }
    config = method("gptq", bits=bits, group_size=group, checkpoint_format=form, desc_act=reordered)

    file = tempfile.NamedTemporaryFile(suffix=".safetensors")  # noqa: SIM115  (the decoder takes only a path)
    save_file({"m" + end: tensor for end, tensor in tensors.items()}, file.name)
    settings = config["quantization_config"]
    return Packing(
        tensors,
        lambda _: convert_gptq_file(Path(file.name), torch.float32, settings, "cpu")["m.weight"],
        config,
    )


def awq(weight, group=32):
    with warnings.catch_warnings(record=True):  # it announces that it is deprecated
        from awq.utils.packing_utils import dequantize_gemm

    outputs, inputs = weight.shape
    tensors = {
        ".qweight": random_words(inputs, outputs // 8),
        ".qzeros": random_words(inputs // group, outputs // 8),
        ".scales": random_scales(inputs // group, outputs),
    }
    return Packing(
        tensors,
        lambda t: dequantize_gemm(t[".qweight"], t[".qzeros"], t[".scales"].float(), 4, group).T,
        method("awq", bits=4, group_size=group, version="gemm"),
    )


def compressed(weight, form, precision=1e-6, **settings):
    from compressed_tensors.compressors.base import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    args = QuantizationArgs(**settings)
    scheme = QuantizationScheme(targets=["Linear"], weights=args)
    high, wide = {"tensor": weight.shape, "channel": (1, weight.shape[1]), "block": args.block_structure}.get(
        args.strategy, (1, args.group_size)
    )
    blocks = weight.reshape(weight.shape[0] // high, high, -1, wide)
    least, most = blocks.amin((1, 3)), blocks.amax((1, 3))
    state = {"weight": weight}
    if args.strategy == "tensor":
        least, most = least[0], most[0]
    if args.strategy == "tensor_group":
        state["weight_global_scale"] = generate_gparam(weight.min(), weight.max())
    state["weight_scale"], state["weight_zero_point"] = calculate_qparams(
        least, most, args, state.get("weight_global_scale")
    )
    compressor = BaseCompressor.get_value_from_registry(form)
    groups = {"group_0": {"targets": ["Linear"], "weights": args.model_dump(mode="json")}}
    return Packing(
        {f".{name}": t for name, t in compressor.compress(state, scheme).items()},
        lambda t: compressor.decompress({end[1:]: tensor for end, tensor in t.items()}, scheme)["weight"],
        method("compressed-tensors", format=form, quantization_status="compressed", config_groups=groups),
        precision=precision,
    )


def fp8_blocks(weight, block=(16, 32), exponents=False):
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize

    grid = weight.shape[0] // block[0], weight.shape[1] // block[1]
    scales = (
        torch.randint(112, 120, grid, dtype=torch.uint8)
        if exponents
        else random_scales(*grid, dtype=torch.float32)
    )
    codes = (weight / weight.abs().max() * 448).to(torch.float8_e4m3fn)
    return Packing(
        {".weight": codes, ".weight_scale_inv": scales},
        lambda t: Fp8Dequantize(None)._dequantize_one(t[".weight"], t[".weight_scale_inv"], torch.float32),
        method("fp8", weight_block_size=list(block)),
    )


def deepseek_fp4(weight):
    from gptqmodel.utils.model_dequant import dequantize_deepseek_v4_fp4_expert as dequantize

    outputs, inputs = weight.shape
    scales = torch.randint(115, 124, (outputs, inputs // 32), dtype=torch.uint8).view(torch.float8_e8m0fnu)
    return Packing(
        {".weight": random_words(outputs, inputs // 8).view(torch.int8), ".scale": scales},
        lambda t: dequantize(t[".weight"], t[".scale"], target_dtype=torch.float32),
        method("fp8", weight_block_size=[128, 128], scale_fmt="ue8m0"),
    )


def import_modelopt():
    """It decorates one function with torch.jit.script, which torch no longer has."""
    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda function: function
    from modelopt.torch.export import quant_utils
    from modelopt.torch.quantization import qtensor

    return qtensor, quant_utils


def modelopt_nvfp4(weight):
    tensor = import_modelopt()[0].NVFP4QTensor
    codes, scales, global_scale = tensor.quantize(weight, 16)
    return Packing(
        {".weight": codes._quantized_data, ".weight_scale": scales, ".weight_scale_2": global_scale},
        lambda t: tensor(weight.shape, torch.float32, t[".weight"]).dequantize(
            scale=t[".weight_scale"], double_scale=t[".weight_scale_2"], block_sizes={-1: 16}
        ),
        method("modelopt", quant_algo="NVFP4", group_size=16),
    )


def modelopt_mxfp4(weight):
    tensor = import_modelopt()[0].MXFP4QTensor
    codes, scales = tensor.quantize(weight, 32)
    return Packing(
        {".weight": codes._quantized_data, ".weight_scale": scales.reshape(len(weight), -1)},
        lambda t: tensor(weight.shape, torch.float32, t[".weight"]).dequantize(
            scale=t[".weight_scale"].reshape(-1, 1), block_sizes={-1: 32}
        ),
        method("modelopt", quant_algo="W4A8_MXFP4_FP8", group_size=32),
    )


def modelopt_bytes(weight, form, algorithm):
    utils = import_modelopt()[1]
    scale = weight.abs().max() / 448 if form == "fp8" else weight.abs().amax(1) / 127
    return Packing(
        {".weight": utils.to_quantized_weight(weight, scale, form), ".weight_scale": scale},
        lambda t: utils.from_quantized_weight(t[".weight"], t[".weight_scale"], form, torch.float32),
        method("modelopt", quant_algo=algorithm),
    )


def modelopt_awq(weight, group=32):
    """It has a packer and no decoder, so the expected values are those that it was given."""
    scales = random_scales(len(weight), weight.shape[1] // group, dtype=torch.float32)
    exact = torch.randint(-8, 8, weight.shape) * scales.repeat_interleave(group, 1)
    return Packing(
        {".weight": import_modelopt()[1].pack_int4_in_uint8(exact, scales, group), ".weight_scale": scales},
        lambda _: exact,
        method("modelopt", quant_algo="W4A16_AWQ", group_size=group),
    )


def gpt_oss(weight):
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    grid = 2, len(weight) // 2, weight.shape[1] // 32
    return Packing(
        {
            "_blocks": random_words(*grid, 4).view(torch.uint8),
            "_scales": torch.randint(115, 124, grid, dtype=torch.uint8),
        },
        lambda t: convert_moe_packed_tensors(t["_blocks"], t["_scales"], dtype=torch.float32),
        method("mxfp4"),
        suffix="",
    )


def bnb_4bit(weight, kind="nf4", nested=False, block=64, storage=torch.uint8):
    import bitsandbytes.functional as bnb

    codes, state = bnb.quantize_4bit(
        weight, blocksize=block, compress_statistics=nested, quant_type=kind, quant_storage=storage
    )

    def decode(t):
        parts = {end.removeprefix(".weight."): tensor for end, tensor in t.items() if end != ".weight"}
        return bnb.dequantize_4bit(t[".weight"], bnb.QuantState.from_dict(parts, "cpu"))

    tensors = {".weight": codes} | {f".weight.{name}": t for name, t in state.as_dict(packed=True).items()}
    return Packing(
        tensors, decode, method("bitsandbytes", load_in_4bit=True, bnb_4bit_quant_type=kind), precision=1e-4
    )


def bnb_8bit(weight):
    import bitsandbytes.functional as bnb

    codes, scales, _ = bnb.int8_vectorwise_quant(weight.half())
    return Packing(
        {".weight": codes, ".SCB": scales, ".weight_format": torch.tensor(0, dtype=torch.uint8)},
        lambda t: bnb.int8_vectorwise_dequant(t[".weight"], t[".SCB"]),
        method("bitsandbytes", load_in_8bit=True),
    )


def mlx(weight, bits=4, group=32, mode="affine", experts=None):
    import mlx.core as mx
    import numpy as np

    settings = {"group_size": group, "bits": bits, "mode": mode}
    stacked = weight.reshape(experts, -1, weight.shape[1]) if experts else weight
    parts = mx.quantize(mx.array(stacked.numpy()), **settings)

    def decode(t):
        stored = [mx.array(t[end].numpy()) for end in (".weight", ".scales", ".biases") if end in t]
        return torch.from_numpy(np.array(mx.dequantize(*stored, **settings, dtype=mx.float32), copy=False))

    tensors = {end: torch.from_numpy(np.array(t)) for end, t in zip((".weight", ".scales", ".biases"), parts)}
    return Packing(tensors, decode, {"quantization": settings})


def comfy_marker(form):
    return torch.tensor(list(json.dumps({"format": form}).encode()), dtype=torch.uint8)


def comfy_fp8(weight, dtype=torch.float8_e4m3fn, old=False):
    from comfy_kitchen.backends.eager import quantization as kitchen

    scale, name = weight.abs().max() / 448, ".scale_weight" if old else ".weight_scale"
    tensors = {".weight": kitchen.quantize_per_tensor_fp8(weight, scale, dtype), name: scale}
    return Packing(
        tensors if old else tensors | {".comfy_quant": comfy_marker(str(dtype).removeprefix("torch."))},
        lambda t: kitchen.dequantize_per_tensor_fp8(t[".weight"], t[name], torch.float32),
    )


def comfy_nvfp4(weight):
    from comfy_kitchen.backends.eager import quantization as kitchen

    scale = weight.abs().max() / (6 * 448)
    codes, scales = kitchen.quantize_nvfp4(weight, scale)
    return Packing(
        {
            ".weight": codes,
            ".weight_scale": scales,
            ".weight_scale_2": scale,
            ".comfy_quant": comfy_marker("nvfp4"),
        },
        lambda t: kitchen.dequantize_nvfp4(
            t[".weight"], t[".weight_scale_2"], t[".weight_scale"], torch.float32
        ),
    )


integers = partial(compressed, form="pack-quantized", strategy="group", group_size=32)
floats = partial(compressed, form="float-quantized", num_bits=8, type="float")
microscaled = partial(
    compressed, type="float", strategy="group", group_size=32, scale_dtype=torch.uint8, zp_dtype=torch.uint8
)

# Each takes a matrix whose sides are multiples of 32 and 64.
QUANTIZERS: dict[str, Callable[..., Packing]] = {
    **{f"gptq-{bits}": partial(gptq, bits=bits) for bits in (2, 3, 4, 8)},
    **{f"gptq-v2-{bits}": partial(gptq, bits=bits, form="gptq_v2") for bits in (3, 4)},
    "gptq-reordered": partial(gptq, reordered=True),
    "awq": awq,
    **{f"ct-int{bits}": partial(integers, num_bits=bits) for bits in (4, 8)},
    **{f"ct-int{bits}-zeros": partial(integers, num_bits=bits, symmetric=False) for bits in (2, 3, 4, 5, 7)},
    "ct-int4-channel": partial(compressed, form="pack-quantized", num_bits=4, strategy="channel"),
    "ct-int8-bytes": partial(
        compressed, form="int-quantized", num_bits=8, strategy="channel", symmetric=False
    ),
    "ct-fp8-tensor": partial(floats, strategy="tensor"),
    "ct-fp8-channel": partial(floats, strategy="channel"),
    "ct-fp8-block": partial(floats, strategy="block", block_structure=[16, 32]),
    "ct-nvfp4": partial(
        compressed,
        form="nvfp4-pack-quantized",
        precision=2**-7,
        num_bits=4,
        type="float",
        strategy="tensor_group",
        group_size=16,
        scale_dtype=torch.float8_e4m3fn,
    ),
    "ct-mxfp4": partial(microscaled, form="mxfp4-pack-quantized", num_bits=4),
    "ct-mxfp8": partial(microscaled, form="mxfp8-quantized", num_bits=8),
    "fp8-blocks": fp8_blocks,
    "fp8-exponents": partial(fp8_blocks, exponents=True),
    "deepseek-fp4": deepseek_fp4,
    "modelopt-nvfp4": modelopt_nvfp4,
    "modelopt-mxfp4": modelopt_mxfp4,
    "modelopt-fp8": partial(modelopt_bytes, form="fp8", algorithm="FP8"),
    "modelopt-int8": partial(modelopt_bytes, form="int8_wo", algorithm="W8A16"),
    "modelopt-awq": modelopt_awq,
    "gpt-oss": gpt_oss,
    "bnb-nf4": bnb_4bit,
    "bnb-nf4-nested": partial(bnb_4bit, nested=True),
    "bnb-fp4-as-bf16": partial(bnb_4bit, kind="fp4", block=128, storage=torch.bfloat16),
    "bnb-int8": bnb_8bit,
    **{f"mlx-{bits}": partial(mlx, bits=bits) for bits in (2, 3, 4, 5, 6, 8)},
    "mlx-experts": partial(mlx, group=64, experts=2),
    "mlx-mxfp4": partial(mlx, mode="mxfp4"),
    "mlx-mxfp8": partial(mlx, bits=8, mode="mxfp8"),
    "mlx-nvfp4": partial(mlx, group=16, mode="nvfp4"),
    "comfy-fp8": comfy_fp8,
    "comfy-e5m2-old": partial(comfy_fp8, dtype=torch.float8_e5m2, old=True),
    "comfy-nvfp4": comfy_nvfp4,
}


def quantize(name: str, outputs: int, inputs: int, **settings: object) -> Packing:
    torch.manual_seed(outputs + inputs)
    return QUANTIZERS[name](0.02 * torch.randn(outputs, inputs), **settings)
