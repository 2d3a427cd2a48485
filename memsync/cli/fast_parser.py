"""Parses a well-formed command line without click, whose import alone is three Python starts.

Anything else (help, completion, a mistake) gives None, and `click_parser` takes over.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from memsync.cli.spec import Call, Command, Param, commands_under


def parse(words: Sequence[str]) -> Call | None:
    if "_MEMSYNC_COMPLETE" in os.environ:
        return None
    rest, folders = list(words), []
    while len(rest) > 2 and rest[0] == "-C":
        folders.append(rest[1])
        del rest[:2]
    known = commands_under(rest[0]) if rest else {}
    command = known.get(tuple(rest[:2])) or known.get(tuple(rest[:1]))
    values = _values(command, rest[len(command.path) :]) if command else None
    if command is None or values is None:
        return None
    return Call(command, values, folders, values.pop("json"))


def _values(command: Command, words: list[str]) -> dict[str, Any] | None:
    params = [*command.params, Param("json", "--json")]
    options = {param.flag: param for param in params if param.flag}
    arguments = [param for param in params if not param.flag]
    given: list[tuple[Param, str]] = []
    positional: list[str] = []
    rest = iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if word == "--":
            positional += rest
        elif param := options.get(flag):
            taken = next(rest, None) if param.value and not equals else value
            if taken is None or (equals and not param.value):
                return None
            given.append((param, taken))
        elif _is_text(word, command):
            positional.append(word)
        else:
            return None
    for param in arguments:
        count = len(positional) if param.many else 1
        given += ((param, word) for word in positional[:count])
        del positional[:count]
    values = {param.name: param.value_if_absent for param in params}
    for param, word in given:
        read: Any = word.lower() if param.choices else word
        if param.choices and read not in param.choices:
            return None
        if param.number:
            if not (word.isascii() and word.isdigit() and len(word) < 10 and int(word)):
                return None
            read = int(word)
        if param.many:
            values[param.name] = (*values[param.name], read)
        else:
            values[param.name] = read if param.value else True
    missing = {param for param in params if param.required} - {param for param, _ in given}
    return None if positional or missing else values


def _is_text(word: str, command: Command) -> bool:
    """A list item such as "- use pnpm" is text, and so is `-Wall` in a query."""
    if not word.startswith("-") or word == "-" or is_phrase(word):
        return True
    return command.path == ("search",) and word != "-h" and not word.startswith("--")


def is_phrase(word: str) -> bool:
    """Whether it is several words, and so is text even if it starts with a dash."""
    return len(word.partition("=")[0].split()) > 1
