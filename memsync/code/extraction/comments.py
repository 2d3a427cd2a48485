"""Finds the comments and attributes that belong to a definition, and the prose in them."""

from __future__ import annotations

import re
from bisect import bisect_left

from memsync.code.extraction.syntax import Syntax

DOC_LENGTH = 400
FILE_DOC_LENGTH = 1200
GAP = 200  # bytes of white space that may part a comment from what it is about

_MARKS = re.compile(
    r"^[ \t]*+(?:/\*+!?|//[/!]*|\*+(?![/)])|<#|#+[='|]?|--+(?:\[\[| ?[|^])?|;+|%+|\(\*+|\{-\|?)"
    r"|(?:\*/|\*\)|-\}|#>)[ \t]*+$|</?(?:summary|remarks|para|p)>",
    re.MULTILINE,
)
_STRING_START = re.compile(r"""\w{0,2}(\"\"\"|'''|"|')""")
_RULER = re.compile(r"[-=*/#~_]{4,}")
_NOT_PROSE = re.compile(
    r"copyright|spdx-license|licensed (?:under|to)|all rights reserved|\bMIT license"
    r"|without any warranty|general public license|permission is hereby granted"
    r"|^(?:!/|-\*-|go:build|\+build|eslint|@ts-|@flow|@jsx|<reference|frozen_string|noqa|ruff:"
    r"|pylint:|mypy:|type:|(?:en)?coding[:=])",
    re.IGNORECASE,
)
_BLANKS = re.compile(rb"\s*")


class Comments:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._attributes = dict(syntax.spans("attribute"))
        self._comments = dict(syntax.spans("comment"))
        self._ends = self._comments | self._attributes
        self._starts = sorted(self._ends)

    def above(self, start: int) -> tuple[int, int, str]:
        """Returns where a definition's attributes start, where its comment does, and its prose."""
        source = self._syntax.source
        top = start
        found = []
        for index in range(bisect_left(self._starts, start) - 1, -1, -1):
            begin = self._starts[index]
            end = self._ends[begin]
            if not 0 <= top - end <= GAP or source[end:top].strip():
                break
            if begin in self._attributes:
                start = begin
            elif (
                source.count(b"\n", end - 1, top) > 1
                or source.startswith((b"//!", b"/*!\n", b"#!"), begin)
                or source[max(begin - GAP, 0) : begin].rpartition(b"\n")[2].strip()
            ):
                break
            else:
                found.append(begin)
            top = begin
        return start, top, self._prose(found[::-1], DOC_LENGTH) if found else ""

    def after_attributes(self, start: int) -> int:
        while self._ends.get(start, 0) > start:
            start = self._after_blanks(self._ends[start])
        return start

    def without_comments(self, start: int, end: int) -> bytes:
        """Returns the text between two positions, without its comments."""
        source = self._syntax.source
        kept = b""
        for index in range(bisect_left(self._starts, start), bisect_left(self._starts, end)):
            begin = self._starts[index]
            if begin >= start and begin in self._comments:
                kept += source[start:begin] + b" "
                start = self._comments[begin]
        return kept + source[start:end]

    def of_file(self, first_symbol: int) -> str:
        """Returns the top comments, except a licence, a pragma or the first symbol's own."""
        source = self._syntax.source
        blocks: list[list[int]] = []
        end = 0
        for start in self._starts:
            between = source[end:start].strip()
            if start >= first_symbol or (between and not between.startswith((b"#!", b"<?php"))):
                break
            if b"\n" in between:
                break
            if start in self._comments and not source.startswith(b"#!", start):
                if not blocks or source.count(b"\n", end - 1, start) > 1:
                    blocks.append([])
                blocks[-1].append(start)
            end = self._ends[start]
        texts = (self._prose(block, FILE_DOC_LENGTH) for block in blocks[:20])
        kept = " ".join(text for text in texts if text and not _NOT_PROSE.search(text))
        return kept[:FILE_DOC_LENGTH]

    def _after_blanks(self, position: int) -> int:
        blanks = _BLANKS.match(self._syntax.source, position)
        return blanks.end() if blanks else position

    def _prose(self, starts: list[int], length: int) -> str:
        lines = []
        room = 2 * length
        for start in starts:
            lines.append(self._syntax.text(start, self._ends[start], room))
            room -= len(lines[-1])
            if room <= 0:
                break
        return _on_one_line(_MARKS.sub("", "\n".join(lines)), length)


def docstring(literal: str, length: int) -> str:
    if opening := _STRING_START.match(literal):
        literal = literal[opening.end() :].removesuffix(opening[1])
    return _on_one_line(literal, length)


def _on_one_line(text: str, length: int) -> str:
    return " ".join(_RULER.sub("", text).split())[:length].rstrip(" *")
