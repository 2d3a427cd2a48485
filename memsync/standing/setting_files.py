"""Reads a JSON, YAML or TOML file as a flat map, so that its layout and key order do not count."""

from __future__ import annotations

import json
import tomllib
from functools import lru_cache
from typing import Any

_MAX_CHARS, _MAX_VALUES = 256 << 10, 50_000  # YAML's aliases can multiply the values


@lru_cache(8)
def values_of(path: str, text: str) -> dict[str, str] | None:
    """Returns each value by its dotted key, or None for another kind of file or a malformed one."""
    suffix = path.rpartition(".")[2].lower()
    if len(text) > _MAX_CHARS or suffix not in ("json", "toml", "yaml", "yml"):
        return None
    try:
        top = {"json": json.loads, "toml": tomllib.loads}.get(suffix, _load_yaml)(text)
    except (ValueError, RecursionError):
        return None
    values: dict[str, str] = {}
    stack = [("", top)]
    for _ in range(_MAX_VALUES):
        if not stack:
            return values
        key, value = stack.pop()
        if isinstance(value, dict | list) and value:
            items = value.items() if isinstance(value, dict) else enumerate(value)
            stack += ((f"{key}.{name}" if key else str(name), each) for name, each in items)
        else:
            values[key] = str(value)
    return None


def full_key(values: dict[str, str], key: str) -> str | None:
    """Returns the key itself if it is there, or else the only one of the shortest that end so."""
    ends = (f".{each}.".find(f".{key}.") for each in values)
    found = {each[: at + len(key)] for each, at in zip(values, ends, strict=True) if at >= 0}
    least = min((each.count(".") for each in found), default=0)
    shortest = [each for each in found if each.count(".") == least]
    return shortest[0] if len(shortest) == 1 else None


def _load_yaml(text: str) -> Any:
    import yaml  # noqa: PLC0415 - a heavy package

    try:
        documents = list(yaml.load_all(text, yaml.BaseLoader))  # which makes only text of values
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return documents[0] if len(documents) == 1 else documents
