"""Extracts calls and variables, with each expression cut down to its chain of names and calls."""

from __future__ import annotations

import re
from functools import lru_cache
from operator import itemgetter

from memsync.code.extraction.outline import Outline
from memsync.code.extraction.syntax import Nesting, Syntax
from memsync.code.facts import Binding, Call
from memsync.code.records import rows

CHAIN_LENGTH = 200
READ_LENGTH = 600
UNKNOWN = "()"  # stands for the start of a chain that is no name, or that is too long

_PATH_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.:"
_PLAIN = re.compile(r"[\w$.:]*")
_PREFIX = re.compile(rb"(?:[(&*\s]|(?:await|new|mut|try)\s)*+")
_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|/\*.*?\*/|\#\s[^\n]*|\\\n|\.await\b|[?!]|&(?=\.))"""
    r"""|(?P<string>\w{0,2}(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'(?!\w)|`[^`]*+`))"""
    r"""|(?P<open>[(\[{]|(?:::)?<)|(?P<close>[)\]}>])|[\w$@]+|[-=]>|.""",
    re.DOTALL,
)
_JOINS = (".", ":", "->", "#", "\\")
_EMPTIED = {"(": "()", "{": "()", "[": "[]"}
_NAME = re.compile(r"(?:^|\.|::?|->|\\)([#$@]?[^\W\d][\w$]*|\$[\w$]*)$")
_VALUE = re.compile(r"[$@]*[^\W\d](?:[\w$.:#\\]|->|\(\)|\[\])*+")
_CLOSING = re.compile(rb"[)\s]*+")
_LITERALS = frozenset({"None", "True", "False", "null", "undefined", "nil", "true", "false"})


class Chains:
    """Simplifies calls. Those of one chain start at the same byte, so each builds on the last."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._source = syntax.source
        self._longest: dict[int, tuple[int, str]] = {}  # by start: its end and its text
        self._sites: list[tuple[int, str, str]] = []
        source, longest = self._source, self._longest
        spans = [
            (*match["call"][0].byte_range, *match["callee"][0].byte_range)
            if "callee" in match
            else (
                start := match["call"][0].start_byte,
                match["call"][0].end_byte,
                start,
                match["name"][0].end_byte,
            )
            for match in syntax.matches("call")
        ]
        spans += _unparsed_calls(syntax)
        spans.sort(key=itemgetter(1))
        for start, end, first, last in spans:
            plain = last - first < CHAIN_LENGTH and _plain_call(source[first:last])
            written, name, receiver = plain or _call(self._written(first, last))
            longest[start] = end, written
            if name:
                if source[last - 1] in b"?!" and syntax.language.name == "ruby":
                    name += chr(source[last - 1])
                self._sites.append((last - 1, name, receiver))

    def calls(self, outline: Outline) -> tuple[Call, ...]:
        if not self._sites:
            return ()
        places, names, receivers = zip(*sorted(self._sites), strict=True)
        lines, callers = map(self._syntax.line, places), outline.at_each(places)
        return rows(Call, zip(names, receivers, lines, callers, strict=True))

    def value(self, start: int, end: int) -> str:
        """Returns the simplified expression if it is a name or a call, and otherwise ""."""
        known = self._longest.get(start)
        if known and known[0] == end:
            written = known[1]
        elif self._source[start : start + 1] in b"[{\"'`|<-0123456789":
            return ""
        else:
            written = self._written(start, end, whole=True)
        return written if written not in _LITERALS and _VALUE.fullmatch(written) else ""

    def _written(self, start: int, end: int, whole: bool = False) -> str:
        source = self._source
        inner = self._longest.get(start)
        if not inner and (source[start : start + 1] in b"(&*anmt"):
            prefix = _PREFIX.match(source, start, min(end, start + 40))
            if prefix and prefix[0]:
                inner = self._longest.get(prefix.end())
                if b"(" not in prefix[0]:
                    start = prefix.end()
                elif inner:  # `(await f()).g`, but not `(f() or g).h`
                    closing = _CLOSING.match(source, inner[0], end)
                    closed = closing and closing[0].count(b")") == prefix[0].count(b"(")
                    inner = (closing.end(), inner[1]) if closing and closed else None
        head = ""
        if inner and inner[0] <= end:
            start, head = inner
        if end - start > READ_LENGTH:
            tail = source[end - 80 : end].rpartition(b".")
            return "" if whole or not tail[1] else UNKNOWN + _simplified(b"." + tail[2], False)
        rest = _simplified(source[start:end], whole)
        written = head + (" " if head and rest[:1].isalnum() else "") + rest  # `f() or g`
        if len(written) > CHAIN_LENGTH:
            return UNKNOWN + "." + written[-CHAIN_LENGTH // 2 :].partition(".")[2]
        return written


def _unparsed_calls(syntax: Syntax) -> list[tuple[int, int, int, int]]:
    """Finds calls in macros' text. Returns the start and end of each, and of its callee."""
    source = syntax.source
    brackets = syntax.spans("arguments")
    attributes = Nesting(syntax.spans("attribute") if brackets else ())
    starts: dict[int, int] = {}  # of each call, by its end
    spans = []
    for opening, end in brackets:
        if source[opening - 1 : opening].isalnum() and attributes.at(opening) < 0:
            before = source[max(opening - 100, 0) : opening].rstrip(_PATH_BYTES)
            start = max(opening - 100, 0) + len(before)
            if source[start] == ord("."):
                start = starts.get(start - len(before) + len(before.rstrip(b"? \n")), start)
            if not before.endswith((b"fn ", b"struct ", b"$")):
                starts[end] = start
                spans.append((start, end, start, opening))
    return spans


@lru_cache(maxsize=4096)
def _simplified(expression: bytes, whole: bool) -> str:
    """Removes blanks, comments, type arguments, and anything between brackets or quotes."""
    text = expression.decode(errors="ignore")
    if _PLAIN.fullmatch(text):
        return text
    kept = [""]
    depth, angled = 0, False
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "open":
            if not depth:
                kept.append(_EMPTIED.get(token[0], ""))
                angled = token[0].endswith("<")
            depth += angled or not token[0].endswith("<")
        elif kind == "close" and depth:
            depth -= angled or token[0] != ">"
        elif not depth and kind != "blank":
            kept.append('""' if kind == "string" else token[0])
            # Two words in a row are an operator and its operand, as in `a or b`.
            if whole and len(kept) > 2 and token[0][0].isalnum() and kept[-2] not in _JOINS:
                return " "
    return " " if depth else "".join(kept)


@lru_cache(maxsize=4096)
def _plain_call(callee: bytes) -> tuple[str, str, str] | None:
    """Does the same as `_call`, quickly, for a callee of only names and dots, as most are."""
    text = callee.decode(errors="ignore")
    return _call(text) if _PLAIN.fullmatch(text) else None


@lru_cache(maxsize=4096)
def _call(callee: str) -> tuple[str, str, str]:
    """Returns how a call of `callee` is written, its name and its receiver."""
    name = _NAME.search(callee)
    if not name:
        return callee + "()", "", ""
    return callee + "()", name[1], callee[: name.start()] or (UNKNOWN if callee[0] == "." else "")


def bindings_of(
    syntax: Syntax, outline: Outline, chains: Chains, imported: set[int]
) -> tuple[Binding, ...]:
    """Returns the file's variables, parameters and fields."""
    found: dict[tuple[int, int], tuple[int, str, str, str]] = {}
    for capture in ("binding", "field"):
        for match in syntax.matches(capture):
            start, end = match[capture][0].byte_range
            if start in imported:
                continue
            scope = outline.at(start)
            if start in outline.named_at:
                symbol = outline.symbols[outline.named_at[start]]
                if symbol.kind != "constant":
                    continue
                scope = symbol.parent
            elif capture == "field" and scope >= 0:
                scope = outline.symbols[scope].parent
            written = syntax.line_of_text(match["type"][0]).lstrip(": ") if "type" in match else ""
            value = chains.value(*match["value"][0].byte_range) if "value" in match else ""
            if known := found.get((start, scope)):
                written, value = known[2] or written, known[3] or value
            found[start, scope] = scope, syntax.text(start, end), written, value
    return rows(Binding, dict.fromkeys([found[key] for key in sorted(found)]))
