"""The commands' JSON objects as objects with typed attributes."""

from __future__ import annotations

import gc

TYPE_CHECKING = False  # importing typing takes longer than the rest of the package
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar

SHOWN_FIELDS = 8


def in_bulk(make: Callable[..., Any], *arguments: object) -> Any:
    """Rows hold no cycles, and looking for some as they are made takes longer than making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return make(*arguments)
    finally:
        if was_enabled:
            gc.enable()


class Record:
    """Each field of the JSON is an attribute. An annotated one has that type, and is None if absent."""

    _kinds: ClassVar[dict[str, type[Record]]] = {}
    _hints: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        own = {name: hint for name, hint in cls.__annotations__.items() if not name.startswith("_")}
        cls._hints = own | cls._hints
        Record._kinds.setdefault(cls.__name__, cls)

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """The fields as `--json` prints them, ready for `json.dumps`. They are not a copy."""
        return self._fields

    if not TYPE_CHECKING:  # so that a type checker still notices a misspelt field

        def __getattr__(self, name):
            if name.startswith("_") or (name not in self._hints and name not in self._fields):
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            value = self.__dict__[name] = _convert(self._hints.get(name, ""), self._fields.get(name))
            return value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._hints, *self._fields})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._fields == other._fields

    def __repr__(self) -> str:
        names = [name for name in self._hints | self._fields if name != "schema"]
        stated = [name for name in names if getattr(self, name) not in (None, [])]
        shown = [f"{name}={_abridged(getattr(self, name))}" for name in stated[:SHOWN_FIELDS]]
        return f"{type(self).__name__}({', '.join(shown + ['...'] * (len(stated) > SHOWN_FIELDS))})"


def _convert(hint: str, value: Any) -> Any:
    hint = hint.removesuffix(" | None")
    if value is None:
        return None
    if hint.startswith("list["):
        item_hint = hint[len("list[") : -1]
        return in_bulk(list, (_convert(item_hint, item) for item in value))
    if hint == "float":
        return float(value)  # strict JSON has "NaN" and "Infinity" as strings
    return Record._kinds[hint](value) if hint in Record._kinds else value


def _abridged(value: object) -> str:
    if isinstance(value, (list, dict)) and len(value) > 1 and len(repr(list(value)[:16])) > 80:
        return f"<{len(value):,} items>"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
