"""Reads other tools' config files, in which any value may be of the wrong type."""

import json
import re
from typing import Any

# An unclosed string or comment runs to the end, so that nothing is scanned twice.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\n\r]*|/\*.*?(?:\*/|\Z)"
_LAST_COMMA = _STRING + r"|,(?=\s*+[\]}])"


def read_jsonc(text: str) -> Any:
    """Parses JSON that may have comments and trailing commas."""
    try:
        return json.loads(text)
    except ValueError:
        for noise in (_COMMENT, _LAST_COMMA):
            text = re.sub(noise, lambda found: found[1] or " ", text, flags=re.DOTALL)
        return json.loads(text)


def table(value: object, *keys: str) -> dict[str, Any]:
    """Returns the table under these keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    """Reads a setting that is one string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
