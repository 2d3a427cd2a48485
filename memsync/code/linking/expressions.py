"""Parses the expressions and types that facts keep as text, alike in every language."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

CALL, ITEM, LITERAL = "()", "[]", '""'

_MAX_TYPE_LENGTH = 400
_TOKEN = re.compile(r"[\w$#@]+|::|->|=>|\S")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_JOINERS = frozenset({".", "::", "->", "\\"})
_QUALIFIERS = frozenset(
    {"mut", "dyn", "impl", "const", "readonly", "final", "struct", "&", "*", "?", ":", "->", "!"}
)
_NULL_TYPES = frozenset({"None", "null", "undefined", "void", "never"})
# A value of one of these is used as the value inside it is.
_WRAPPER_TYPES = frozenset(
    {"Annotated", "Final", "ClassVar", "Awaitable", "Promise", "Readonly", "NonNullable"}
    | {"Box", "Rc", "Arc", "Pin", "unique_ptr", "shared_ptr", "Partial", "Required"}
    | {"Option", "Result"}
)
_MAPS = frozenset({"dict", "Dict", "Mapping", "MutableMapping", "Record", "Map", "HashMap"})


class Type(NamedTuple):
    names: tuple[str, ...]  # ("t", "List"); empty for an array
    item: tuple[Type, ...]  # what it holds, should it be a container
    itself: bool  # `type[X]` or `typeof x`: what the names stand for, not an instance of it


def _is_name(token: str) -> bool:
    return token[0].isalpha() or token[0] in "_$#@"


def _closing(tokens: list[str], at: int) -> int:
    depth, opener = 0, tokens[at]
    for end in range(at, len(tokens)):
        depth += (tokens[end] == opener) - (tokens[end] == _CLOSERS[opener])
        if not depth:
            return end
    return len(tokens)


@lru_cache(maxsize=4096)
def steps(text: str) -> tuple[str, ...]:
    """Splits `a.b()[]` into ("a", "b", CALL, ITEM). Anything but such a chain gives no steps."""
    if text in (LITERAL, ITEM) or (text[:1] == text[-1:] == "/"):
        return (LITERAL,)
    if not re.fullmatch(r"(?:::|\\)?[\w$#@](?:[\w$#@.:\\]|->|\(\)|\[\])*+", text):
        return ()
    return tuple(re.findall(r"[\w$#@]+|\(\)|\[\]", text))


def _split(tokens: list[str], marks: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in _CLOSERS) - (token in ")]}>")
        if not depth and token in marks:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


@lru_cache(maxsize=4096)
def types(text: str) -> tuple[Type, ...]:
    """Parses a type annotation into the types that a value may have, except null and the like."""
    if len(text) > _MAX_TYPE_LENGTH:
        return ()
    # A quote is a forward reference's, or else a lifetime's.
    text = re.sub(r"(?<![\w\]])'\w+\b(?!['.\[]| \|),?", "", text)
    return _types([token for token in _TOKEN.findall(text) if token not in "\"'"], 6)


def _types(tokens: list[str], depth: int) -> tuple[Type, ...]:
    parts = _split(tokens, "|&+") if depth and not _split(tokens, "=>")[1:] else []
    return tuple(found for part in parts for found in _type(part, depth - 1))


def _type(tokens: list[str], depth: int) -> tuple[Type, ...]:
    tokens = [token for token in tokens if token not in _QUALIFIERS]
    if not tokens or tokens[0] in _NULL_TYPES:
        return ()
    if tokens[-2:] == ["[", "]"]:
        return (Type((), _types(tokens[:-2], depth), False),)
    if tokens[0] == "[" or tokens[:2] == ["map", "["]:
        end = _closing(tokens, tokens.index("["))
        return (Type((), _types(tokens[end + 1 :], depth), False),)
    if tokens[0] == "(":  # of Go's several results, the first
        return tuple(t for part in _split(tokens[1:-1], ",")[:1] for t in _types(part, depth))
    itself = tokens[0] == "typeof"
    end = next((at for at, token in enumerate(tokens) if token in _CLOSERS), len(tokens))
    names = tuple(token for token in tokens[itself:end] if token not in _JOINERS)
    if not names or not all(map(_is_name, names)):
        return ()
    inside = [_types(part, depth) for part in _split(tokens[end + 1 : -1], ",")] or [()]
    if names[-1] == "Union" or (names[-1] == "Optional" and tokens[end : end + 1] == ["["]):
        return tuple(found for options in inside for found in options)
    if names[-1] in _WRAPPER_TYPES and inside[0]:
        return inside[0]
    if names[-1] in ("type", "Type") and tokens[end : end + 1] == ["["]:
        return tuple(found._replace(itself=True) for found in inside[0])
    return (Type(names, inside[-1 if names[-1] in _MAPS else 0], itself),)
