"""Caches the fields that lists filter and sort by, so that a page decodes only its own rows."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from memsync.brain.state import field
from memsync.brain.view import Credit, Row, View
from memsync.project.project import Project

Times = dict[str, int]  # entries' ids, and when each last changed


class Traits(NamedTuple):
    """The fields of an entry that a list can filter by."""

    status: str
    kind: str
    layers: tuple[str, ...]  # its own, then those of its versions if it is disputed
    tags: tuple[str, ...]
    credit: Credit  # without its time


class Catalogs:
    """The catalog of each of a project's views, shared by the server's threads."""

    def __init__(self) -> None:
        self._by_scope: dict[str, _Catalog] = defaultdict(_Catalog)
        self._lock = threading.Lock()

    @contextmanager
    def reading(self, project: Project) -> Iterator[list[tuple[View, Traits, Times]]]:
        """Yields every group of entries, with its view open for reading."""
        # The lock comes first, so that no catalog is newer than the views.
        with self._lock, project.reading() as views:
            yield [
                (view, traits, times)
                for view in views
                for traits, times in self._by_scope[view.scope].groups(view).items()
            ]


class _Catalog:
    """One view's entries, updated from its changes."""

    def __init__(self) -> None:
        self._epoch: bytes | None = None
        self._change = 0
        self._groups: dict[Traits, Times] = {}
        self._group_of: dict[str, Times] = {}

    def groups(self, view: View) -> dict[Traits, Times]:
        """Catches up with the view, and returns its entries grouped by their traits."""
        epoch, change = view.meta.get(b"epoch"), view.change
        rows: Iterable[Row]
        if epoch != self._epoch or change < self._change:
            self._epoch, self._groups, self._group_of = None, {}, {}
            rows = view.all()
        else:
            ids = list(view.changed_since(self._change))
            for id_ in ids:
                self._group_of.pop(id_, {}).pop(id_, None)
            rows = filter(None, map(view.row, ids))
        for row in rows:
            group = self._group_of[row.id] = self._groups.setdefault(_traits(row), {})
            group[row.id] = max(head.credit.time for head in row.heads)
        self._epoch, self._change = epoch, change
        return self._groups


def _traits(row: Row) -> Traits:
    state, by = row.state, row.credit
    layers = (state["layer"], *(each["layer"] for each in row.states() if row.disputed))
    tags = tuple(field(state, "tags"))
    return Traits(field(state, "status"), state["kind"], layers, tags, Credit(0, *by[1:]))
