"""Writes checkpoints byte by byte, so that a test can make any file, sound or not."""

import json
import math
import struct
from pathlib import Path

import numpy as np

# fmt: off
DTYPE_BITS = {
    "F4": 4, "F6_E2M3": 6, "F6_E3M2": 6, "BOOL": 8, "U8": 8, "I8": 8, "F8_E4M3": 8, "F8_E5M2": 8,
    "F8_E8M0": 8, "F8_E4M3FNUZ": 8, "F8_E5M2FNUZ": 8, "I16": 16, "U16": 16, "F16": 16, "BF16": 16,
    "I32": 32, "U32": 32, "F32": 32, "I64": 64, "U64": 64, "F64": 64, "C64": 64,
}
NUMPY_DTYPES = {
    "bool": "BOOL", "uint8": "U8", "int8": "I8", "float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2",
    "float8_e8m0fnu": "F8_E8M0", "float8_e4m3fnuz": "F8_E4M3FNUZ", "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "int16": "I16", "uint16": "U16", "float16": "F16", "bfloat16": "BF16", "int32": "I32", "uint32": "U32",
    "float32": "F32", "int64": "I64", "uint64": "U64", "float64": "F64", "complex64": "C64",
}
GGUF_VALUE_TYPES = {
    "u8": (0, "B"), "i8": (1, "b"), "u16": (2, "H"), "i16": (3, "h"), "u32": (4, "I"), "i32": (5, "i"),
    "f32": (6, "f"), "bool": (7, "?"), "string": (8, ""), "array": (9, ""), "u64": (10, "Q"),
    "i64": (11, "q"), "f64": (12, "d"),
}
# fmt: on


def write(path, content):
    """Bytes, text, or anything else as JSON. Makes the folder."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, (bytes, str)):
        content = json.dumps(content, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def framed(header, data=b""):
    """A safetensors file from its header, as an object or as text, and its data."""
    header = header if isinstance(header, (bytes, str)) else json.dumps(header, separators=(",", ":"))
    header = header if isinstance(header, bytes) else header.encode()
    header += b" " * (-len(header) % 8)
    return struct.pack("<Q", len(header)) + header + data


def write_sparse(path, head, pieces, end):
    """`head`, then `end` bytes that are holes but for the (offset, bytes) pieces."""
    with open(write(path, head), "r+b") as file:
        for offset, piece in pieces:
            file.seek(len(head) + offset)
            file.write(piece)
        file.truncate(len(head) + end)
    return Path(path)


def write_safetensors(path, tensors, metadata=None):
    """Each tensor is an array, (dtype, shape, bytes), or (dtype, shape) for zeros that take no disk space."""
    header, pieces, end = ({"__metadata__": metadata} if metadata else {}), [], 0
    for name, tensor in tensors.items():
        if isinstance(tensor, (np.ndarray, np.generic)):
            tensor = NUMPY_DTYPES[tensor.dtype.name], tensor.shape, tensor.tobytes()
        dtype, shape, *data = tensor
        size = math.prod(shape) * DTYPE_BITS[dtype] // 8
        header[name] = {"dtype": dtype, "shape": list(shape), "data_offsets": [end, end + size]}
        pieces += [(end, piece) for piece in data]
        end += size
    head = framed(header)
    return write_sparse(path, head, pieces, end)


def write_folder(folder, config, tensors, shards=1, **documents):
    """A folder as save_pretrained writes it. `generation_config={...}` adds generation_config.json."""
    folder = Path(folder)
    for stem, content in {"config": config, **documents}.items():
        if content is not None:
            write(folder / f"{stem}.json", content)
    if shards == 1:
        write_safetensors(folder / "model.safetensors", tensors, {"format": "pt"})
        return folder
    names, weight_map = list(tensors), {}
    for shard in range(shards):
        file = f"model-{shard + 1:05}-of-{shards:05}.safetensors"
        held = sorted(names[shard * len(names) // shards : (shard + 1) * len(names) // shards])
        write_safetensors(folder / file, {name: tensors[name] for name in held}, {"format": "pt"})
        weight_map |= dict.fromkeys(held, file)
    index = {"metadata": {"total_size": 0}, "weight_map": dict(sorted(weight_map.items()))}
    write(folder / "model.safetensors.index.json", index)
    return folder


def gguf_type_of(value):
    """The type that llama.cpp's converter would choose. To choose another, give (type, value)."""
    if isinstance(value, list):
        return gguf_type_of(value[0] if value else 0) + "[]"
    return {bool: "bool", int: "u32", float: "f32", str: "string", bytes: "string"}[type(value)]


class GgufEncoder:
    def __init__(self, version, order):
        self.order, self.count = order, "I" if version == 1 else "Q"

    def pack(self, layout, *numbers):
        return struct.pack(self.order + layout, *numbers)

    def string(self, value):
        encoded = value if isinstance(value, bytes) else value.encode()
        return self.pack(self.count, len(encoded)) + encoded

    def tag(self, kind):
        return self.pack("I", GGUF_VALUE_TYPES["array" if kind.endswith("[]") else kind][0])

    def value(self, kind, value):
        if kind.endswith("[]"):
            items = b"".join(self.value(kind[:-2], item) for item in value)
            return self.tag(kind[:-2]) + self.pack(self.count, len(value)) + items
        return self.string(value) if kind == "string" else self.pack(GGUF_VALUE_TYPES[kind][1], value)

    def key(self, name, value):
        kind, value = value if isinstance(value, tuple) else (gguf_type_of(value), value)
        return self.string(name) + self.tag(kind) + self.value(kind, value)


def write_gguf(path, keys, tensors=(), *, version=3, order="<", alignment=32, offsets=None):
    """Keys and tensors are dicts, or lists of pairs so that a name can repeat. Each tensor is a float32 or
    float16 array, or (type id, shape outermost first, bytes or a number of zero bytes). `offsets` overrides
    what the table says of a tensor."""
    encode = GgufEncoder(version, order)
    keys, tensors = (list(each.items()) if isinstance(each, dict) else each for each in (keys, tensors))
    parts = [b"GGUF", encode.pack(f"I2{encode.count}", version, len(tensors), len(keys))]
    parts += [encode.key(name, value) for name, value in keys]
    pieces, end = [], 0
    for name, tensor in tensors:
        if isinstance(tensor, np.ndarray):
            stored = tensor.astype(tensor.dtype.newbyteorder(order)).tobytes()
            tensor = {"float32": 0, "float16": 1}[tensor.dtype.name], tensor.shape, stored
        type_id, shape, data = tensor
        place = (offsets or {}).get(name, end)
        parts += [encode.string(name), encode.pack(f"I{len(shape)}{encode.count}", len(shape), *shape[::-1])]
        parts += [encode.pack("IQ", type_id, place)]
        pieces += [] if isinstance(data, int) else [(end, data)]
        end += data if isinstance(data, int) else len(data)
        end += -end % alignment
    head = b"".join(parts)
    head += bytes(-len(head) % alignment)
    return write_sparse(path, head, pieces, end)
