"""Analyses the import graph: central files, bridges, cycles, and what a change can reach."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from networkx import DiGraph

Edges = Mapping[str, Sequence[str]]  # each file, and the files that it imports

_DAMPING = 0.85
_TOLERANCE = 1e-5  # of the change in all the ranks together
_MAX_ROUNDS = 100
_SAMPLED_STEPS = 1_500_000  # files and imports that `betweenness` visits, over all its sources
_MIN_SOURCES = 4


class Affected(NamedTuple):
    path: str
    depth: int
    via: tuple[str, ...]  # from the file that changed, up to but not including this one


def centrality(order: Sequence[int], importers: Sequence[Sequence[int]]) -> list[float]:
    """Returns each file's PageRank by its number, summing to 1 over the files in `order`.

    networkx's own needs SciPy, and is too slow to import in a query.
    """
    imports = Counter(chain.from_iterable(importers))
    parts, ranks = [0.0] * len(importers), [0.0] * len(importers)
    for number, count in imports.items():
        parts[number] = _DAMPING / count
    for number in order:
        ranks[number] = 1.0
    shares = parts.copy()
    share_of, passing = shares.__getitem__, [number for number in order if parts[number]]
    steps = [(number, importers[number], parts[number]) for number in order]
    total = float(len(order))
    for _ in range(_MAX_ROUNDS if order else 0):
        # What no import passes on is spread over all. Each new rank is used at once.
        base = (total - _DAMPING * sum(map(ranks.__getitem__, passing))) / len(order)
        change = 0.0
        for number, sources, part in steps:
            rank = sum(map(share_of, sources), base) if sources else base
            change += abs(rank - ranks[number])
            ranks[number], shares[number] = rank, rank * part
        enough, total = _TOLERANCE * total, sum(map(ranks.__getitem__, order))
        if change <= enough:
            break
    return [rank / (total or 1) for rank in ranks]


def betweenness(edges: Edges) -> dict[str, float]:
    """Returns the share of shortest import chains through each file, sampled in a large graph."""
    import networkx  # noqa: PLC0415 - a heavy package

    graph = _graph(edges)
    sources = max(_MIN_SOURCES, _SAMPLED_STEPS // (len(graph) + graph.size() + 1))
    sample = sources if sources < len(graph) else None
    return networkx.betweenness_centrality(graph, k=sample, seed=0)


def cycles(edges: Edges) -> list[tuple[str, ...]]:
    """Returns a shortest cycle in each strongly connected component, the largest first.

    Each file imports the next, and the last imports the first.
    """
    import networkx  # noqa: PLC0415 - a heavy package

    graph = _graph(edges)
    components = [
        component
        for component in networkx.strongly_connected_components(graph)
        if len(component) > 1
    ]
    components.sort(key=lambda component: (-len(component), min(component)))
    return [_shortest_cycle(graph, component) for component in components]


def impact(users: Callable[[str], Iterable[str]], starts: Iterable[str]) -> list[Affected]:
    """Lists every other file that depends on one of `starts`, nearest first.

    networkx would need the whole graph, and is too slow to import in a query.
    """
    layer: dict[str, tuple[str, ...]] = {path: (path,) for path in starts}
    found: list[Affected] = []
    reached, depth = set(layer), 0
    while layer:
        vias: dict[str, tuple[str, ...]] = {}
        for path in sorted(layer):
            for user in users(path):
                if user not in reached:
                    vias.setdefault(user, layer[path])
        reached.update(vias)
        depth += 1
        found += [Affected(path, depth, vias[path]) for path in sorted(vias)]
        layer = {path: (*via, path) for path, via in vias.items()}
    return found


def _shortest_cycle(graph: DiGraph[str], component: set[str]) -> tuple[str, ...]:
    """Searches from each file in turn, never deeper than the best cycle so far.

    networkx finds some cycle, or all of them, but not a shortest directed one.
    """
    best: list[str] = []
    left = set(component)
    for start in sorted(component):
        if start not in left:
            continue
        came_from, layer, length = {start: start}, [start], 1
        while layer and (not best or length < len(best)):
            if last := next((path for path in layer if start in graph[path]), None):
                best = [last]
                while best[-1] != start:
                    best.append(came_from[best[-1]])
                break
            reached = {
                target: path
                for path in layer
                for target in graph[path]
                if target in left and target not in came_from
            }
            came_from |= reached
            layer, length = list(reached), length + 1
        _remove(graph, left, start)
    return tuple(reversed(best))


def _remove(graph: DiGraph[str], left: set[str], start: str) -> None:
    """Removes a file and those that only it led to, so that a long ring is walked only once."""
    left.remove(start)
    gone = [start]
    while gone:
        for target in graph[gone.pop()]:
            if target in left and left.isdisjoint(graph.pred[target]):
                left.remove(target)
                gone.append(target)


def _tidy(edges: Edges) -> dict[str, list[str]]:
    """Drops imports of self and of unknown files, and sorts, so no result depends on the order."""
    return {
        path: sorted({target for target in edges[path] if target != path and target in edges})
        for path in sorted(edges)
    }


def _graph(edges: Edges) -> DiGraph[str]:
    import networkx  # noqa: PLC0415 - a heavy package

    graph: DiGraph[str] = networkx.DiGraph()
    imports = _tidy(edges)
    graph.add_nodes_from(imports)
    graph.add_edges_from((path, target) for path, targets in imports.items() for target in targets)
    return graph
