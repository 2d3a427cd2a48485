"""Edits JSON with comments and trailing commas in place. `remove` undoes `append` exactly."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

KeyPath = Sequence[str | int]  # the keys and indexes that lead from the root to a value

_MAX_DEPTH = 200
_COMMENT = r"//[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
_TRIVIA = re.compile(rf"(?:[ \t\r\n]++|{_COMMENT})*+")
_COMMENTS = re.compile(rf"(?:[ \t\r\n]*+(?P<last>{_COMMENT}))*")
_REST_OF_LINE = re.compile(rf"(?:[ \t]++|{_COMMENT})*+(?=[\r\n])")
_BLANK_TO_LINE_END = re.compile(r"[ \t]*+[\r\n]")
_INDENT = re.compile(r"[ \t]*+")
_LINE_END = re.compile(r"\r\n?|\n")


def _reject_constant(constant: str) -> None:
    raise ValueError(constant)


_scalar = json.JSONDecoder(parse_constant=_reject_constant).raw_decode


class Node(NamedTuple):
    """A parsed value, with its place in the text."""

    value: Any
    start: int
    end: int
    items: Sequence[Item]

    def item(self, step: str | int) -> Item:
        """Returns one item. Of a repeated key the last counts, as it does for editors."""
        return {each.key: each for each in self.items}[step]

    def at(self, keys: KeyPath) -> Node:
        return self.item(keys[0]).node.at(keys[1:]) if keys else self


class Item(NamedTuple):
    """A member of an object or an element of an array, with the place of its comma."""

    key: str | int
    start: int
    node: Node
    comma: int | None

    @property
    def end(self) -> int:
        return self.node.end if self.comma is None else self.comma + 1


def is_blank(text: str) -> bool:
    return _skip(_TRIVIA, text, 0) == len(text)


def line_end(text: str) -> str:
    """Returns the kind of line end that the text uses first."""
    return found[0] if (found := _LINE_END.search(text)) else "\n"


def parse(text: str) -> Node:
    """Parses the text, or raises ValueError with the line and the cause."""
    node = _value(text, _skip(_TRIVIA, text, 0), 0)
    if (end := _skip(_TRIVIA, text, node.end)) < len(text):
        raise _error(text, end, "text after the end")
    return node


def append(text: str, keys: KeyPath, key: str | None, value: Any) -> str:
    """Adds a last member to the object at `keys` or, with no key, an element to the array."""
    root = parse(text)
    node, newline = root.at(keys), line_end(text)
    label = "" if key is None else f"{json.dumps(key)}: "
    if node.items and not _LINE_END.search(text, node.start, node.items[-1].start):
        lead, shown = " ", json.dumps(value)
    else:
        step = (_indent(text, root.items[0].start) if root.items else "") or "  "
        inner = _indent(text, node.items[-1].start if node.items else node.start)
        lead = newline + inner + ("" if node.items else step)
        shown = json.dumps(value, indent=step).replace("\n", lead)
    added = lead + label + shown
    if not node.items:
        at = _skip(_COMMENTS, text, node.start + 1)
        if at == node.end - 1 == node.start + 1:
            added += newline + _indent(text, node.start)
        return text[:at] + added + text[at:]
    last = node.items[-1]
    # A comment at the end of the last item's line stays with that item.
    at = last.end if lead == " " else _skip(_REST_OF_LINE, text, last.end)
    if last.comma is None:
        return f"{text[: last.end]},{text[last.end : at]}{added}{text[at:]}"
    return f"{text[:at]}{added},{text[at:]}"


def remove(text: str, keys: KeyPath) -> str:
    """Takes out one member or element, and keeps the comments around it.

    What `append` put before the closing bracket of `{}` is left for `refill`.
    """
    parent = parse(text).at(keys[:-1])
    item = parent.item(keys[-1])
    before = next((each for each in reversed(parent.items) if each.start < item.start), None)
    comments = _COMMENTS.match(text, before.end if before else parent.start + 1)
    assert comments
    gap = text[comments.end() : item.start]
    between = text[item.node.end : item.end].removesuffix(",")
    rest = between + text[item.end :]
    if (comments["last"] or "").startswith("//") and not _BLANK_TO_LINE_END.match(rest):
        kept = gap  # or the comment would swallow what follows
    else:
        ends = list(_LINE_END.finditer(gap))
        kept = gap[: ends[-1].start()] if ends else ""
    head = text[: comments.end()] + kept
    if item.comma is None and before and before.comma is not None:
        head = head[: before.comma] + head[before.comma + 1 :]
    return head + rest


def replace(text: str, keys: KeyPath, value: Any) -> str:
    """Puts another value in the place of the one at `keys`."""
    node = parse(text).at(keys)
    return text[: node.start] + json.dumps(value) + text[node.end :]


def inside(text: str, keys: KeyPath) -> str:
    """Returns the text between a container's brackets."""
    node = parse(text).at(keys)
    return text[node.start + 1 : node.end - 1]


def refill(text: str, keys: KeyPath, inner: str) -> str:
    """Replaces the text between a container's brackets."""
    node = parse(text).at(keys)
    return text[: node.start + 1] + inner + text[node.end - 1 :]


def _value(text: str, start: int, depth: int) -> Node:
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closing is None:
        try:
            value, end = _scalar(text, start)
        except ValueError:
            raise _error(text, start, "expected a value") from None
        return Node(value, start, end, ())
    if depth > _MAX_DEPTH:
        raise _error(text, start, f"nested more than {_MAX_DEPTH} deep")
    items: list[Item] = []
    at = _skip(_TRIVIA, text, start + 1)
    while not text.startswith(closing, at):
        if items and items[-1].comma is None:
            raise _error(text, at, f"expected , or {closing}")
        begin = at
        key: str | int = len(items)
        if closing == "}":
            if not text.startswith('"', at):
                raise _error(text, at, "expected a name in double quotes")
            key, _, end, _ = _value(text, at, depth)
            if not text.startswith(":", at := _skip(_TRIVIA, text, end)):
                raise _error(text, at, "expected :")
            at = _skip(_TRIVIA, text, at + 1)
        node = _value(text, at, depth + 1)
        at = _skip(_TRIVIA, text, node.end)
        comma = at if text.startswith(",", at) else None
        items.append(Item(key, begin, node, comma))
        at = _skip(_TRIVIA, text, items[-1].end)
    members = {each.key: each.node.value for each in items}
    return Node(members if closing == "}" else list(members.values()), start, at + 1, items)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _indent(text: str, at: int) -> str:
    """Returns the indentation of the line that holds `at`."""
    start = max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1
    return text[start : _skip(_INDENT, text, start)]


def _error(text: str, at: int, cause: str) -> ValueError:
    return ValueError(f"line {len(_LINE_END.findall(text, 0, at)) + 1}: {cause}")
