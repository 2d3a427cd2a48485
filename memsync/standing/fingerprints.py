"""Finds a symbol or a setting in a file, and hashes it in a way that ignores layout and comments.

A fingerprint is stored and shared, so it depends on no name that a grammar gives to a node, and a
change to these rules would mark every citation as changed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from memsync.code.extract import extract
from memsync.code.extraction.syntax import parse
from memsync.code.facts import Symbol
from memsync.code.languages import Language, language_of
from memsync.errors import MemsyncError
from memsync.log.codec import digest
from memsync.standing.exact import name_parts
from memsync.system.files import decode

if TYPE_CHECKING:
    from tree_sitter import Node

# Formatters add and remove the brackets of these, so their extent is hashed in place of those.
_GROUPS = {
    *("binary_operator", "boolean_operator", "comparison_operator", "not_operator"),
    *("binary_expression", "unary_expression", "conditional_expression", "ternary_expression"),
    *("tuple", "tuple_pattern", "expression_list", "pattern_list", "block"),
}
_LOOSE_BRACKETS = {"parenthesized_expression", "formal_parameters", "import_from_statement"}
_LOOSE_BRACKETS |= {"tuple", "tuple_pattern", "with_clause", "parenthesized_type"}
_SKIPPED = {";", "export", "visibility_modifier", "line_continuation"}  # moving code exports it
_CLOSERS = (")", "]", "}", ">", "|")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//)(?:\s.*|$)|^\s*[#;].*")
_PROSE_SUFFIXES = (".md", ".mdx", ".mdc", ".rst", ".txt")


class Code(NamedTuple):
    """A symbol, a setting or a whole file, as it is in one version of the file."""

    path: str
    symbol: str
    type: str  # as a citation's
    kind: str  # a symbol's; "constant" for a key
    first: int  # lines count from 1
    last: int
    fingerprint: str
    line: str  # its source, if that is one line


def whole_file(path: str, data: bytes) -> Code:
    if (text := _text(data)) is None:
        return Code(path, "", "file", "file", 1, 1, digest("code", data, 8).hex(), "")
    return _code(path, text, ("", "file", "file"), [(1, text.count("\n") + 1)])


def symbols_named(path: str, data: bytes, symbol: str) -> list[Code]:
    """Returns the symbol with just that name or else each that ends so. Overloads count as one."""
    language, text, parts = language_of(path), _text(data), name_parts(symbol)[-2:]
    if not language or not text or parts[-1] not in text:
        return []
    found: dict[str, list[Symbol]] = {}
    for each in _symbols(language, text):
        if each.name == parts[-1] and name_parts(each.qualified)[-len(parts) :] == parts:
            found.setdefault(each.qualified, []).append(each)
    exact = ".".join(parts)
    return [
        _code(
            path, text, (name, "symbol", same[0].kind), [(s.start_line, s.end_line) for s in same]
        )
        for name, same in ({exact: found[exact]} if exact in found else found).items()
    ]


def key_named(path: str, data: bytes, key: str) -> Code | None:
    """Finds a setting or a field by its line, with what is indented below it."""
    text = _text(data) or ""
    lines, at = text.split("\n"), 0
    *outer, name = map(
        re.escape, [key] if re.search(_key_line(re.escape(key)), text) else name_parts(key)
    )
    for part in outer:
        at = next(
            (n for n in range(at, len(lines)) if re.search(rf"\b{part}\b", lines[n])), len(lines)
        )
    own = [n for n in range(at, len(lines)) if re.match(_key_line(name), lines[n])]
    if not own:
        return None
    first = last = own[0] if outer else min(own, key=lambda n: _indent(lines[n]))
    for n in range(first + 1, len(lines)):
        deeper = _indent(lines[n]) - _indent(lines[first])
        if lines[n].strip():
            if deeper < 0 or (deeper == 0 and lines[n].lstrip()[0] not in "-)]}"):
                break
            last = n
    return _code(path, text, (key, "key", "constant"), [(first + 1, last + 1)])


def _key_line(name: str) -> str:
    return rf"""(?m)^[ \t{{-]*(?:[a-z]+[ \t]+){{0,4}}["']?{name}["']?[ \t]*(?:[:?+]?=|:)"""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@lru_cache(8)
def _text(data: bytes) -> str | None:
    try:
        return decode(data, "it")
    except MemsyncError:
        return None


@lru_cache(8)
def _symbols(language: Language, text: str) -> Sequence[Symbol]:
    return extract(language, text.encode()).symbols


def _code(path: str, text: str, what: tuple[str, str, str], spans: list[tuple[int, int]]) -> Code:
    lines = text.split("\n")
    if language := language_of(path):
        root = _root(language, text)
        starts = [0, *accumulate(len(line.encode()) + 1 for line in lines)]
        tokens = [t for a, b in spans for t in _tokens(root, starts[a - 1], starts[b])]
    else:
        chosen = (line for first, last in spans for line in lines[first - 1 : last])
        bare = chosen if path.endswith(_PROSE_SUFFIXES) else (_COMMENT.sub("", n) for n in chosen)
        tokens = [re.sub(r"""[\s"']|,(?=\s*(?:[]})]|$))""", "", "\n".join(bare)).encode()]
    first, last = spans[0][0], max(last for _, last in spans)
    line = lines[first - 1].strip() if first == last else ""
    return Code(path, *what, first, last, digest("code", b"".join(tokens), 8).hex(), line)


@lru_cache(8)
def _root(language: Language, text: str) -> Node:
    return parse(language, text.encode())


def _tokens(root: Node, start: int, end: int) -> Iterator[bytes]:
    """Yields what matters of the code between two offsets. It does not recurse."""
    stack: list[Node | bytes] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, bytes):
            yield node
        elif node.start_byte >= end or node.end_byte <= start:
            continue
        elif node.is_named and re.search("string(_literal)?$|^string", node.type):
            yield _plain_string(node)
        elif not (children := node.children):
            yield b"".join((node.text or b"").split())
        else:
            kept = [child for n, child in enumerate(children) if _matters(node, children, n)]
            is_group = node.type in _GROUPS and start <= node.start_byte and kept != kept[:1]
            # A class of one method starts its block within that method.
            is_group = is_group and (node.type != "block" or _starts_in(node.parent, start))
            stack += [b"}", *kept[::-1], b"{"] if is_group else kept[::-1]


def _starts_in(node: Node | None, start: int) -> bool:
    return node is not None and node.start_byte >= start


def _matters(parent: Node, children: list[Node], at: int) -> bool:
    node = children[at]
    if "comment" in node.type or node.type in _SKIPPED or (node.type == "|" and not at):
        return False
    if node.type in ("(", ")"):
        return parent.type not in _LOOSE_BRACKETS
    if node.type == ",":
        later = (children[n].type for n in range(at + 1, len(children)))
        return next((each for each in later if "comment" not in each), ")") not in _CLOSERS
    if node.type == "expression_statement":  # a docstring, in either of the grammar's shapes
        return node.children[0].type != "string"
    return not (node.type == "string" and parent.type in ("block", "module"))


def _plain_string(node: Node) -> bytes:
    text = re.sub(rb"""\\?["']+""", b'"', node.text or b"")
    if node.type == "concatenated_string":
        text = re.sub(rb'"\s+[a-zA-Z]{0,2}"', b"", text)
    return re.sub(rb"\n[ \t]+", b"\n", text)
