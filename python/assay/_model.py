from __future__ import annotations

import os

from . import _native
from ._errors import DamageWarning, UsageError
from ._record import in_bulk
from ._results import Check, Diff, Fit, Hash, Info, Result, Stats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, TypeVar, Union

    from numpy.typing import NDArray

    Source = Union[str, bytes, os.PathLike[str], os.PathLike[bytes]]
    Kind = TypeVar("Kind", bound=Result)

# The types that float32 can't stand for, as numpy spells them.
_READ_AS_STORED = {
    "BOOL": "?", "F64": "f8", "C64": "c8", "I8": "i1", "I16": "i2", "I32": "i4", "I64": "i8",
    "U8": "u1", "U16": "u2", "U32": "u4", "U64": "u8",
}  # fmt: skip


def _spell(value: object) -> list[bytes]:
    """An option's value as the words that the command line would be given."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsencode(value)]
    if hasattr(value, "items"):
        import json

        return [f"{key}={json.dumps(item)}".encode() for key, item in value.items()]
    if hasattr(value, "__iter__"):
        return [word for item in value for word in _spell(item)]
    return [] if value is None else [str(value).lower().encode()]


def _settings(options: Mapping[str, Any]) -> _native.Settings:
    named = {name.replace("_", "-"): value for name, value in options.items() if name != "progress"}
    return [(name, word) for name, value in named.items() for word in _spell(value)], options.get("progress")


def _run(kind: type[Kind], command: str, operands: Iterable[Model | Source], options: dict[str, Any]) -> Kind:
    import json

    given = tuple(each._open_handle() if isinstance(each, Model) else os.fsencode(each) for each in operands)
    fields, text, verdict, messages = _native.run(command, given, _settings(options))
    return kind(in_bulk(json.loads, fields), text, verdict, messages)


class Model:
    """A checkpoint whose headers have been read. Make one with `assay.open`.

    Threads may share it. It pickles as its source and options, and is opened again when unpickled.
    Each method takes its command's options as keywords, with `_` for `-`, and also `progress`.
    """

    def __init__(self, source: Source, **options: Any) -> None:
        self.source = os.fsdecode(source)
        self._options = options
        self._handle: _native.Handle | None = _native.open(os.fsencode(source), _settings(options))
        self._info: Info | None = None
        self._tensors: list[_native.Tensor] | None = None
        self._metadata: dict[str, Any] | None = None

    def _open_handle(self) -> _native.Handle:
        handle = self._handle
        if handle is None:
            raise UsageError(f"{self.source}: the model is closed")
        return handle

    def _run(self, kind: type[Kind], command: str, *others: Model | Source, **options: Any) -> Kind:
        return _run(kind, command, (self, *others), self._options | options)

    def _warn_of_damage(self) -> None:
        for line in _native.damage(self._open_handle()):
            import warnings

            warnings.warn(line, DamageWarning, stacklevel=3)

    @property
    def info(self) -> Info:
        """What it is: format, architecture, parameters, dimensions, types."""
        if self._info is None:
            self._info = self._run(Info, "info")
        return self._info

    @property
    def tensors(self) -> list[_native.Tensor]:
        """The tensors as they are stored, in on-disk order."""
        if self._tensors is None:
            self._warn_of_damage()
            self._tensors = in_bulk(_native.tensors, self._open_handle())
        return self._tensors

    @property
    def metadata(self) -> dict[str, Any]:
        """Every key, with arrays whole. A folder's keys are dotted, such as `text_config.hidden_size`."""
        if self._metadata is None:
            self._warn_of_damage()
            self._metadata = self._run(Result, "meta").to_dict()["metadata"]
        return self._metadata

    def check(
        self,
        *,
        set: Mapping[str, object] | None = None,
        against: Source | None = None,
        deep: bool = False,
        strict: bool = False,
        ignore: Iterable[str] = (),
        **options: Any,
    ) -> Check:
        """Whether it will load and compute the right thing.

        `set` tries settings without touching a file, `against` compares with a model known to be good, `deep`
        also reads the values, `strict` also fails on warnings, and `ignore` leaves out rules by id.
        """
        named = {"set": set, "against": against, "deep": deep, "strict": strict, "ignore": ignore}
        return self._run(Check, "check", **named, **options)

    def stats(self, match: str | None = None, **options: Any) -> Stats:
        """Norms and health of the decoded weights, or of those whose whole name fits the glob `match`."""
        return self._run(Stats, "stats", match=match, **options)

    def diff(
        self, other: Model | Source, *, match: str | None = None, headers: bool = False, **options: Any
    ) -> Diff:
        """What differs from `other`: settings, tensors and, unless `headers`, values."""
        return self._run(Diff, "diff", other, match=match, headers=headers, **options)

    def hash(self, algorithm: str | None = None, **options: Any) -> Hash:
        """A digest of each tensor, and one of the model that ignores sharding, order and metadata."""
        return self._run(Hash, "hash", algorithm=algorithm, **options)

    def fit(
        self,
        context: int | str | None = None,
        *,
        cache_type: str | None = None,
        memory: int | str | None = None,
        **options: Any,
    ) -> Fit:
        """The memory for weights and for the cache of `context` tokens. `memory` is a budget: "24GiB"."""
        return self._run(Fit, "fit", context=context, cache_type=cache_type, memory=memory, **options)

    def read(self, name: str, **options: Any) -> NDArray[Any]:
        """One weight as a new array: float32, except that integers, bool, F64 and C64 keep their type.

        A packed weight (GPTQ, AWQ, NVFP4, ...) is decoded whole, under the name `MODULE.weight`.
        """
        try:
            import numpy
        except ImportError as error:
            raise ImportError("Model.read needs numpy: pip install numpy") from error

        handle = self._open_handle()
        index, type_name, shape = _native.find(handle, name)
        array = numpy.empty(shape, _READ_AS_STORED.get(type_name, "f4"))
        address, settings = array.__array_interface__["data"][0], _settings(self._options | options)
        _native.read(handle, index, array.size, type_name in _READ_AS_STORED, address, settings)
        return array

    def close(self) -> None:
        """Releases its files now, or once other threads' calls have ended. Results stay valid."""
        self._handle = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (self.source, self._options)

    def __repr__(self) -> str:
        return f"<assay.Model {self.source!r}{', closed' if self._handle is None else ''}>"


def _reopen(source: str, options: dict[str, Any]) -> Model:
    return Model(source, **options)


def open(source: Source, **options: Any) -> Model:
    """Reads the headers of a file, a folder, a URL or a Hub repository.

    The options, such as `variant`, `single` and `threads`, also apply to the model's methods. `progress` is
    called with (activity, done, total) during long work. A damaged model opens if any of it can be read.
    """
    return Model(source, **options)


def check(source: Source, **options: Any) -> Check:
    """As `Model.check`, except that a file too damaged to open is a finding instead of an exception."""
    return _run(Check, "check", [source], options)


def tensor_map(source: Source, **options: Any) -> list[tuple[str, int | None]]:
    """The name and the stored bytes of each tensor, in on-disk order."""
    return [(tensor.name, tensor.bytes) for tensor in Model(source, **options).tensors]


def run(command: str, *operands: Model | Source, **options: Any) -> Result:
    """Any command that prints a result: `assay.run("tensors", model, group="layer").groups`."""
    return _run(Result, command, operands, options)
