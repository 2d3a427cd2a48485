"""What this machine has read, in a store of its own: never synced, and in no writer's way."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.log.codec import digest, pack
from memsync.log.memory import MemoryStore
from memsync.log.store import Store, is_unwritable
from memsync.log.tables import Txn
from memsync.usage.ledger import Ledger, Use

# The ledger has tables here too, so that a packet costs one flush.
_DAYS, _SESSIONS, _BY_AGE, _NOTES = b"d", b"s", b"a", b"n"
_SESSION_LIFE = 30 * 86_400_000  # as long as Claude Code can resume one
_MOST_SENT = 2000


class Session:
    """What hooks have told one session of an editor. It holds ids and hashes, never text."""

    def __init__(self) -> None:
        self.sent: dict[str, bytes] = {}  # by id, a hash of what the entry said
        self.start: tuple[str, int] | None = None  # the latest briefing's cause and time
        self.is_compacted = False  # since that briefing
        self.prompt: tuple[bytes, tuple[str, ...]] = (b"", ())  # a hash, and the ids it brought
        self.news: tuple[bytes, int, int] | None = None  # the user's: view epoch, change, time


class Usage:
    def __init__(self, local: Path) -> None:
        self._folder = local / "usage"

    @cached_property
    def _store(self) -> Store:
        return Store(self._folder, create=True)

    def _read(self) -> AbstractContextManager[Txn]:
        """It is empty if there is none yet, and none can be made."""
        try:
            return self._store.read()
        except MemsyncError as error:
            if not is_unwritable(error) or Store.exists(self._folder):
                raise

        return MemoryStore().read()

    def note_packet(self, use: Use, saved: int, worktree: bytes) -> None:

        with self._store.write() as txn:
            Ledger(txn).remember(use, worktree)
            days, day = txn.table(_DAYS), _today()
            before = days.load(day, (0, 0, 0))
            days.save(day, (before[0] + 1, before[1] + use.tokens, before[2] + saved))

    @contextmanager
    def ledger(self, *, write: bool = False) -> Iterator[Ledger]:

        with self._store.write() if write else self._read() as txn:
            yield Ledger(txn)

    def days(self) -> dict[str, tuple[int, ...]]:
        """Packets, tokens compiled and tokens saved, by local date, oldest first."""
        with self._read() as txn:
            days = txn.table(_DAYS)
            return {day.decode(): days.load(day) for day, _ in days.items()}

    def totals(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The same for today, and ever."""
        days, none = self.days(), (0, 0, 0)
        ever = tuple(map(sum, zip(none, *days.values(), strict=True)))
        return days.get(_today().decode(), none), ever

    def absorb(self, other: Usage, name: bytes) -> None:
        """Add what another clone recorded. Under the same `name` it is added only once."""

        with other._store.read() as theirs, self._store.write() as ours:
            if ours.table(_NOTES).get(b"absorbed" + name) is not None:
                return
            ours.table(_NOTES).put(b"absorbed" + name)
            Ledger(ours).absorb(Ledger(theirs))
            for day, _ in theirs.table(_DAYS).items():
                counts = (txn.table(_DAYS).load(day, (0, 0, 0)) for txn in (ours, theirs))
                ours.table(_DAYS).save(day, tuple(map(sum, zip(*counts, strict=True))))
            for table in (_SESSIONS, _BY_AGE, _NOTES):
                ours.table(table).put_all(theirs.table(table).items())

    @contextmanager
    def session(self, name: str) -> Iterator[Session]:
        """Saved when the block ends. Any other caller waits until then.

        Where nothing can be saved, it is as it last was, so an entry may be sent twice.
        """
        key = digest("session", name.encode(errors="replace"), 16)
        with ExitStack() as stack:
            try:
                txn = stack.enter_context(self._store.write())
                _expire(txn)
            except MemsyncError as error:
                if not is_unwritable(error):
                    raise
                txn = stack.enter_context(self._read())
            sessions, notes, session = txn.table(_SESSIONS), txn.table(_NOTES), Session()
            saved, fields = sessions.load(key, (0, {}))
            vars(session).update(fields, news=notes.load(b"news"))
            before = pack(vars(session))
            yield session
            # Most prompts bring nothing, and cost no flush.
            if txn.writable and pack(vars(session)) != before:
                session.sent = dict(list(session.sent.items())[-_MOST_SENT:])
                fields, moment = dict(vars(session)), now()
                notes.save(b"news", fields.pop("news"))
                sessions.save(key, (moment, fields))
                txn.table(_BY_AGE).delete(saved.to_bytes(8) + key)
                txn.table(_BY_AGE).put(moment.to_bytes(8) + key)


def _expire(txn: Txn) -> None:
    by_age, limit = txn.table(_BY_AGE), max(0, now() - _SESSION_LIFE).to_bytes(8)
    for key, _ in list(takewhile(lambda item: item[0] < limit, by_age.items())):
        by_age.delete(key)
        txn.table(_SESSIONS).delete(key[8:])


def _today() -> bytes:
    return time.strftime("%Y-%m-%d").encode()
