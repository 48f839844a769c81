from collections.abc import Callable
from typing import NamedTuple, NewType

from typing_extensions import TypeAlias

Handle = NewType("Handle", object)
Settings: TypeAlias = tuple[list[tuple[str, bytes]], Callable[[str, int, int], object] | None]

version: str

class Tensor(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]
    bytes: int | None
    offset: int | None
    file: str

def open(source: bytes, settings: Settings, /) -> Handle: ...
def damage(model: Handle, /) -> list[str]: ...
def tensors(model: Handle, /) -> list[Tensor]: ...
def find(model: Handle, name: str, /) -> tuple[int, str, tuple[int, ...]]: ...
def read(
    model: Handle, index: int, count: int, as_stored: bool, address: int, settings: Settings, /
) -> None: ...
def run(
    command: str, operands: tuple[bytes | Handle, ...], settings: Settings, /
) -> tuple[str, str, int, list[str]]: ...
