"""Brings a view up to its log. The result is the same whatever order the records came in."""

from __future__ import annotations

import os
from itertools import count

from memsync.brain.history import History, Node, read_revision
from memsync.brain.judge import Judge
from memsync.brain.view import LAYOUT, Head, Row, View
from memsync.log.chains import LOCAL, number_key
from memsync.log.codec import Malformed
from memsync.log.keyring import names_of
from memsync.log.record import decode

# Every so many changes, the view notes the latest times that it has met so far: when a revision
# was written, and when one arrived. Reading the past skips the changes before such a mark.
MARK, _CHANGES_PER_MARK = b"mark", 64


def catch_up(view: View, *, afresh: bool = False) -> None:
    if afresh or not view.is_current:
        _Builder(view, afresh).run()


def settled(history: History, change: int) -> Row:
    """What an entry's revisions come to."""
    ids = history.graph.heads()
    state, disputed = history.shown(ids) if ids else ({}, False)
    heads = tuple(
        Head(node.id, node.parents, node.credit, history.state(node.id) if disputed else None)
        for node in map(history.nodes.__getitem__, ids)
    )
    # Roots only: an edit made by a slow clock must not backdate the entry.
    roots = (n for n in history.nodes.values() if history.nodes.keys().isdisjoint(n.parents))
    created = min((node.credit.time for node in roots), default=0)
    return Row(history.entry, heads, state, disputed, created, history.regular, change)


class _Builder:
    def __init__(self, view: View, afresh: bool) -> None:
        self._view, self._log = view, view.log
        self._judge = Judge(view.log)
        basis = LAYOUT + self._judge.basis()
        if afresh or view.meta.get(b"basis") != basis:
            for table in view.tables:
                table.clear()
            view.meta.put(b"basis", basis)
            view.meta.put(b"epoch", os.urandom(8))  # views of this view start again too
        self._change = view.change
        self._changes = count(self._change + 1)
        self._unsettled: set[str] = set()
        self._latest: tuple[int, int] = view.meta.load(b"latest", (0, 0))

    def run(self) -> None:
        view, log = self._view, self._log
        if view.meta.get(b"stamp") != log.stamp:  # a key or a body may have come
            for key in [key for key, _ in view.unusable.items()]:
                view.unusable.delete(key)
                self._take(int.from_bytes(key), log.raw(int.from_bytes(key)))
            roster = self._judge.verdicts.roster
            view.meta.put(b"stamp", log.stamp)
            view.meta.save(b"names", [(seat[:8], name) for seat, name in names_of(log).items()])
            unreadable = [r for r in roster.unreadable if roster.is_current(r.header.seat or b"")]
            view.meta.save(b"unreadable", len(unreadable))
        for number in range(int.from_bytes(view.meta.get(b"cursor") or b"") + 1, log.last + 1):
            self._take(number, log.raw(number))
        for entry in sorted(self._unsettled):
            self._put(view.stored(entry), settled(History(view, entry), next(self._changes)))
        view.meta.save(b"latest", self._latest)
        view.meta.put(b"cursor", number_key(log.last))
        view.meta.put(b"change", number_key(self._change))
        view.meta.put(b"seen", view.position())

    def _take(self, number: int, raw: bytes) -> None:
        view, counts = self._view, True
        try:
            record = decode(raw)
            if record.header.membership or self._judge.verdicts.roster.is_erased(record):
                return
            if record.hollow and self._log.name == LOCAL:  # erased, with nobody else to tell
                return
            counts = self._judge.counts(number, record)
            revision, credit = read_revision(self._log, record)
        except Malformed:
            view.unusable.put(number_key(number), b"1" if counts else b"")
            return
        entry = revision.entry
        written, arrived = self._latest
        self._latest = max(written, credit.time), max(arrived, self._log.arrived(number))
        node = Node(
            revision.id, revision.parents, credit, revision.resolves, revision.imported, counts
        )
        view.nodes.save(entry.encode() + b"\0" + number_key(number), node)
        if counts and entry not in self._unsettled and entry not in self._judge.verdicts.erased:
            old = view.stored(entry)
            if (old.regular and old.parents == node.parents) if old else not node.parents:
                heads = (Head(node.id, node.parents, credit, None),)
                created = old.created if old else credit.time
                self._put(
                    old,
                    Row(entry, heads, revision.state, False, created, True, next(self._changes)),
                )
                return
        self._unsettled.add(entry)

    def _put(self, old: Row | None, row: Row) -> None:
        view = self._view
        if old:
            view.changes.delete(number_key(old.change))
            for key in old.index_keys():
                view.index.delete(key)
        self._change = row.change
        if row.change % _CHANGES_PER_MARK == 0:
            view.meta.save(MARK + number_key(row.change), self._latest)
        view.changes.put(number_key(self._change), row.id.encode())
        view.rows.put(row.id.encode(), row.encode())
        for key in row.index_keys():
            view.index.put(key)
