"""The exchange between two replicas, as a state machine that does no I/O.

Each side sends `tips`, answers the other's with `want`, and answers the other's `want` with
`records` and `end`. Every `records` is answered by an `ack` once it is on disk. A side that
asked for `live` goes on getting `records` after the `end`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from memsync.errors import MemsyncError
from memsync.log.admission import Intake, missing_bodies
from memsync.log.chains import Log
from memsync.log.codec import Malformed, split
from memsync.sync import frames
from memsync.sync.frames import Frame
from memsync.sync.replica import Replica, Tally

_MOST_IDS = 20_000

# By cursor: the frame that follows it, the cursor after that, and whether more follows.
Made = dict[int, tuple[bytes | None, int, bool]]


class Session:
    def __init__(
        self,
        replica: Replica,
        *,
        send: bool = True,
        receive: bool = True,
        live: bool = False,
        patient: bool = False,
    ) -> None:
        """A `patient` side holds its records back until the other's `end`, so that a driver
        which cannot read while it writes never stalls the other side."""
        self.replica = replica
        self.sent, self.received = Tally(), Tally()
        self.held: list[bytes] = []  # tips that the other side is known to hold
        self.unacknowledged = 0
        self._send, self._receive, self._live, self._patient = send, receive, live, patient
        self._expected = ["tips"]
        self._plan: deque[int] | None = None
        self._ended = self._heard_end = self._forward = False
        self._behind = True
        self._theirs: set[int] = set()  # past the cursor, but not worth sending back
        with replica.store.read() as txn:
            log = Log(txn)
            self._cursor, self._tips, self._repaired = log.last, log.tips(), log.repaired
        self._queue = deque([frames.encode("tips", tips=b"".join(c + t for c, t in self._tips))])

    @property
    def settled(self) -> bool:
        """Whether both sides have all that was asked for."""
        return self._ended and self._heard_end and not self.unacknowledged and not self._queue

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def decode(self, data: bytes | str) -> Frame:
        return frames.decode(data, *self._expected)

    def handle(self, frame: Frame) -> None:
        try:
            match frame["type"]:
                case "tips":
                    self._ask(split(frame["tips"], 40))
                    self._expected = ["want"]
                case "want":
                    self._prepare(frame)
                    self._expected = ["records", "ack", "end"]
                case "records":
                    self.stored(self.replica.receive(frame["records"]))
                case "ack":
                    self._acknowledged(frame)
                case "end":
                    self._heard_end = True
                    self._expected = ["records", "ack"]
        except Malformed as error:
            raise frames.violation(str(error)) from None

    def stored(self, intake: Intake) -> None:
        """A `records` message is on disk. A driver that stores them itself calls this."""
        self.received.add(intake)
        if self._forward:
            self._theirs.update(number for number in intake.numbers if number > self._cursor)
        self._queue.append(
            frames.encode(
                "ack",
                changes=intake.changes,
                membership=intake.membership,
                refused=intake.refused,
                reason=intake.reason,
            )
        )

    def outgoing(self, *, look: bool = True, made: Made | None = None) -> bytes | None:
        """The next frame to send. Records are read as they are asked for, so none queue up.

        A driver that knows the log has not grown since its last call need not `look`. One with
        many live sessions gives them one `made`, and empties it whenever the log changes.
        """
        self._behind |= look
        if self._queue:
            return self._queue.popleft()
        if self._plan is None or (self._patient and not self._heard_end):
            return None
        if self._plan:
            data = self._frame(self._planned)
        elif not self._ended:
            self._ended = True
            return frames.encode("end")
        elif not (self._forward and self._behind):
            return None
        elif made is None or self._theirs:
            data = self._frame(self._news)
        elif (start := self._cursor) in made:
            data, self._cursor, self._behind = made[start]
        else:
            data = self._frame(self._news)
            if len(data or b"") <= frames.PIECE:
                made[start] = data, self._cursor, self._behind
        self.unacknowledged += data is not None
        return data

    def _frame(self, source: Callable[[Log], Iterator[bytes]]) -> bytes | None:
        with self.replica.store.read() as txn:
            log = Log(txn)
            if log.repaired != self._repaired:  # the cursor and the plan are in the old numbers
                raise MemsyncError("unreachable", "the store was repaired meanwhile", "sync again")
            batch = frames.take_batch(source(log))
            self._behind = self._cursor < log.last
        return frames.encode("records", records=batch) if batch else None

    def _planned(self, log: Log) -> Iterator[bytes]:
        while self._plan:
            yield log.raw(self._plan.popleft())

    def _news(self, log: Log) -> Iterator[bytes]:
        for number, raw in log.since(self._cursor):
            self._cursor = number
            if number in self._theirs:
                self._theirs.remove(number)
            else:
                yield raw

    def _ask(self, rows: list[bytes]) -> None:
        self.held = [row[8:] for row in rows]
        with self.replica.store.read() as txn:
            log = Log(txn)
            unknown = [row for row in rows if not log.find(row[8:])]
            # They may be ahead on these chains, or we may have forked from them. In case of a
            # fork, name our records at doubling distances: they stop at the first they know.
            unsure, theirs = {row[:8] for row in unknown}, set(self.held)
            marks = (
                mark
                for chain, tip in self._tips
                if chain in unsure and tip not in theirs
                for mark in _marks(log, tip)
            )
            have = b"".join(islice(marks, _MOST_IDS))
            bodies = b"".join(islice(missing_bodies(log), _MOST_IDS if self._receive else 0))
        wanted = b"".join(row[8:] for row in unknown) if self._receive else b""
        self._queue.append(
            frames.encode("want", tips=wanted, have=have, bodies=bodies, live=self._live)
        )

    def _prepare(self, want: Frame) -> None:
        if not self._send:
            self._plan = deque()
            return
        self._forward = want["live"]
        tips, have, bodies = (split(want[name], 32) for name in ("tips", "have", "bodies"))
        with self.replica.store.read() as txn:
            log = Log(txn)
            plan = log.between(tips, self.held + have)
            asked = filter(None, map(log.find, dict.fromkeys(bodies)))
            plan += (number for number in asked if log.get(number).body is not None)
        # Set once and whole: a driver may run this in a thread, and an empty plan means `end`.
        self._plan = deque(plan)

    def _acknowledged(self, ack: Frame) -> None:
        if not self.unacknowledged:
            raise frames.violation("an ack for nothing")
        self.unacknowledged -= 1
        tally = Tally()
        tally.changes, tally.membership = ack["changes"], ack["membership"]
        tally.refused, tally.reason = ack["refused"], ack["reason"][:200]
        self.sent.add(tally)

    def held_if_level(self) -> list[bytes] | None:
        """In a live session: our tips, if the other side has acknowledged all there is."""
        if not self.settled or self.sent.refused:
            return None
        with self.replica.store.read() as txn:
            log = Log(txn)
            is_level = (log.last, log.repaired) == (self._cursor, self._repaired)
            return log.tip_ids() if is_level else None

    def known_held(self) -> list[bytes]:
        """Once settled: tips that the other side holds, ours included if it took them all."""
        delivered = self._send and not self.sent.refused
        return list(dict.fromkeys(self.held + [tip for _, tip in self._tips if delivered]))


def _marks(log: Log, tip: bytes) -> Iterator[bytes]:
    number, distance, due = log.parent(log.find(tip)), 1, 1
    while number:
        if distance == due:
            due *= 2
            yield log.get(number).id
        number, distance = log.parent(number), distance + 1
