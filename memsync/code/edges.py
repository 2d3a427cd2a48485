"""Updates the import graph in the index, resolving again only the imports that may have changed."""

from __future__ import annotations

import marshal
import zlib
from array import array
from collections.abc import Collection

from memsync.code import graph
from memsync.code.modules import Modules
from memsync.code.modules.layout import lookups_affected_by
from memsync.code.view import CodeView


def link(view: CodeView, changed: Collection[int] | None, came_or_went: Collection[str]) -> None:
    """Resolves the imports of the files whose numbers are in `changed`, or of all if it is None.

    If an earlier resolution looked up a path that `came_or_went`, all are resolved again.
    """
    file_list = view.file_list
    asked = set(array("I", view.meta.get(b"asked") or b""))
    lookups = (lookup for path in came_or_went for lookup in lookups_affected_by(path))
    before = view.edges
    paths: Collection[str] = view.paths
    if changed is None or not asked.isdisjoint(map(_hash, lookups)):
        changed, asked, paths = range(len(file_list.paths)), set(), dict.fromkeys(paths)
    modules = Modules(paths, view.configs)
    edges = before + [None] * (len(file_list.paths) - len(before))
    for number in changed:
        edges[number] = None
        if file_list.units[number]:
            path = file_list.paths[number]
            targets = {to for each in view.imports_of(number) for to in modules.targets(path, each)}
            edges[number] = tuple([file_list.numbers[to] for to in sorted(targets)])
    if not asked.issuperset(hashes := set(map(_hash, modules.asked))):
        view.meta.put(b"asked", array("I", asked | hashes).tobytes())
    if edges != before or came_or_went or len(changed) == len(edges):
        _save(view, edges)
    view.meta.put(b"linked", view.version)


def _save(view: CodeView, edges: list[tuple[int, ...] | None]) -> None:
    """Stores the graph.

    Ranks are summed in path order, so the files' numbers cannot affect them.
    """
    order = [*map(view.file_list.numbers.__getitem__, view.file_list.indexed)]
    importers: list[list[int]] = [[] for _ in edges]
    for number in order:
        for target in edges[number] or ():
            importers[target].append(number)
    view.meta.put(b"edges", marshal.dumps(edges))
    view.meta.put(b"importers", marshal.dumps([*map(tuple, importers)]))
    view.meta.put(b"centrality", array("d", graph.centrality(order, importers)).tobytes())


def _hash(lookup: str) -> int:
    """Hashes a look-up. A collision only costs some needless resolving."""
    return zlib.crc32(lookup.encode(errors="replace"))
