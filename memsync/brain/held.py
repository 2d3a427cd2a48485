"""Held work: revisions that have no effect because their seat was removed or its join was void."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memsync.brain import revision
from memsync.brain.catchup import catch_up, merged_row
from memsync.brain.entry import Entry
from memsync.brain.history import History, nodes_of, read_revision
from memsync.brain.revision import Revision
from memsync.brain.state import changed
from memsync.brain.validity import Validity
from memsync.brain.view import Credit, View
from memsync.log.admission import drop_body
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.codec import Malformed, digest
from memsync.log.membership_fields import fields_of
from memsync.log.record import Header
from memsync.log.roster import roster_of

# In a private log's meta table, followed by a team entry's id, a NUL and the id of a held
# revision. The value is the id of that revision's private copy.
_COPY = b"held copy "


class Held(NamedTuple):
    """A held revision, with the header and the number of its record."""

    revision: Revision
    credit: Credit
    header: Header
    number: int


def held_work(view: View, device: bytes | None = None) -> dict[str, list[Held]]:
    """Returns each entry's held revisions, parents first: all of them, or those of one device."""
    devices = roster_of(view.log).devices_with_lost_seats()
    if device is not None:
        devices &= {device}
    by_entry: dict[str, dict[bytes, Held]] = {}
    for each in sorted(_without_effect(view.log, devices), key=lambda each: each.number):
        by_entry.setdefault(each.revision.entry, {}).setdefault(each.revision.id, each)
    found = {}
    for entry, revisions in by_entry.items():
        history = History(view, entry)
        # A revision has effect after all once it is adopted, or a teammate has built on it.
        settled_ids = history.nodes.keys() | history.hidden
        if held := [each for id_, each in revisions.items() if id_ not in settled_ids]:
            found[entry] = held
    return found


def _without_effect(log: Log, devices: Iterable[bytes]) -> Iterator[Held]:
    validity, seats = Validity(log), roster_of(log).seats
    for device in devices:
        erased: set[bytes] = set()  # by their author, whose erase may have no effect either
        for number in log.between(log.tip_ids(device), ()):  # membership records come first
            record = log.get(number)
            seat = seats.get(record.header.seat or b"")
            if record.header.type == "erase":
                erased.update((fields_of(record) or {}).get("records", ()))
            if record.header.membership or record.id in erased:
                continue
            if seat and seat.role != "reader" and not validity.counts(number, record):
                with suppress(Malformed):
                    yield Held(*read_revision(log, record), record.header, number)


def as_entry(view: View, held: Sequence[Held]) -> Entry:
    """Returns an entry as its held revisions left it."""
    entry, ids = held[0].revision.entry, {each.revision.id for each in held}
    nodes = [(n, node._replace(counts=node.id in ids)) for n, node in nodes_of(view, entry)]
    return view.entry(merged_row(History(view, entry, nodes), 0))


def adopt(view: View, admin: Author, held: Sequence[Held]) -> None:
    """Writes held revisions again under the admin's seat, with their author's credit."""
    for each in held:
        write_again(admin, each.revision, each.credit._replace(claimed=view.author(each.credit)))
    catch_up(view)


def write_again(author: Author, written: Revision, credit: Credit) -> int:
    """Appends a revision with the credit that it had, and returns its record's number."""
    body = {**revision.carrying(written), "via": credit.via, "time": credit.time}
    return author.write("revision", body | ({"author": credit.claimed} if credit.claimed else {}))


class PrivateCopies:
    """The private entries in which a device keeps its own held work readable."""

    def __init__(self, author: Author) -> None:
        self._author, self._log, self._view = author, author.log, View(author.log)
        catch_up(self._view)
        self._copies: dict[str, dict[bytes, bytes]] = {}
        for key, copy in self._log.meta.items(_COPY):
            entry, _, original = key.partition(b"\0")
            self._copies.setdefault(entry.decode(), {})[original] = copy

    def was_changed(self, held: Held) -> bool:
        """Whether this revision has a copy, in an entry that its owner has edited or erased."""
        entry = held.revision.entry
        return held.revision.id in self._copies.get(entry, ()) and not self._is_untouched(entry)

    def match(self, work: dict[str, list[Held]]) -> None:
        """Copies what is held, and drops each unedited copy of what no longer is."""
        spare = [entry for entry in self._copies if entry not in work and self._is_untouched(entry)]
        for entry in spare:
            for number, _ in nodes_of(self._view, _copy_id(entry)):
                drop_body(self._log, number, is_copy=True)
            for original in self._copies.pop(entry):
                self._log.meta.delete(_key(entry, original))
        for held in work.values():
            for each in held:
                self._copy(each)
        catch_up(self._view, afresh=bool(spare))

    def _copy(self, held: Held) -> None:
        original = held.revision
        copies = self._copies.setdefault(original.entry, {})
        if original.id in copies:
            return
        parents = tuple(copies[parent] for parent in original.parents if parent in copies)
        state = changed(original.state, locked=False, supersedes=())
        copy = revision.make(_copy_id(original.entry), parents, state)
        write_again(self._author, copy, held.credit)
        copies[original.id] = copy.id
        self._log.meta.put(_key(original.entry, original.id), copy.id)

    def _is_untouched(self, entry: str) -> bool:
        present = {node.id for _, node in nodes_of(self._view, _copy_id(entry))}
        return present == set(self._copies[entry].values())


def _copy_id(entry: str) -> str:
    return digest("held-id", entry.encode(), 10).hex()


def _key(entry: str, original: bytes) -> bytes:
    return _COPY + entry.encode() + b"\0" + original
