"""What an expression may stand for, and a cache that works it out safely despite cycles."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

_MAX_DEPTH = 40


class Meaning(NamedTuple):
    # "symbol"; "instance" of one, or its "parent" part; a "variable" `name` in `scope`; a "module"
    # that is a file or a scope in it; a "package" of Go; Python's module `name`, "dotted" as `path`
    # imports it; "outside" the repository, perhaps with `items` that are in it; or "unknown".
    kind: str
    path: str = ""
    scope: int = -1  # a symbol's index
    name: str = ""
    items: Meanings = ()


Meanings = tuple[Meaning, ...]

OUTSIDE: Meanings = (Meaning("outside"),)
UNKNOWN: Meanings = (Meaning("unknown"),)


def union(options: Iterable[Iterable[Meaning]]) -> Meanings:
    return tuple(dict.fromkeys([meaning for option in options for meaning in option]))


def symbols(path: str, indexes: Iterable[int]) -> Meanings:
    return tuple([Meaning("symbol", path, index) for index in indexes])


class TooDeep(Exception):
    """Raised for a chain of definitions that is longer than any that people write."""


class Memo:
    """Caches answers.

    A question that comes up again while it is being answered gets no meanings.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, Meanings] = {}
        self._open: set[Hashable] = set()
        self._cut: set[Hashable] = set()  # the open questions that were asked again
        self._partial: dict[Hashable, Meanings] = {}  # answers that hold only while those are open

    def ask(self, answer: Callable[..., Meanings], *question: Hashable) -> Meanings:
        key = answer.__name__, question
        if (known := self._known.get(key, self._partial.get(key))) is not None:
            return known
        if key in self._open:
            self._cut.add(key)
            return ()
        if len(self._open) > _MAX_DEPTH:
            raise TooDeep
        self._open.add(key)
        try:
            found = answer(*question)
        finally:
            self._open.remove(key)
            self._cut.discard(key)
            if not self._cut:
                self._partial.clear()
        (self._partial if self._cut else self._known)[key] = found
        return found
