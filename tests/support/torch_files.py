"""Writes what torch.save writes, with pickle and zipfile alone. tests/conformance has the real thing."""

import io
import pickle
import struct
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

STORAGE_CLASSES = {
    "float32": "Float", "float64": "Double", "float16": "Half", "bfloat16": "BFloat16", "int64": "Long",
    "int32": "Int", "int16": "Short", "int8": "Char", "uint8": "Byte", "bool": "Bool",
    "complex64": "ComplexFloat", "complex128": "ComplexDouble",
}  # fmt: skip
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


@dataclass
class Global:
    """A name to import, which need not exist here."""

    module: str
    name: str

    def __call__(self, *arguments, state=None):
        return Call(self, arguments, state)


@dataclass
class Call:
    function: Global
    arguments: tuple
    state: object = None


@dataclass
class Storage:
    values: np.ndarray


def rebuild(what):
    return Global("torch._utils", f"_rebuild_{what}")


def view(storage, offset, shape, strides):
    arguments = (Storage(storage), offset, tuple(shape), tuple(strides), False, OrderedDict())
    if storage.dtype.name in STORAGE_CLASSES:
        return rebuild("tensor_v2")(*arguments)
    return rebuild("tensor_v3")(*arguments, Global("torch", storage.dtype.name))


class TorchPickler(pickle._Pickler):
    """An array becomes a tensor, and the array that owns its memory becomes a storage."""

    def __init__(self, file, protocol, legacy):
        super().__init__(file, protocol)
        self.storages, self.legacy = {}, legacy

    def persistent_id(self, thing):
        if not isinstance(thing, Storage):
            return None
        values = thing.values
        key, _ = self.storages.setdefault(id(values), (str(len(self.storages)), values))
        typed = STORAGE_CLASSES.get(values.dtype.name)
        kind = Global("torch", f"{typed}Storage") if typed else Global("torch.storage", "UntypedStorage")
        return ("storage", kind, key, "cpu", values.size if typed else values.nbytes) + (None,) * self.legacy

    def reducer_override(self, thing):
        if isinstance(thing, np.ndarray):
            owner = thing.base if isinstance(thing.base, np.ndarray) else thing
            offset = (thing.ctypes.data - owner.ctypes.data) // thing.itemsize
            thing = view(owner, offset, thing.shape, [stride // thing.itemsize for stride in thing.strides])
        return (thing.function, thing.arguments, thing.state) if isinstance(thing, Call) else NotImplemented

    def save(self, thing, save_persistent_id=True):
        if not isinstance(thing, Global):
            super().save(thing, save_persistent_id)
        elif self.proto >= 4:
            self.save(thing.module)
            self.save(thing.name)
            self.write(pickle.STACK_GLOBAL)
        else:
            self.write(pickle.GLOBAL + f"{thing.module}\n{thing.name}\n".encode())


def pickled(thing, protocol=2, legacy=False):
    """The pickle, and its storages by key."""
    file = io.BytesIO()
    pickler = TorchPickler(file, protocol, legacy)
    pickler.dump(thing)
    return file.getvalue(), dict(pickler.storages.values())


def archive_entries(thing, protocol=2):
    data, storages = pickled(thing, protocol)
    stored = {f"data/{key}": values.tobytes("A") for key, values in storages.items()}
    return {"data.pkl": data, "byteorder": b"little", **stored, "version": b"3\n"}


class Unseekable(io.BytesIO):
    """Makes zipfile follow each entry with a descriptor, as torch does."""

    def seek(self, *_):
        raise OSError


def write_archive(path, entries, compressed=(), comment=b""):
    file = Unseekable()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        for name, content in entries.items() if isinstance(entries, dict) else entries:
            entry = zipfile.ZipInfo(f"archive/{name}")
            padding = -(file.tell() + 30 + len(entry.filename) + 4) % 64
            entry.extra = b"FB" + struct.pack("<H", padding) + b"Z" * padding
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED if name in compressed else None)
            entry.extra = b""  # the directory has no padding
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(file.getvalue())
    return Path(path)


def write_torch(path, thing, protocol=2):
    return write_archive(path, archive_entries(thing, protocol))


def write_legacy_torch(path, thing, protocol=2):
    data, storages = pickled(thing, protocol, legacy=True)
    keys = sorted(storages, reverse=True)
    parts = [pickle.dumps(each, protocol) for each in (LEGACY_MAGIC, 1001, {"little_endian": True})]
    parts += [data, pickle.dumps(keys, protocol)]
    parts += [struct.pack("<Q", storages[key].size) + storages[key].tobytes("A") for key in keys]
    Path(path).write_bytes(b"".join(parts))
    return Path(path)
