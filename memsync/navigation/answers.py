"""The index's facts as the values that the API returns, or an error that says what is missing."""

from __future__ import annotations

import os
import unicodedata
from heapq import nlargest
from typing import NamedTuple

from memsync.brain.entry import iso
from memsync.code import graph
from memsync.code.facts import Call, Facts
from memsync.code.history import History
from memsync.code.languages import language_of
from memsync.code.linking import Linker, Place
from memsync.code.modules import Modules
from memsync.code.view import CodeView
from memsync.errors import MemsyncError
from memsync.navigation import results
from memsync.navigation.results import Reference
from memsync.project.checkout import Checkout

_FEW, _MOST_NAMESAKES = 10, 3


class Wanted(NamedTuple):
    typed: str
    path: str
    owner: str
    name: str


def wanted(checkout: Checkout, typed: str) -> Wanted:
    text = typed.strip().removesuffix("()").replace("::", ".")
    path, _, symbol = text.rpartition(":")
    owner, _, name = symbol.replace("#", ".", symbol.find("#") > 0).rpartition(".")
    return Wanted(typed[:200], checkout.relative(path) if path else "", owner, name)


def outline(view: CodeView, path: str) -> results.Outline:
    path = _indexed(view, path)
    facts, modules = _facts(view, path), Modules(view.paths, view.configs)
    imports = (
        results.Import(
            module=each.module,
            name=each.name or None,
            line=each.line,
            paths=tuple(modules.targets(path, each)),
            dead=each.dead,
        )
        for each in facts.imports
        if each.module
    )
    shown = ("name", "kind", "signature", "doc", "exported", "start_line", "end_line", "complexity")
    symbols = (
        results.Symbol(parent=each.owner or None, **{name: getattr(each, name) for name in shown})
        for each in facts.symbols
    )
    return results.Outline(
        path=path,
        language=facts.language,
        doc=facts.doc,
        has_errors=facts.has_errors,
        imports=tuple(imports),
        symbols=tuple(symbols),
    )


def callers(view: CodeView, symbol: Wanted) -> list[Reference]:
    linker = Linker(view)
    places = _places(view, symbol)
    calls: dict[tuple[str, Call], bool] = {}
    for place in places:
        for path, call, is_resolved in linker.callers(place):
            calls[path, call] = is_resolved or calls.get((path, call), False)
    if not places and not symbol.path:  # another package's function, known by its name alone
        for path in view.using(symbol.name):
            for call in _facts(view, path).calls:
                if call.name == symbol.name and call.receiver.endswith(symbol.owner):
                    calls[path, call] = False
    if not places and not calls:
        raise _unknown(symbol)
    found = {
        (not is_resolved, path, call.line, _caller(view, path, call))
        for (path, call), is_resolved in calls.items()
    }
    return [
        Reference(name=name, path=path, line=line, resolved=not by_name)
        for by_name, path, line, name in sorted(found)
    ]


def callees(view: CodeView, symbol: Wanted) -> list[Reference]:
    linker = Linker(view)
    if not (places := _places(view, symbol)):
        raise _unknown(symbol)
    found: dict[Reference, None] = {}
    for place in places:
        for call, target in linker.callees(place):
            guesses = [target] if target else linker.namesakes(place.path, call)
            if not guesses or len(guesses) > _MOST_NAMESAKES:
                found[Reference(name=call.name, path=None, line=None, resolved=False)] = None
                continue
            for path, number in guesses:
                callee = _facts(view, path).symbols[number]
                line, is_resolved = callee.start_line, target is not None
                found[Reference(name=callee.name, path=path, line=line, resolved=is_resolved)] = (
                    None
                )
    return sorted(found, key=lambda each: (not each.resolved, each.path is None))


def impact(view: CodeView, path: str, history: History) -> results.Impact:
    if os.path.isdir(os.path.join(view.root, path)):
        starts = [each for each in view.paths if path == "." or each.startswith(path + "/")]
    else:
        starts = [path := _indexed(view, path)]
    past = history.of(path)
    return results.Impact(
        path=path,
        files=tuple(results.Dependent(**each._asdict()) for each in affected(view, starts)),
        centrality=round(sum(view.centrality.get(each, 0) for each in starts) * len(view.paths), 3),
        churn=past.commits,
        authors=past.authors,
        commits=tuple(
            results.Commit(id=each.id, time=iso(max(0, each.time) * 1000), summary=each.text)
            for each in past.summaries
        ),
        changes_with=tuple(other for other, _ in past.changes_with),
    )


def affected(view: CodeView, starts: list[str]) -> list[graph.Affected]:
    """In Go and Java a package's files need no imports."""
    neighbours = Linker(view).neighbours
    return graph.impact(lambda path: view.importing(path) + neighbours(path), starts)


def shape(view: CodeView) -> results.Graph:
    edges = view.dependencies()
    imported = {target for targets in edges.values() for target in targets}
    between = graph.betweenness(edges)

    def weight(path: str) -> tuple[float, int]:
        """A Go package's files are imported together, so their sizes tell them apart."""
        return round(view.centrality.get(path, 0) * len(edges), 3), view.roster.symbols(path)

    return results.Graph(
        files=len(edges),
        imports=sum(map(len, edges.values())),
        central=tuple(nlargest(_FEW, sorted(imported), key=weight)),
        bridges=tuple(
            nlargest(_FEW, sorted(filter(between.get, between)), key=between.__getitem__)
        ),
        cycles=tuple(graph.cycles(edges)),
    )


def _places(view: CodeView, symbol: Wanted) -> list[Place]:
    paths = [_indexed(view, symbol.path)] if symbol.path else view.defining(symbol.name)
    # What stands before the name may be its type, or its module.
    owner = symbol.owner.rpartition(".")[2]
    return [
        Place(path, number)
        for path in paths
        for number, each in enumerate(_facts(view, path).symbols)
        if each.name == symbol.name
        and (
            owner in ("", each.owner.rpartition(".")[2])
            or (not each.owner and owner in path.rpartition(".")[0].split("/")[-2:])
        )
    ]


def _caller(view: CodeView, path: str, call: Call) -> str:
    return _facts(view, path).symbols[call.caller].name if call.caller >= 0 else "<module>"


def _facts(view: CodeView, path: str) -> Facts:
    facts = view.facts(path)
    assert facts
    return facts


def _indexed(view: CodeView, path: str) -> str:
    """The path as the index has it: what is typed is composed, and a file's name may not be."""
    known = view.file(path) or view.file(unicodedata.normalize("NFD", path))
    if known and not known.skipped:
        return known.path
    file = os.path.join(view.root, path)
    if known:
        cause, hint = known.skipped, "`memsync index` lists the skipped files"
    elif not os.path.lexists(file):
        raise MemsyncError("not_found", f"there is no file {path}", "check the path")
    elif os.path.isdir(file):
        cause, hint = "it is a folder", "give a source file"
    elif not language_of(path):
        cause, hint = "it is in no language that memsync parses", "give a source file"
    else:
        cause, hint = "it is ignored", "see .gitignore, and index.ignore in memsync.toml"
    raise MemsyncError("not_indexed", f"{path} is not indexed: {cause}", hint)


def _unknown(symbol: Wanted) -> MemsyncError:
    return MemsyncError(
        "unknown_symbol",
        f"the code has no symbol {symbol.typed!r}",
        "give a name, Type.name or PATH:name, in its exact case; `memsync outline PATH` lists them",
    )
