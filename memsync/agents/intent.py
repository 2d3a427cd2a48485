"""The intent agent, which lists the changed symbols and guesses what the work is for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memsync.agents.agent import AgentInput, Finding
from memsync.code.changes import FileDiff
from memsync.code.facts import Symbol
from memsync.code.languages import language_of
from memsync.code.roles import is_test
from memsync.code.view import CodeView

_MAX_SHOWN = 50
_BODIES_PER_RESHAPE = 3  # changed bodies that it takes to outweigh one symbol that was reshaped
_TEST_OWNERS = ("test", "tests")  # modules in which Rust keeps tests beside the code
KINDS = {"feature": "a feature", "fix": "a fix", "refactor": "a refactor", "test": "work on tests"}


class Edit(NamedTuple):
    """What happened to one symbol."""

    action: str  # added, removed, changed, or moved from another name or file
    path: str
    symbol: Symbol
    number: int  # its index among the file's symbols now, or -1 if it was removed
    was: str = ""  # the signature before, if that changed; the name or path, if it moved

    @property
    def is_in_test(self) -> bool:
        return is_test(self.path) or self.symbol.owner in _TEST_OWNERS


class _Version(NamedTuple):
    symbol: Symbol
    number: int
    text: str  # without its members, comments above it, or spacing


def run(inputs: AgentInput) -> Iterator[Finding]:
    found = edits(inputs.code, inputs.changes)
    if kind := likely_kind(found, inputs.changes):
        counts = Counter(edit.action for edit in found)
        message = f"the changes look like {KINDS[kind]}"
        if totals := ", ".join(f"{count:,} {action}" for action, count in sorted(counts.items())):
            message += f" (symbols: {totals})"
        yield Finding(kind, ".", None, message)
    for action, path, symbol, number, was in found[:_MAX_SHOWN]:
        detail = f" from {was}" if action == "moved" else " and its signature" if was else ""
        message = f"{action} {symbol.kind} {symbol.qualified}{detail}"
        yield Finding(action, path, symbol.start_line if number >= 0 else None, message)


def edits(code: CodeView, changes: Mapping[str, FileDiff]) -> list[Edit]:
    """Lists the symbols that were added, removed, changed or moved, in order of path and line."""
    found: list[Edit] = []
    appeared: list[tuple[str, _Version]] = []
    # By their text, less the name.
    vanished: dict[str, list[tuple[str, _Version]]] = defaultdict(list)
    for path, change in changes.items():
        if not language_of(path) or (path not in code.paths and code.file(path)):
            continue
        old = _versions(facts.symbols if (facts := change.facts_before) else (), change.before)
        for key, now in _versions(code.symbols(path), change.after).items():
            if (then := old.pop(key, None)) is None:
                appeared.append((path, now))
            elif then.text != now.text:
                was = then.symbol.signature
                is_same = "".join(was.split()) == "".join(now.symbol.signature.split())
                found.append(Edit("changed", path, *now[:2], "" if is_same else was))
            elif change.old_path != path:
                found.append(Edit("moved", path, *now[:2], change.old_path))
        for then in old.values():
            vanished[_text_without_name(then)].append((path, then))
    for path, now in appeared:
        if twins := vanished.get(_text_without_name(now)):
            source, then = twins.pop()
            was = then.symbol.qualified if source == path else source
            found.append(Edit("moved", path, *now[:2], was))
        else:
            found.append(Edit("added", path, *now[:2]))
    found += (Edit("removed", p, then.symbol, -1) for some in vanished.values() for p, then in some)
    return sorted(found, key=lambda edit: (edit.path, edit.symbol.start_line, edit.action))


def likely_kind(found: Sequence[Edit], changes: Mapping[str, FileDiff]) -> str | None:
    """Guesses the kind of work, as a key of `KINDS`. Tests count only if nothing else changed."""
    own = [edit for edit in found if not edit.is_in_test]
    if not own:  # in some languages a test is a call, and no symbol
        sources = [path for path in changes if language_of(path)]
        return "test" if found or (sources and all(map(is_test, sources))) else None
    added = [edit for edit in own if edit.action == "added"]
    public = sum(edit.symbol.exported and edit.symbol.kind != "constant" for edit in added)
    bodies = sum(edit.action == "changed" and not edit.was for edit in own)
    reshaped = len(own) - len(added) - bodies
    if public > reshaped:
        return "feature"
    if reshaped * _BODIES_PER_RESHAPE >= bodies and reshaped:
        return "refactor"
    return "fix" if bodies >= len(added) else "feature"


def _versions(symbols: Sequence[Symbol], source: bytes | None) -> dict[tuple[str, int], _Version]:
    """Returns a file's symbols, keyed by name and by position among those with that name."""
    lines = (source or b"").decode().split("\n")
    owners = [-1] * len(lines)
    for number, symbol in enumerate(symbols):  # a member comes after its holder
        start, end = symbol.start_line - 1, min(symbol.end_line, len(lines))
        comment = [-1] * (start - symbol.doc_line + 1)
        owners[symbol.doc_line - 1 : end] = comment + [number] * (end - start)
    texts: dict[int, list[str]] = defaultdict(list)
    for owner, line in zip(owners, lines, strict=False):
        texts[owner] += line.split()
    seen: Counter[str] = Counter()
    found = {}
    for number, symbol in enumerate(symbols):
        seen[name := symbol.qualified] += 1
        found[name, seen[name]] = _Version(symbol, number, " ".join(texts[number] or [name]))
    return found


def _text_without_name(version: _Version) -> str:
    """Returns a symbol's text without its name, by which a renamed symbol is recognised."""
    name = version.symbol.name
    return re.sub(r"[\w$]+", lambda word: "" if word[0] == name else word[0], version.text)
