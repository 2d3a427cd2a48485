"""Keeps the graph of imports up to the index, resolving only what a change can bear on."""

from __future__ import annotations

import marshal
import zlib
from array import array
from collections.abc import Collection

from memsync.code import graph
from memsync.code.modules import Modules
from memsync.code.modules.layout import questions_about
from memsync.code.view import CodeView


def link(view: CodeView, changed: Collection[int] | None, came_or_went: Collection[str]) -> None:
    """`changed` has the numbers of the files with a new record or none, and is None if unknown."""
    roster = view.roster
    asked = set(array("I", view.meta.get(b"asked") or b""))
    questions = (question for path in came_or_went for question in questions_about(path))
    before = view.edges
    paths: Collection[str] = view.paths
    if changed is None or not asked.isdisjoint(map(_mark, questions)):
        changed, asked, paths = range(len(roster.paths)), set(), dict.fromkeys(paths)
    modules = Modules(paths, view.configs)
    edges = before + [None] * (len(roster.paths) - len(before))
    for number in changed:
        edges[number] = None
        if roster.units[number]:
            path = roster.paths[number]
            targets = {to for each in view.imports_of(number) for to in modules.targets(path, each)}
            edges[number] = tuple([roster.numbers[to] for to in sorted(targets)])
    if not asked.issuperset(marks := set(map(_mark, modules.asked))):
        view.meta.put(b"asked", array("I", asked | marks).tobytes())
    if edges != before or came_or_went or len(changed) == len(edges):
        _save(view, edges)
    view.meta.put(b"linked", view.version)


def _save(view: CodeView, edges: list[tuple[int, ...] | None]) -> None:
    """The ranks are summed in the order of the paths, so that the files' numbers cannot matter."""
    order = [*map(view.roster.numbers.__getitem__, view.roster.indexed)]
    importers: list[list[int]] = [[] for _ in edges]
    for number in order:
        for target in edges[number] or ():
            importers[target].append(number)
    view.meta.put(b"edges", marshal.dumps(edges))
    view.meta.put(b"importers", marshal.dumps([*map(tuple, importers)]))
    view.meta.put(b"centrality", array("d", graph.centrality(order, importers)).tobytes())


def _mark(question: str) -> int:
    """Two questions with one mark only cost some needless resolving."""
    return zlib.crc32(question.encode(errors="replace"))
