"""The base of the values that the Python API returns."""

from __future__ import annotations

from typing import Any, ClassVar, Self, dataclass_transform

_set = object.__setattr__
_PLAIN = frozenset((str, bool, int, float, type(None)))


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Value:
    """An immutable object with named fields.

    Importing `dataclasses` would cost a command 10 ms of start-up, and a named tuple could never
    gain a field without breaking whoever unpacks it.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _allowed: ClassVar[frozenset[str]] = frozenset()
    _required: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls._fields = (*cls._fields, *cls.__annotations__)
        cls._allowed = frozenset(cls._fields)
        cls._required = frozenset(name for name in cls._fields if not hasattr(cls, name))

    def __init__(self, **fields: Any) -> None:
        if not self._allowed.issuperset(fields):
            unknown = min(fields.keys() - self._allowed)
            raise TypeError(f"{type(self).__name__} has no field {unknown!r}")
        if not self._required.issubset(fields):
            missing = min(self._required.difference(fields))
            raise TypeError(f"{type(self).__name__} needs the field {missing!r}")
        _set(self, "__dict__", fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _items(self) == _items(other)

    def __hash__(self) -> int:
        return hash(_items(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in _items(self))})"

    def to_json(self) -> dict[str, Any]:
        """Returns the value as the command line prints it with `--json`."""
        return {
            name: value if type(value := getattr(self, name)) in _PLAIN else jsonable(value)
            for name in self._fields
        }

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)


def _items(value: Value) -> tuple[tuple[str, Any], ...]:
    return tuple((name, getattr(value, name)) for name in value._fields)


def jsonable(value: Any) -> Any:
    if isinstance(value, Value):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, dict):
        return {name: jsonable(item) for name, item in value.items()}
    return value
