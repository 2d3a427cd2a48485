"""Finds `[[target#heading|label]]` in an entry's text, outside code, in linear time."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

# Left for `re` to compile and cache: most runs meet no link.
_LINK = r"(?<!\\)\[\[([^\[\]\n]++)\]\]"
_MARGIN = r"(?:[ \t>]|(?:[-*+]|[0-9]{1,9}[.)])[ \t])*+"
_FENCE = r"`{3,}+(?!.*`)|~{3,}+"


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
    """The text with other targets, and every other character as it was."""
    parts: list[str] = []
    done = 0
    for link in find(text):
        parts += text[done : link.start], target_of(link)
        done = link.end
    return "".join([*parts, text[done:]])


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _prose(text: str) -> Iterator[tuple[int, int]]:
    """The stretches outside code spans. A run of backticks with no twin is only text."""
    for start, end in _paragraphs(text):
        runs = [run.span() for run in re.compile("`+").finditer(text, start, end)]
        by_length: defaultdict[int, deque[int]] = defaultdict(deque)
        for opens, after in runs:
            by_length[after - opens].append(after)
        for opens, after in runs:
            later = by_length[after - opens]
            later.popleft()
            if later and opens >= start and text[opens - 1 : opens] != "\\":
                yield start, opens
                start = later[0]
        yield start, end


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """Runs of lines outside fenced and indented code. A list item starts a new one."""
    margin, fence_mark = re.compile(_MARGIN), re.compile(_FENCE)
    fence, in_list, at = "", False, 0
    start: int | None = None
    for line in text.split("\n"):
        content = margin.sub("", line, 1)
        is_item = bool(line[: len(line) - len(content)].strip(" \t>"))
        is_prose = False
        if fence:
            if content.startswith(fence) and not is_item and not content.rstrip().strip(fence[0]):
                fence = ""
        elif content and (in_list or start is not None or not line.startswith(("    ", "\t"))):
            in_list = is_item or (in_list and (start is not None or line[0] in " \t"))
            opening = fence_mark.match(content)
            fence, is_prose = opening[0] if opening else "", not opening
        if start is not None and (is_item or not is_prose):
            yield start, at
            start = None
        if is_prose and start is None:
            start = at
        at += len(line) + 1
    if start is not None:
        yield start, len(text)
