"""The base of the values that the Python API returns."""

from __future__ import annotations

from typing import Any, ClassVar, Self, dataclass_transform

_set = object.__setattr__
_PLAIN = frozenset((str, bool, int, float, type(None)))


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Value:
    """Frozen, with named fields. Importing `dataclasses` would cost a command 10 ms of start-up,
    and a named tuple could never gain a field without breaking whoever unpacks it."""

    _names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._names = (*cls._names, *cls.__annotations__)

    def __init__(self, **fields: Any) -> None:
        _set(self, "__dict__", fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._items() == other._items()

    def __hash__(self) -> int:
        return hash(self._items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._items())})"

    def to_json(self) -> dict[str, Any]:
        """As the command line prints it with `--json`."""
        return {
            name: value if type(value := getattr(self, name)) in _PLAIN else jsonable(value)
            for name in self._names
        }

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def _items(self) -> tuple[tuple[str, Any], ...]:
        return tuple((name, getattr(self, name)) for name in self._names)


def jsonable(value: Any) -> Any:
    if isinstance(value, Value):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, dict):
        return {name: jsonable(item) for name, item in value.items()}
    return value
