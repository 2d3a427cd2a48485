"""Finds `[[target#heading|label]]` in an entry's text, outside code, in linear time."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memsync.brain import fences

# Left for `re` to compile and cache: most runs meet no link.
_LINK = r"(?<!\\)\[\[([^\[\]\n]++)\]\]"


class Link(NamedTuple):
    target: str
    start: int  # of the target
    end: int
    closes: int  # where `]]` is


def find(text: str) -> Iterator[Link]:
    for start, end in _prose(text) if "[[" in text else ():
        for match in re.compile(_LINK).finditer(text, start, end):
            # In a table, the bar is escaped.
            named = match[1].replace("\\|", "|").partition("|")[0].partition("#")[0]
            if target := named.strip():
                at = match.start(1) + len(named) - len(named.lstrip())
                yield Link(target, at, at + len(target), match.end(1))


def targets(text: str) -> list[str]:
    return list(dict.fromkeys(link.target for link in find(text)))


def retargeted(text: str, target_of: Callable[[Link], str]) -> str:
    """Returns the text with other targets, and every other character as it was."""
    parts: list[str] = []
    done = 0
    for link in find(text):
        parts += text[done : link.start], target_of(link)
        done = link.end
    return "".join([*parts, text[done:]])


def folded(name: str) -> str:
    """Returns a name in the form in which links are compared: case and spacing do not matter."""
    return " ".join(name.casefold().split())


def _prose(text: str) -> Iterator[tuple[int, int]]:
    """Yields the stretches outside code of any sort. A list item starts a new paragraph."""
    fence, in_list, at = "", False, 0
    start: int | None = None
    for line in text.split("\n"):
        content = fences.without_margin(line)
        is_item = bool(line[: len(line) - len(content)].strip(" \t>"))
        is_prose = False
        if fence:
            fence = fences.after(fence, line)
        elif content and (in_list or start is not None or not line.startswith(("    ", "\t"))):
            in_list = is_item or (in_list and (start is not None or line[0] in " \t"))
            is_prose = not (fence := fences.opening(content))
        if start is not None and (is_item or not is_prose):
            yield from fences.outside_spans(text, start, at)
            start = None
        if is_prose and start is None:
            start = at
        at += len(line) + 1
    if start is not None:
        yield from fences.outside_spans(text, start, len(text))
