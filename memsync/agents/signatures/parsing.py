"""Parses a function's parameters and a call's arguments, which the index does not keep."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, cast

from tree_sitter import Node, Parser

from memsync.agents.signatures.parameters import Arguments, Header, Parameter
from memsync.code.facts import Symbol

LANGUAGES = frozenset(
    {"python", "typescript", "tsx", "javascript", "go", "rust", "java", "csharp", "php"}
)
SCRIPTS = ("typescript", "tsx", "javascript")
_MAX_OCCURRENCES = 20  # on one line, or in the decorators before a function's name
# Any other decorator may change what a function takes.
_HARMLESS = re.compile(
    r"@(?:\w+\.)*(?:staticmethod|classmethod|abstractmethod|override|final|cache|lru_cache"
    r"|(?:async)?contextmanager|deprecated|no_type_check)\b"
)
_REST = frozenset(
    {
        "list_splat_pattern",
        "rest_pattern",
        "variadic_parameter_declaration",
        "variadic_parameter",
        "spread_parameter",
    }
)
_SPREAD = frozenset(
    {
        "list_splat",
        "dictionary_splat",
        "spread_element",
        "variadic_argument",
        "variadic_unpacking",
        "variadic_placeholder",
    }
)
_NO_PARAMETERS = frozenset(
    {"attribute_item", "receiver_parameter", "line_comment", "block_comment"}
)
_PROMISE = re.compile(r"Promise|Awaitable|Coroutine|Future|Task|Async|Deferred")
_CALLEES = frozenset({"generic_function", "generic_type", "generic_name", "non_null_expression"})
_CONTAINERS = frozenset(
    {
        "argument_list",
        "arguments",
        "keyword_argument",
        "list",
        "tuple",
        "array",
        "list_comprehension",
        "generator_expression",
        "lambda",
        "arrow_function",
        "yield",
    }
)
# Signs that a JavaScript function copes without an argument.
_TESTED = r"(?:!|typeof |(?:if|while) ?\(|\|\| |&& |\[){0}(?![.(])|{0} ?(?:\|\||&&|\?|[!=]=|= )"


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _word(name: str) -> str:
    """Returns a pattern for the whole name, which may start or end with a dollar sign."""
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _parts(node: Node) -> list[Node]:
    return [n for n in node.named_children if not n.is_extra and n.type not in _NO_PARAMETERS]


class ParsedSource:
    """A source file's syntax tree."""

    def __init__(self, language: str, text: bytes) -> None:
        from tree_sitter_language_pack import get_language  # noqa: PLC0415 - a heavy package

        self._language, self._text = language, text
        self._parse = Parser(get_language(cast("Any", language))).parse
        self._root = self._parse(text).root_node
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]

    def headers(self, overloads: list[Symbol]) -> list[Header]:
        """Returns each way to call a function, or none if any of them cannot be read."""
        if self._language in SCRIPTS:  # where callers see only the declarations
            overloads = [symbol for symbol in overloads if not symbol.complexity] or overloads
        found, taken = [], -1
        for symbol in overloads:
            function = self._function(symbol, taken)
            taken = function.start_byte if function else taken
            around = function.parent if function else None
            marks = (
                [_text(n) for n in around.children if n.type == "decorator"]
                if around and self._language == "python"
                else []
            )
            if any(mark.endswith("overload") for mark in marks):
                continue
            if not function or not all(map(_HARMLESS.match, marks)):
                return []
            if not (header := self._header(function, symbol, "@staticmethod" in marks)):
                return []
            found.append(header.bound() if "@classmethod" in marks else header)
        return found

    def arguments(self, name: str, line: int) -> list[Arguments | None]:
        """Returns the arguments of each call of a name on a line, from the left."""
        found: list[Arguments | None] = []
        for node in self._words(name, line, line):
            if node.parent and node.parent.type == "token_tree":
                if (brackets := node.next_sibling) and _text(brackets).startswith("("):
                    found.append(self._in_macro(brackets))
                continue
            while (call := node.parent) and not _field(call, "arguments"):
                if call.end_byte != node.end_byte and call.type not in _CALLEES:
                    break
                node = call
            brackets = _field(call, "arguments") if call else None
            if (
                call
                and brackets
                and node.next_named_sibling
                in (brackets, _field(call, "type_arguments") or brackets)
            ):
                found.append(self._arguments(call, brackets))
        return found

    def _words(self, name: str, first: int, last: int) -> Iterator[Node]:
        word = re.compile(_word(name).encode())
        start, end = (self._starts[min(at, len(self._starts) - 1)] for at in (first - 1, last))
        for found in islice(word.finditer(self._text, start, end), _MAX_OCCURRENCES):
            node = self._root.descendant_for_byte_range(*found.span())
            if node and node.byte_range == found.span():
                yield node

    def _function(self, symbol: Symbol, after: int) -> Node | None:
        for name in self._words(symbol.name, symbol.start_line, symbol.end_line):
            node = name.parent
            if node and node.type == "member_expression":  # `exports.f = function …`
                node = node.parent
            if node and name.type != "type_identifier":
                for option in (node, _field(node, "value", "right")):
                    if (
                        option
                        and option.start_byte > after
                        and _field(option, "parameters", "parameter")
                    ):
                        return option
        return None

    def _header(self, function: Node, symbol: Symbol, static: bool) -> Header | None:
        language, listed = self._language, _field(function, "parameters", "parameter")
        words = {_text(n) for n in function.children if not n.is_named or "modifier" in n.type}
        if not listed or listed.has_error or words & {"get", "set"}:
            return None
        body = _text(_field(function, "body"))
        found: list[Parameter] = []
        more, more_names, by_position = language in ("javascript", "php"), False, True
        for node in _parts(listed) if listed.type != "identifier" else [listed]:
            inner = _field(node, "pattern", "name", "left") or node
            if node.type == "typed_parameter":
                inner = node.named_children[0]
            name, written = " ".join(_text(inner).split())[:40], _text(_field(node, "type"))
            if language == "csharp" and _text(node).startswith("this "):
                return None
            if node.type == "positional_separator":
                found = [parameter._replace(by_name=False) for parameter in found]
            elif node.type == "keyword_separator":
                by_position = False
            elif inner.type == "dictionary_splat_pattern":
                more_names = True
            elif {node.type, inner.type} & _REST or (
                language == "csharp" and node.type != "parameter"
            ):
                more, by_position = True, False
            elif language == "go":
                names = [_text(n) for n in node.children_by_field_name("name")]
                found += [Parameter(name, written) for name in names or [written]]
            elif name != "this":
                optional = node.type == "optional_parameter" or any(
                    n.type == "=" for n in node.children
                )
                if language == "javascript":
                    optional = optional or not _needs(body, inner)
                name = name.removeprefix("$" if language == "php" else "").removeprefix("mut ")
                by_name = language in ("python", "csharp", "php")
                required = not optional and not written.endswith((": void", "| void"))
                found.append(Parameter(name, written, required, by_position, by_name))
        first = found[0].name if found and found[0].by_position else ""
        takes_self = (
            bool(re.search(r"\bself$", first))
            if language == "rust"
            else language == "python" and symbol.kind == "method" and not static and bool(first)
        )
        is_async = any("async" in word.split() for word in words)
        return Header(
            tuple(found), more, more_names, takes_self, self._gives_promise(symbol, is_async, body)
        )

    def _gives_promise(self, symbol: Symbol, is_async: bool, body: str) -> bool | None:
        if self._language not in ("python", "rust", *SCRIPTS):
            return False
        if is_async:
            return True
        if symbol.returns:
            return None if _PROMISE.search(symbol.returns) else False
        return (
            None
            if re.search(r"Promise|\.then\(|asyncio\.|return (?:\w+\.)*fetch\(", body)
            else False
        )

    def _in_macro(self, brackets: Node) -> Arguments | None:
        """Parses a call inside a Rust macro, whose text the grammar leaves unparsed."""
        root = self._parse(b"const X: X = f%b;" % (brackets.text or b"")).root_node
        call = _field(root.children[0], "value")
        inner = _field(call, "arguments") if call else None
        found = self._arguments(call, inner) if call and inner and not root.has_error else None
        return found and found._replace(use="handed on", lines=_lines(brackets))

    def _arguments(self, call: Node, brackets: Node) -> Arguments | None:
        if brackets.has_error or brackets.type == "template_string":
            return None
        positional, names, spread = [], [], False
        for node in [brackets] if brackets.type == "generator_expression" else _parts(brackets):
            name = _field(node, "name") if node.type in ("keyword_argument", "argument") else None
            if node.type in _SPREAD or (
                _text(node).startswith("...") and self._language != "python"
            ):
                spread = True
            elif name:
                names.append(_text(name))
            elif not spread:
                positional.append(_text(node))
        return Arguments(tuple(positional), tuple(names), spread, self._use(call), _lines(call))

    def _use(self, call: Node) -> str:
        """Returns what is done with a call's result, for `Arguments.use`."""
        user = call.parent
        while user and user.type == "parenthesized_expression":
            user = user.parent
        if not user or user.type in ("await", "await_expression"):
            return "awaited"
        if _text(_field(user, "property")) in ("then", "catch", "finally"):
            return "chained"
        if user.type in ("for_statement", "for_in_statement", "as_pattern", "with_item"):
            line = self._starts[call.start_point.row]
            waits = re.search(rb"\b(?:async|await)\b", self._text[line : call.start_byte])
            return "awaited" if waits else "plain"
        if user.type in ("assignment", "variable_declarator", "let_declaration"):
            name = re.escape(_text(_field(user, "left", "name", "pattern")).encode())
            later = rb"(?:await |gather\(|_task\(|run\()%b\b(?![.(])" % name
            later += rb"|\b%b\.(?:then|await)\b" % name
            return "handed on" if re.search(later, self._text[user.end_byte :][:4000]) else "plain"
        if user.type == "return_statement" and self._language in SCRIPTS:
            while user.parent and not _field(user, "parameters", "parameter"):
                user = user.parent
            return "handed on" if any(n.type == "async" for n in user.children) else "plain"
        if user.type in _CONTAINERS:
            callee = _text(_field(user.parent, "function")) if user.parent else ""
            return "plain" if callee in ("print", "len", "str", "console.log") else "handed on"
        return "handed on" if _text(_field(user, "operator")) == "void" else "plain"


def _lines(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _needs(body: str, parameter: Node) -> bool:
    """Tells from a JavaScript function's body whether it needs an argument.

    The language lets a caller leave out any of them.
    """
    if parameter.type != "identifier":
        return True
    word = _word(_text(parameter))
    return bool(re.search(word, body)) and not re.search(_TESTED.format(word), body)
