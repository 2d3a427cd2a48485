"""Finds the sound records and keys in a damaged file, and puts them into a new log.

A record is proved by its signature and the hash of its body, and a key by its id, so they can be
taken from anywhere in the file: free pages often hold an older copy of a page that was lost.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memsync.log import keyring
from memsync.log.admission import Intake, admit, forgery_reason
from memsync.log.chains import LOCAL, PREFIX, PRIVATE, TEAM, Log, now
from memsync.log.codec import Malformed
from memsync.log.crypto import KeyPair
from memsync.log.damage import bit_flips
from memsync.log.memory import MemoryStore
from memsync.log.pages import Pages
from memsync.log.record import DROPPED, MAX_RECORD, Record, body_hash, decode, key_id

# A packed list of three, whose first item is the packed header, up to the team's id.
_RECORD_START = re.compile(rb"\x93(?:\xc4.|\xc5..|\xc6....)\x9d.\xc4\x10", re.DOTALL)
_LENGTH_SIZES = {0xC4: 1, 0xC5: 2, 0xC6: 4}  # of msgpack's binary types
_LOG_KEY = re.compile(rb"(.)(%b|%b|%b.{8})(.*)" % (TEAM, LOCAL, PRIVATE), re.DOTALL)
_MAX_CORRECTED_RECORDS, _MAX_CORRECTED_SIZE = 8, 8192  # trying every bit takes up to a second


class SalvagedRecord(NamedTuple):
    """An intact record from a damaged file, and when it had arrived there."""

    record: Record
    arrived: int


class Salvage:
    """What is left of a store. `teams` has the id of each of its logs, by name."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        with MemoryStore(dict(pages.rows)).read() as txn:
            self._txn = txn
        self._live: set[bytes] = set()  # the ids of the records in `pages.rows`
        self._found: dict[bytes, SalvagedRecord] = {}
        self._by_bytes: dict[bytes, Record | None] = {}
        self._find_records()
        self.teams = self._find_logs()

    def old_log(self, name: bytes) -> Log:
        """Returns the log as the damaged file has it. Any of its rows may be missing or wrong."""
        return Log(self._txn, name)

    def old_ids(self, name: bytes) -> dict[int, bytes]:
        """Returns the ids that the log had, by number, as far as its index is left."""
        return {int.from_bytes(number): id_ for id_, number in self._txn.table(b"i" + name).items()}

    def old_length(self, name: bytes) -> int:
        """Returns how many records the log had: the median of three counts, as one may be wrong."""
        numbers = [int.from_bytes(key) for key, _ in self._txn.table(b"~" + name).items()]
        counts = self.old_log(name).last, len(self.old_ids(name)), max(numbers, default=0)
        return sorted(counts)[1]

    def records(self, name: bytes) -> list[SalvagedRecord]:
        """Returns a log's intact records in their old order, without the erased bodies."""
        old, ids = self.old_log(name), self.old_ids(name)
        numbers = {id_: number for number, id_ in ids.items()}
        erased = {ids.get(number) for number in old.hollow()}
        erased.update(id_ for id_, _ in self.old_log(TEAM).meta.items(DROPPED))
        # With a whole index, a record that only free pages hold was deleted or never committed.
        is_index_whole = self._pages.is_latest and 0 < old.last == len(ids)
        # An unsent record may have been replaced by one under a safer key, with the same place.
        places = {_position(self._found[id_].record) for id_ in self._live}
        kept = []
        for id_, found in self._found.items():
            if found.record.header.team != self.teams.get(name):
                continue
            if id_ in self._live:
                kept.append(found)
            elif id_ in erased:
                kept.append(found._replace(record=found.record._replace(body=None)))
            elif id_ in numbers or not (is_index_whole or _position(found.record) in places):
                kept.append(found)
        last = len(ids) + len(kept)
        return sorted(
            kept,
            key=lambda f: (numbers.get(f.record.id, last), f.arrived, f.record.header.position),
        )

    def unsent_ids(self) -> set[bytes]:
        """Returns the team's records that are known never to have left the store."""
        old, ids = self.old_log(TEAM), self.old_ids(TEAM)
        records = (self._by_bytes.get(old.raw(number)) for number in old.unsent())
        return {ids[n] for n in old.unsent() if n in ids} | {each.id for each in records if each}

    def restore_keys(self, log: Log, records: Iterable[SalvagedRecord], device: KeyPair) -> None:
        """Gives `log` the keys that these records name, where they can be found."""
        for name in {found.record.header.key for found in records} - {None}:
            candidates = self._key_candidates(log, name or b"", device)
            if key := next((key for key in candidates if key_id(key) == name), None):
                keyring.hold(log, key)

    def _key_candidates(self, log: Log, name: bytes, device: KeyPair) -> Iterator[bytes]:
        yield keyring.private_key(log, device)
        stored = [key[:32] for _, key in self.old_log(log.name).keys.items()]
        yield from stored
        for match in re.finditer(re.escape(log.name + name), self._pages.data):
            yield self._pages.data[match.end() : match.end() + 32]
        for key in stored:
            yield from bit_flips(key)

    def _find_records(self) -> None:
        data, unsound = self._pages.data, []
        for _, stored in self._txn.table(b"~").items():
            if record := self._add(stored):
                self._live.add(record.id)
            elif len(stored) <= _MAX_CORRECTED_SIZE:
                unsound.append(stored)
        for stored in islice(unsound, _MAX_CORRECTED_RECORDS):
            for raw in filter(_verified, bit_flips(stored[PREFIX.size :])):
                self._add(stored[: PREFIX.size] + raw)
                break
        for match in _RECORD_START.finditer(data, PREFIX.size):
            self._add(data[match.start() - PREFIX.size : _end_of_record(data, match.start())])

    def _add(self, stored: bytes) -> Record | None:
        raw = stored[PREFIX.size :]
        if raw not in self._by_bytes:
            self._by_bytes[raw] = _verified(raw)
        if record := self._by_bytes[raw]:
            known = self._found.get(record.id)
            # Only an erase takes a body from a local log. The team's log names what was erased.
            is_local = record.header.seat is None and not record.header.membership
            if not known:
                self._found[record.id] = SalvagedRecord(
                    record, min(PREFIX.unpack_from(stored)[1], now())
                )
            elif record.hollow if is_local else record.id not in self._live and not record.hollow:
                self._found[record.id] = known._replace(record=record)
        return record

    def _find_logs(self) -> dict[bytes, bytes]:
        """Returns each log's team id, by a vote of the rows that name both. Free pages go last."""
        teams: dict[bytes, bytes] = {}
        for rows in (self._pages.rows.items(), self._pages.every_row()):
            votes = Counter(filter(None, (self._name_and_team(key, value) for key, value in rows)))
            for (name, team), _ in votes.most_common():
                if name not in teams and team not in teams.values():
                    teams[name] = team
        # A log that has moved to another store leaves an empty id, and its records in free pages.
        return {n: team for n, team in teams.items() if self.old_log(n).meta.get(b"team") != b""}

    def _name_and_team(self, key: bytes, value: bytes) -> tuple[bytes, bytes] | None:
        if not (match := _LOG_KEY.fullmatch(key)):
            return None
        table, name, rest = match.groups()
        if (table, rest, len(value)) == (b"m", b"team", 16):
            return name, value
        if table == b"i" and rest in self._found:
            return name, self._found[rest].record.header.team
        record = self._by_bytes.get(value[PREFIX.size :]) if table == b"~" else None
        return (name, record.header.team) if record else None


def take_in(log: Log, waiting: list[SalvagedRecord]) -> list[SalvagedRecord]:
    """Admits these records, and returns those that depend on one which is missing."""
    while True:
        admit(log, [found.record for found in waiting], Intake())
        left = []
        for found in waiting:
            if number := log.find(found.record.id):
                log.set_arrived(number, found.arrived)
            else:
                left.append(found)
        if len(left) == len(waiting):
            return left
        waiting = left


def _position(record: Record) -> tuple[bytes, int, int]:
    return record.header.chain, record.header.position, record.header.time


def _verified(raw: bytes) -> Record | None:
    with suppress(Malformed):
        record = decode(raw)
        # The hash costs far less than the signature, so it goes first.
        is_intact = record.body is None or body_hash(record.body) == record.header.body_hash
        if is_intact and not forgery_reason(record):
            return record
    return None


def _end_of_record(data: bytes, start: int) -> int:
    at = start + 1
    for _ in ("header", "signature", "body"):
        size = _LENGTH_SIZES.get(int.from_bytes(data[at : at + 1]), 0)
        at += 1 + size + int.from_bytes(data[at + 1 : at + 1 + size])
    return min(at, start + MAX_RECORD)
