"""What lists filter and sort by, kept for every entry, so that a page decodes only its own rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from memsync.brain.state import field
from memsync.brain.view import Credit, Row, View

Times = dict[str, int]  # entries' ids, and when each last changed


class Traits(NamedTuple):
    status: str
    kind: str
    layers: tuple[str, ...]  # its own, then those of its versions if it is disputed
    tags: tuple[str, ...]
    credit: Credit  # without its time


class Catalog:
    """Of one view, whose changes it follows. It is for one thread at a time."""

    def __init__(self) -> None:
        self._epoch: bytes | None = None
        self._change = 0
        self._groups: dict[Traits, Times] = {}
        self._group_of: dict[str, Times] = {}

    def groups(self, view: View) -> dict[Traits, Times]:
        """Every entry, with those that no filter tells apart together."""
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
