"""The graph of one entry's revisions: its heads, its order, and where two lines of it fork."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

_LEFT, _RIGHT, _BOTH, _OLDER = 1, 2, 3, 4


class Fork(NamedTuple):
    bases: tuple[bytes, ...]  # the latest common ancestors
    resolved: tuple[bool, bool]  # whether each side holds a resolve that the other lacks


class Graph:
    """Revisions with their parents. A parent that has not arrived, or was erased, is left out."""

    def __init__(
        self, parents: Mapping[bytes, Iterable[bytes]], resolves: Collection[bytes] = ()
    ) -> None:
        self.parents = {
            revision: [parent for parent in dict.fromkeys(named) if parent in parents]
            for revision, named in parents.items()
        }
        self._resolves = resolves

    def heads(self) -> tuple[bytes, ...]:
        named = {parent for parents in self.parents.values() for parent in parents}
        return tuple(sorted(self.parents.keys() - named))

    def ancestors(self, starts: Iterable[bytes]) -> set[bytes]:
        """Returns `starts` and all that came before them."""
        return _reach(self.parents, starts)

    def descendants(self, starts: Iterable[bytes]) -> set[bytes]:
        """Returns `starts` and all that came after them."""
        return _reach(self._children, starts)

    def in_order(self, rank: Mapping[bytes, int] | None = None) -> list[bytes]:
        """Returns the revisions with parents first, and otherwise by rank."""
        rank = rank or {}
        waiting = {revision: len(parents) for revision, parents in self.parents.items()}
        ready = sorted((rank.get(r, 0), r) for r, count in waiting.items() if not count)
        order = []
        while ready:
            order.append(heapq.heappop(ready)[1])
            for child in self._children[order[-1]]:
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, (rank.get(child, 0), child))
        return order

    def fork(self, left: Iterable[bytes], right: Iterable[bytes]) -> Fork:
        """Finds where two sides forked, walking back from both only as far as they differ."""
        marks = dict.fromkeys(left, _LEFT)
        for revision in right:
            marks[revision] = marks.get(revision, 0) | _RIGHT
        queue = sorted((-self._depths[revision], revision) for revision in marks)
        unsettled = len(queue)
        bases, resolved = [], set()
        while unsettled:
            _, revision = heapq.heappop(queue)
            mark = marks[revision]
            unsettled -= mark < _OLDER
            if mark == _BOTH:
                bases.append(revision)
                mark |= _OLDER
            elif revision in self._resolves:
                resolved.add(mark)
            for parent in self.parents[revision]:
                before = marks.get(parent)
                if before is None:
                    heapq.heappush(queue, (-self._depths[parent], parent))
                marks[parent] = (before or 0) | mark
                unsettled += (marks[parent] < _OLDER) - (before is not None and before < _OLDER)
        return Fork(tuple(sorted(bases)), (_LEFT in resolved, _RIGHT in resolved))

    @cached_property
    def _children(self) -> dict[bytes, list[bytes]]:
        children: dict[bytes, list[bytes]] = {revision: [] for revision in self.parents}
        for revision, parents in self.parents.items():
            for parent in parents:
                children[parent].append(revision)
        return children

    @cached_property
    def _depths(self) -> dict[bytes, int]:
        depths: dict[bytes, int] = {}
        for revision in self.in_order():
            depths[revision] = 1 + max(map(depths.__getitem__, self.parents[revision]), default=0)
        return depths


def _reach(edges: Mapping[bytes, list[bytes]], starts: Iterable[bytes]) -> set[bytes]:
    stack = [start for start in starts if start in edges]
    found = set(stack)
    while stack:
        for other in edges[stack.pop()]:
            if other not in found:
                found.add(other)
                stack.append(other)
    return found
