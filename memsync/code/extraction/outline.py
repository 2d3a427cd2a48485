"""Extracts a file's symbols: their positions, parents, signatures and visibility."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from tree_sitter import Node

from memsync.brain.secrets import masked
from memsync.code.extraction.comments import DOC_LENGTH, FILE_DOC_LENGTH, Comments, docstring
from memsync.code.extraction.syntax import Match, Nesting, Syntax
from memsync.code.facts import CALLABLE, TYPES, Symbol
from memsync.code.languages import Exports, Language

SIGNATURE_LENGTH = 300
_KINDS = CALLABLE | TYPES | {"module", "constant", "scope"}
_WORD = re.compile(r"\w+")
_TYPE_NAME = re.compile(r"(?:[&*(\s]|'\w+|\b(?:mut|dyn|const)\b)*+(?:[\w$]+(?:::|\.))*([\w$]+)")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_PATH = re.compile(r"(?:\w*::)*(\w+)::(.+)")
_PADDING = re.compile(r"(?<=[(\[]) |(?<=\w<) |,? (?=[)\]])|, (?=>)")


class _Definition(NamedTuple):
    start: int  # with its wrappers and attributes
    end: int
    text_end: int  # further on, if it shares its text with the next
    top: int  # of its comment
    head: int  # of its signature
    name_start: int
    name: str
    kind: str
    doc: str
    match: Match


class Outline:
    """A file's symbols. `at` gives the index of the innermost one at a byte position, or -1."""

    def __init__(
        self, syntax: Syntax, language: Language, comments: Comments, imported: set[int]
    ) -> None:
        self._syntax = syntax
        self._comments = comments
        found = _definitions(syntax, comments, imported)
        real = [item for item in found if item.kind != "scope"]
        self._nesting = Nesting((item.start, item.end) for item in real)
        self.at = self._nesting.at
        self.at_each = self._nesting.at_each
        self.named_at = {item.name_start: index for index, item in enumerate(real)}
        self._branches = Counter(self.at_each([node.start_byte for node in syntax.nodes("branch")]))
        self._docs = {self.at(start): (start, end) for start, end in syntax.spans("doc")[::-1]}
        self._bases: defaultdict[int, list[str]] = defaultdict(list)
        for node in sorted(syntax.nodes("base"), key=lambda node: node.start_byte):
            self._bases[self.at(node.start_byte)].append(syntax.line_of_text(node))
        self._add_implemented(found, real)
        self._listed = {syntax.line_of_text(node).strip("'\"") for node in syntax.nodes("export")}
        self.symbols = self._symbols(found, language.exports)
        self.file_doc = self._docstring(-1, FILE_DOC_LENGTH) or comments.of_file(
            found[0].top if found else len(syntax.source)
        )

    def _add_implemented(self, found: list[_Definition], real: list[_Definition]) -> None:
        types = {item.name: index for index, item in enumerate(real) if item.kind in TYPES}
        for item in found:
            if "implements" in item.match and item.name in types:
                written = map(self._syntax.line_of_text, item.match["implements"])
                self._bases[types[item.name]].extend(written)

    def _docstring(self, index: int, length: int) -> str:
        span = self._docs.get(index)
        return docstring(self._syntax.text(*span, 2 * length), length) if span else ""

    def _symbols(self, found: list[_Definition], rule: Exports) -> tuple[Symbol, ...]:
        syntax = self._syntax
        holders = self._nesting.parents
        if len(holders) < len(found):  # some are scopes
            holders = Nesting((item.start, item.end) for item in found).parents
        visibility = _Visibility(rule, self._listed)
        symbols: list[Symbol] = []
        exported: list[bool] = []
        sections = [(start, False) for start, _ in syntax.spans("hiding")]
        sections += [(start, True) for start, _ in syntax.spans("showing")]
        sections.sort(reverse=True)
        showing: dict[int, bool] = {}
        for item, held_by in zip(found, holders, strict=True):
            holder = found[held_by] if held_by >= 0 else None
            if item.kind == "scope":
                exported.append(True)
                continue
            index, match = len(symbols), item.match
            name, kind, owner = _identity(syntax, item, holder)
            code = match.get("code", match[item.kind])[0]
            body = _part(match, "body", code, "body")
            returns = _part(match, "returns", code, "return_type")
            before = syntax.text(item.head, item.name_start)
            while sections and sections[-1][0] < item.start:
                place, shows = sections.pop()
                showing[self.at(place)] = shows
            open_ = not holder or exported[held_by]
            if (shown := showing.get(self._nesting.parents[index])) is None:
                exported.append(visibility.of(item, before, holder, open_))
            else:
                exported.append(open_ and shown)
            branches = self._branches[index]
            runs = (kind in CALLABLE and (body or branches)) or (kind == "constant" and branches)
            symbols.append(
                Symbol(
                    name,
                    kind,
                    owner,
                    self._nesting.parents[index],
                    syntax.line(item.start),
                    syntax.line(item.end - 1),
                    syntax.line(item.top),
                    self._signature(item, body),
                    self._docstring(index, DOC_LENGTH) or item.doc,
                    exported[-1],
                    1 + branches if runs and syntax.counts_branches else 0,
                    syntax.line_of_text(returns).lstrip(": ") if returns else "",
                    tuple(self._bases.get(index, ())),
                )
            )
        return tuple(symbols)

    def _signature(self, item: _Definition, body: Node | None) -> str:
        """Returns the text before the body. With no body, that is a whole type or a first line."""
        end = min(body.start_byte if body else item.text_end, item.head + 4 * SIGNATURE_LENGTH)
        if not body and item.kind != "type":
            source = self._syntax.source
            # Parameters may take several lines.
            closing = source.find(b")", item.name_start, end) if item.kind in CALLABLE else 0
            line = self._syntax.line(max(item.name_start, closing))
            end = min(end, self._syntax.line_starts[line])
        text = " ".join(
            self._comments.without_comments(item.head, end).decode(errors="ignore").split()
        )
        if "( " in text or "[ " in text or "< " in text:
            text = _PADDING.sub("", text)
        text = text.rstrip(" :;={([")
        if body and item.name_start > body.start_byte:  # C's `typedef struct {…} Name`
            text += f" {item.name}"
        if len(text) > SIGNATURE_LENGTH:
            text = masked(text)  # now, as half a credential could not be recognised later
        return text if len(text) <= SIGNATURE_LENGTH else text[: SIGNATURE_LENGTH - 1] + "…"


class _Visibility:
    def __init__(self, rule: Exports, listed: set[str]) -> None:
        self._rule = rule
        self._listed = listed
        self._public = frozenset(rule.public.split())
        self._private = frozenset(rule.private.split())
        self._hidden = re.compile(rule.hidden or "$")

    def of(self, item: _Definition, before: str, holder: _Definition | None, open_: bool) -> bool:
        """Tells whether it is exported, from the text `before` its name and if its holder is."""
        if not holder and item.name in self._listed:
            return True
        if self._hidden.match(item.name) or (holder and holder.kind in CALLABLE):
            return False
        words = _WORD.findall(before) if self._rule.public or self._rule.private else ()
        if not self._private.isdisjoint(words):
            return False
        if not self._public.isdisjoint(words):
            return open_ or not holder or holder.kind == "module"
        if not holder or holder.kind == "module":
            return self._rule.top
        promised = holder.kind in ("interface", "trait") or "implements" in holder.match
        return open_ and (self._rule.members or promised)


def _definitions(syntax: Syntax, comments: Comments, imported: set[int]) -> list[_Definition]:
    wrappers = {m["inner"][0].id: m["wrapper"][0] for m in syntax.matches("wrapper")}
    taken = set(imported)
    found = []
    for kind, match in syntax.of_any(_KINDS):
        if "name" not in match:  # a variable's @type
            continue
        name_start, name_end = match["name"][0].byte_range
        if name_start in taken:
            continue
        name = syntax.text(name_start, name_end)
        if not name.isidentifier() and not (name := " ".join(name.split()).strip("\"'`")):
            continue
        taken.add(name_start)
        node = match[kind][0]
        while (wrapper := wrappers.get(node.id)) is not None:
            node = wrapper
        begin, end = node.byte_range
        if "last" in match:
            end = match["last"][0].end_byte
        if syntax.source[end - 1 : end].isspace():
            end = begin + len(syntax.source[begin:end].rstrip())
        start, top, doc = comments.above(begin)
        head = min(comments.after_attributes(begin), name_start)
        name = _type_name(name) if kind == "scope" else name
        found.append(_Definition(start, end, end, top, head, name_start, name, kind, doc, match))
    found.sort(key=lambda item: (item.start, -item.end, item.name_start))
    return _side_by_side(_joined(_without_locals(found)))


def _without_locals(found: list[_Definition]) -> list[_Definition]:
    kept = []
    code_ends = 0
    for item in found:
        if item.start >= code_ends or "outside" not in item.match:
            kept.append(item)
            if item.kind in CALLABLE:
                code_ends = max(code_ends, item.end)
    return kept


def _joined(found: list[_Definition]) -> list[_Definition]:
    kept: list[_Definition] = []
    for item in found:
        last = kept[-1] if kept and "clause" in item.match else None
        if last and "clause" in last.match and last.name == item.name:
            kept[-1] = last._replace(end=max(last.end, item.end))
        else:
            kept.append(item)
    return kept


def _side_by_side(found: list[_Definition]) -> list[_Definition]:
    """Splits the span of `a, b = 1, 2`, so that neither name holds the other."""
    for index in range(len(found) - 1, 0, -1):
        earlier, item = found[index - 1 : index + 1]
        if earlier.start == item.start and earlier.kind == item.kind == "constant":
            found[index - 1] = earlier._replace(end=item.name_start)
            found[index] = item._replace(start=item.name_start)
    return found


def _identity(
    syntax: Syntax, item: _Definition, holder: _Definition | None
) -> tuple[str, str, str]:
    """Returns a definition's name, kind and owner."""
    name = item.name
    if "<" in name and "operator" not in name and name[0].isalpha():
        name = _TYPE_ARGUMENTS.sub("", _TYPE_ARGUMENTS.sub("", name))
    if "::" in name and item.kind == "function" and (path := _PATH.fullmatch(name)):
        name, owner, member = path[2], path[1], True
    elif "owner" in item.match:
        owner, member = _type_name(syntax.line_of_text(item.match["owner"][0])), True
    elif holder and holder.kind not in CALLABLE and holder.name_start < item.name_start:
        member = holder.kind in TYPES or holder.kind == "scope"
        # A function in a constant's callback is a local, and one of its object is a member.
        local = holder.kind == "constant" and item.kind != "method"
        owner = "" if local else holder.name.partition("<")[0]
    else:
        owner, member = "", False
    return name, "method" if member and item.kind == "function" else item.kind, owner


def _type_name(written: str) -> str:
    name = _TYPE_NAME.match(written)
    return name[1] if name else written


def _part(match: Match, capture: str, node: Node, field: str) -> Node | None:
    return match[capture][0] if capture in match else node.child_by_field_name(field)
