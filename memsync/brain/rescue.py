"""Writes a device's revisions again when a repair could not put their records back.

A record cannot be stored without the one before it in its chain, so one lost record strands all
later ones. And where the record itself is gone, the old view may still hold what it said.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product

from memsync.brain import revision
from memsync.brain.carry_over import Carried
from memsync.brain.catchup import catch_up
from memsync.brain.graph import Graph
from memsync.brain.held import write_again
from memsync.brain.history import History, Node, nodes_of, read_revision
from memsync.brain.revision import Revision
from memsync.brain.validity import exclusions_of
from memsync.brain.view import Head, Row, View
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.codec import Malformed, pack, unpack
from memsync.log.roster import roster_of
from memsync.log.salvage import SalvagedRecord


def stranded_revisions(log: Log, stranded: Sequence[SalvagedRecord]) -> dict[bytes, Carried]:
    """Returns the revision in each readable record that was not erased, by the record's id."""
    erased = set(roster_of(log).erased_ids())
    revisions = {}
    for record, arrived in stranded:
        if record.header.type == "erase":  # a stranded erase counts too
            with suppress(Malformed):
                erased.update(unpack(record.header.clear)["records"])
        with suppress(Malformed):
            revisions[record.id] = Carried(*read_revision(log, record), arrived)
    return {id_: each for id_, each in revisions.items() if id_ not in erased}


def revisions_in_rows(
    old: View, old_ids: dict[int, bytes], new: View, seats: Collection[bytes]
) -> Iterator[Carried]:
    """Yields the latest revisions by these seats that the old view shows and the new log lacks."""
    erased = exclusions_of(new.log).erased
    gone = {*roster_of(new.log).erased_ids(), *(new.log.get(n).id for n in new.log.hollow())}
    for entry, data, is_checked in _rows(old):
        present = {node.id for _, node in nodes_of(new, entry)}
        with suppress(ValueError, TypeError, KeyError):  # a row with no checksum may be anything
            # The first release's rows have no checksum, and end before the seventh field.
            row = Row.decode(entry, data if is_checked else pack((*unpack(data)[:6], None)))
            for head in row.heads:
                if head.id in present or head.credit.seat not in seats:
                    continue
                ids = (old_ids.get(n) for n, node in _nodes(old, entry) if node.id == head.id)
                if head.id in erased.get(entry, ()) or not gone.isdisjoint(ids):
                    continue
                if found := _rebuilt_head(row, head) or (
                    _successor(row, head) if is_checked else None
                ):
                    yield Carried(found, head.credit, head.credit.time)


def close_gaps(old: View, author: Author, entries: Collection[str]) -> None:
    """Keeps a lost revision from turning the ones before and after it into a conflict."""
    catch_up(view := View(author.log))
    for entry in entries:
        history = History(view, entry)
        heads = set(history.graph.heads())
        nodes = [*(node for _, node in _nodes(old, entry)), *history.nodes.values()]
        whole = Graph({node.id: node.parents for node in nodes})
        for head in sorted(heads):
            if len(joined := heads & whole.ancestors([head])) > 1 and head in whole.heads():
                link = revision.make(entry, tuple(joined), history.state(head))
                write_again(author, link, history.nodes[head].credit)
    catch_up(view)


def ancestry_of(revisions: Sequence[Carried], old: View) -> Graph:
    """Returns the graph of these revisions and of all that the old view knows of their entries."""
    entries = {each.revision.entry for each in revisions}
    known = {node.id: node.parents for entry in entries for _, node in _nodes(old, entry)}
    return Graph(known | {each.revision.id: each.revision.parents for each in revisions})


def lost_entries(old: View, new: View) -> list[str]:
    """Returns the entries that the old view names and the new one lacks."""
    named = {entry for entry, _, _ in _rows(old)}
    for key, _, is_sound in old.nodes.unchecked_items():
        if is_sound:
            named.add(key.partition(b"\0")[0].decode())
    return sorted(entry for entry in named if not new.stored(entry))


def _rebuilt_head(row: Row, head: Head) -> Revision | None:
    """Rebuilds the lost revision, proved by its id, if the row shows its state unmerged."""
    for resolves, imported in product((False, True), repeat=2):
        state = head.state or row.state
        made = revision.make(row.id, head.parents, state, resolves=resolves, imported=imported)
        if made.id == head.id:
            return made
    return None


def _successor(row: Row, head: Head) -> Revision:
    """Makes a revision with the row's state, which follows the lost one should that come back."""
    heads = [head] if row.disputed else row.heads
    parents = tuple(id_ for each in heads for id_ in (each.id, *each.parents))
    return revision.make(row.id, parents, head.state or row.state)


def _rows(old: View) -> Iterator[tuple[str, bytes, bool]]:
    for key, data, is_sound in old.rows.unchecked_items():
        if revision.is_entry_id(entry := key.decode(errors="replace")):
            yield entry, data, is_sound


def _nodes(old: View, entry: str) -> Iterator[tuple[int, Node]]:
    with suppress(Malformed):
        yield from nodes_of(old, entry)
