"""Normalises a dependency's name, and finds the line on which it is declared."""

import re
from typing import NamedTuple

_WORD = re.compile(r"[@\w][-.\w/]*")
_SECTION = re.compile(r'\s*+(?:\[|"[^"]*+"\s*+:\s*+[{\[])')
_OF_DEPENDENCIES = re.compile(r"(?i)dependenc|\"require|packages\]")


class Dependency(NamedTuple):
    name: str  # as `canonical` gives it
    runtime: bool  # not for development, and not optional
    line: int = 0
    local: bool = False  # a folder nearby, such as a sibling in a workspace


def canonical(ecosystem: str, name: str) -> str:
    """Returns the normal spelling of a name, without the major version that Go puts in it."""
    name = name.lower()
    if ecosystem in ("pypi", "cargo"):
        return re.sub(r"[-_.]+", "-", name)
    return re.sub(r"[/.]v\d+(?=/|$)", "", name) if ecosystem == "go" else name


def lines_of(ecosystem: str, text: str) -> dict[str, int]:
    """Maps each word to its first line, preferring dependency sections. Parsers keep no lines."""
    inside: dict[str, int] = {}
    outside: dict[str, int] = {}
    found = outside
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0]
        if _OF_DEPENDENCIES.search(line):
            found = inside
        elif _SECTION.match(line):
            found = outside
        for word in _WORD.findall(line):
            for name in (word, *word.split(".")[:3]):
                found.setdefault(canonical(ecosystem, name), number)
    return outside | inside
