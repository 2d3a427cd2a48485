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
from memsync.standing.setting_files import full_key, values_of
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
_LOOSE_BRACES = ("match_arm", "closure_expression")
_LOOSE_COMMAS = ("interface_body", "object_type", "match_arm")
_SKIPPED = {";", "export", "visibility_modifier", "line_continuation"}  # moving code exports it
_CLOSERS = (")", "]", "}", ">", "|")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//)(?:\s.*|$)|^\s*[#;].*")
_KEY_LINE = r"""[ \t{-]*(?:[A-Za-z]+[ \t]+){0,4}["']?%s["']?[ \t]*(?:[:?+]?=|:)"""
_PROSE_SUFFIXES = (".md", ".mdx", ".mdc", ".rst", ".txt")


class Code(NamedTuple):
    """A symbol, a setting or a whole file, as it is in one version of the file."""

    path: str
    symbol: str
    type: str  # as a citation's
    kind: str  # a symbol's; "constant" for a key
    first: int  # lines count from 1; 0 for a setting that was found by parsing
    last: int
    fingerprint: str
    line: str  # its source if that is one line, or a setting's value


def whole_file(path: str, data: bytes) -> Code:
    if (text := _text(data)) is None:
        return Code(path, "", "file", "file", 1, 1, digest("code", data, 8).hex(), "")
    code = _code(path, text, ("", "file", "file"), [(1, text.count("\n") + 1)])
    values = values_of(path, text)
    return code if values is None else code._replace(fingerprint=_of_values(values))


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
    """Finds a setting, or a member that is no symbol. Its `symbol` is the whole key."""
    text = _text(data) or ""
    if (values := values_of(path, text)) is not None:
        if (whole := full_key(values, key)) is None:
            return None
        own = {k[len(whole) :]: v for k, v in values.items() if f"{k}.".startswith(f"{whole}.")}
        return Code(path, whole, "key", "constant", 0, 0, _of_values(own), own.get("", ""))
    lines = text.split("\n")
    span = _key_span(lines, range(len(lines)), key)
    *outer, name = name_parts(key)
    if outer and not span:
        owners = symbols_named(path, data, outer[-1])
        span = range(owners[0].first - 1, owners[0].last) if len(owners) == 1 else None
        for part in [] if language_of(path) else outer:
            span = _key_span(lines, span or range(len(lines)), part)
            if not span:
                return None
        is_enum = bool(owners) and owners[0].kind == "enum"
        listed = (
            n for n in span or () if is_enum and re.search(rf"\b{re.escape(name)}\b", lines[n])
        )
        span = (span and _key_span(lines, span, name)) or next(
            (range(n, n + 1) for n in listed), None
        )
    return (
        _code(path, text, (key, "key", "constant"), [(span.start + 1, span.stop)]) if span else None
    )


def _key_span(lines: list[str], within: range, name: str) -> range | None:
    """Returns the least indented line that sets a key, with those below it; or a `[section]`."""
    if f"[{name}]" in (bare := [lines[n].strip() for n in within]):
        first = within[bare.index(f"[{name}]")]
        later = (n for n in range(first + 1, within.stop) if lines[n].startswith("["))
        return range(first, next(later, within.stop))
    is_key = re.compile(_KEY_LINE % re.escape(name)).match
    if not (own := [n for n in within if name in lines[n] and is_key(lines[n])]):
        return None
    first = last = min(own, key=lambda n: _indent(lines[n]))
    for n in range(first + 1, within.stop):
        deeper = _indent(lines[n]) - _indent(lines[first])
        if lines[n].strip():
            if deeper < 0 or (deeper == 0 and lines[n].lstrip()[0] not in "-)]}"):
                break
            last = n
    return range(first, last + 1)


def _of_values(values: dict[str, str]) -> str:
    return digest("code", ascii(sorted(values.items())).encode(), 8).hex()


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
        plain = re.sub(
            r"""(?s)(?<!\S)/\*\s.*?\*/|["']|[,;](?=\s*(?:[]})]|$))""", "", "\n".join(bare)
        )
        tokens = [re.sub(r" ?([^\w* ]) ?", r"\1", " ".join(plain.split())).encode()]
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
            is_key = node.parent and node.parent.type == "pair" and not node.prev_sibling
            yield _plain_string(node).strip(b'"' if is_key else b"")
        elif not (children := node.children):
            yield b"".join((node.text or b"").split())
        else:
            kept = [child for n, child in enumerate(children) if _matters(node, children, n)]
            outer = node.parent or node
            if node.type == "block" and outer.type in _LOOSE_BRACES:
                kept = kept[1:-1]
            # A method's class has a block that starts with the method.
            elif (
                node.type in _GROUPS
                and start <= (outer if node.type == "block" else node).start_byte
            ):
                stack += [b"}", *kept[::-1], b"{"]
                continue
            stack += kept[::-1]


def _matters(parent: Node, children: list[Node], at: int) -> bool:
    node = children[at]
    if "comment" in node.type or node.type in _SKIPPED or (node.type == "|" and not at):
        return False
    if node.type in ("(", ")"):
        return parent.type not in _LOOSE_BRACKETS
    if node.type in ("const", "var"):  # Go has them before each name, or before a group
        return not parent.type.endswith(("const_declaration", "var_declaration"))
    if node.type == "," and parent.type in _LOOSE_COMMAS:
        return False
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
