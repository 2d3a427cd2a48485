"""A room is one team's log and its live connections, which it wakes when records arrive."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.protocol import State

from memsync.errors import MemsyncError
from memsync.log.admission import Intake
from memsync.sync import frames
from memsync.sync.replica import Replica
from memsync.sync.session import Made, Session

STALL_TIMEOUT = 30.0
_GOODBYE_TIMEOUT = 2.0
_WINDOW = 64  # frames sent to a reader ahead of its acks
_READ_AHEAD = 256 << 10  # bytes taken from one writer while its earlier ones wait for the disk
_MAX_PENDING_ACKS = 4096
_SMALL_COMMIT_BYTES = 4096
_FAST_COMMIT_SECONDS = 0.003


class Room:
    def __init__(
        self, replica: Replica, tidy: Callable[[], object] | None = None, *, alone: bool = False
    ) -> None:
        """`tidy` clears out what an erase leaves, before the erase is acknowledged.

        `alone` says that no other process writes to the store, so no commit waits for one.
        """
        self._alone, self._disk_is_fast = alone, False
        self.replica = replica
        self.news = 0  # counts the times that the log grew
        self.membership_changes = 0
        self.closed: MemsyncError | None = None
        self.on_intake: Callable[[Intake], None] = lambda _: None
        self.wakers: set[asyncio.Event] = set()
        self.made: Made = {}
        self.unheard: set[object] = set()  # a daemon's links that are still on their first try
        self.tidy = tidy or replica.scrub
        self._waiting: list[tuple[Sequence[bytes], asyncio.Future[Intake]]] = []
        self._committer: asyncio.Task[None] | None = None

    def wake(self, *, membership: bool = False) -> None:
        self.news += 1
        self.made.clear()
        self.membership_changes += membership
        for waker in self.wakers:
            waker.set()

    def close(self, why: MemsyncError) -> None:
        self.closed = why
        self.wake()

    def commit(self, raws: Sequence[bytes]) -> asyncio.Future[Intake]:
        """Stores records, in order. Whatever arrives during one flush shares the next."""
        done: asyncio.Future[Intake] = asyncio.get_running_loop().create_future()
        self._waiting.append((raws, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_all())
        return done

    async def drain(self) -> None:
        if self._committer:
            await self._committer

    async def release(self) -> None:
        """Releases the unsent records, unless another remote may be about to report a removal."""
        await asyncio.shield(self.drain())
        if not self.unheard and await asyncio.to_thread(self.replica.release):
            self.wake()

    async def _commit_all(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                intakes = await self._store([raws for raws, _ in group])
            except Exception as error:
                for _, done in group:
                    if not done.done():
                        done.set_exception(error)
                continue
            for (_, done), intake in zip(group, intakes, strict=True):
                self.on_intake(intake)
                if not done.done():
                    done.set_result(intake)
            self.wake(membership=any(intake.membership for intake in intakes))

    async def _store(self, groups: list[Sequence[bytes]]) -> list[Intake]:
        # For a record or two on a quick disk, the trip to a thread costs as much as the commit.
        is_small = sum(len(raw) for raws in groups for raw in raws) < _SMALL_COMMIT_BYTES
        began = time.monotonic()
        if self._alone and is_small and self._disk_is_fast:
            intakes = self.replica.receive_together(groups)
        else:
            intakes = await asyncio.to_thread(self.replica.receive_together, groups)
        self._disk_is_fast = time.monotonic() - began < _FAST_COMMIT_SECONDS
        if any(intake.membership for intake in intakes):
            await asyncio.to_thread(self.tidy)
        return intakes


class Conversation:
    """One session on one connection, reading and writing at once. A subclass adds its rules."""

    def __init__(self, socket: Connection, room: Room, session: Session) -> None:
        self.socket, self.room, self.session = socket, room, session
        self._waker = asyncio.Event()
        self._release_due = asyncio.Event()
        self._unstored_bytes = 0
        self._failure: BaseException | None = None

    def check_welcome(self) -> None:
        """Raises if the other side may not stay. It runs after each change of membership."""

    async def check_records(self, raws: Sequence[bytes]) -> None:
        """Raises to refuse a batch."""

    def at_rest(self) -> None:
        """Is called whenever there is nothing more to send for now."""

    async def run(self) -> None:
        """Runs until the other side closes the connection, or something fails."""
        self.room.wakers.add(self._waker)
        tasks = [asyncio.create_task(self._write()), asyncio.create_task(self._read())]
        if self.room.replica.device:  # a relay writes nothing of its own
            tasks.append(asyncio.create_task(self._release()))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if all(isinstance(task.exception(), ConnectionClosed) for task in done):
                # A refusal may be waiting to be read.
                done |= (await asyncio.wait(tasks[:2], timeout=1))[0]
        finally:
            self.room.wakers.discard(self._waker)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        errors = [error for task in done if (error := task.exception())]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, ConnectionClosed))

    async def _write(self) -> None:
        room, session = self.room, self.session
        news, checked = -1, -1
        while True:
            self._waker.clear()
            if failure := self._failure or room.closed:
                raise failure
            is_stalled = session.unacknowledged >= _WINDOW and not session.backlog
            look, news = (False, news) if is_stalled else (news != room.news, room.news)
            data = None if is_stalled else session.outgoing(look=look, made=room.made)
            if checked != room.membership_changes:
                checked = room.membership_changes
                self.check_welcome()
            if data is not None:
                await send(self.socket, data)
            elif is_stalled:
                async with asyncio.timeout(STALL_TIMEOUT):
                    while session.unacknowledged >= _WINDOW and not session.backlog:
                        self._waker.clear()
                        await self._waker.wait()
            else:
                if session.awaits_release:
                    self._release_due.set()
                self.at_rest()
                await self._waker.wait()

    async def _release(self) -> None:
        while True:
            await self._release_due.wait()
            self._release_due.clear()
            # A connection that died unnoticed has not told us of a removal, and answers no ping.
            await (await self.socket.ping())
            await self.room.release()

    async def _read(self) -> None:
        session = self.session
        async for data in self.socket:
            frame = session.decode(data)
            if frame["type"] == "records":
                await self.check_records(frame["records"])
                size = len(data) + 256
                self._unstored_bytes += size
                stored = self.room.commit(frame["records"])
                stored.add_done_callback(partial(self._stored, size))
                if self._unstored_bytes > _READ_AHEAD:
                    await asyncio.wait([stored])
                if session.backlog > _MAX_PENDING_ACKS:
                    raise frames.violation("it sends without reading")
                continue
            if frame["type"] in ("tips", "want"):  # these walk the log
                await asyncio.to_thread(session.handle, frame)
            else:
                session.handle(frame)
            self._waker.set()

    def _stored(self, size: int, stored: asyncio.Future[Intake]) -> None:
        self._unstored_bytes -= size
        if not stored.cancelled():
            # Acks go in order, so after one batch fails no later one may be acknowledged.
            self._failure = stored.exception() or self._failure
            if self._failure is None:
                self.session.stored(stored.result())
        self._waker.set()


async def send(socket: Connection, data: bytes) -> None:
    """Sends a frame, or gives up on a reader that has taken nothing for too long."""
    # Writing pauses above the library's limit, and resumes only at a quarter of it.
    if len(data) + socket.transport.get_write_buffer_size() < socket.write_limit_high // 4:
        await socket.send(data)  # it cannot wait, and a timer would cost as much as the sending
        return
    async with asyncio.timeout(STALL_TIMEOUT) as limit:
        if len(data) <= frames.PIECE:
            await socket.send(data)
            return

        def pieces() -> Iterator[bytes]:
            for piece in frames.pieces(data):
                limit.reschedule(asyncio.get_running_loop().time() + STALL_TIMEOUT)
                yield piece

        await socket.send(pieces())


async def hang_up(socket: Connection, why: MemsyncError | None = None) -> None:
    """Sends `why` and closes, reading meanwhile: closing on unread data would discard it.

    The library's own time limit on closing starts only once the other side has taken our data.
    """

    async def drain_input() -> None:
        async for _ in socket:
            pass

    try:
        # A frame that was left half sent allows no other.
        with suppress(WebSocketException, TimeoutError):
            async with asyncio.timeout(_GOODBYE_TIMEOUT):
                if why:
                    await socket.send(frames.encode_error(why))
                await asyncio.gather(socket.close(), drain_input(), return_exceptions=True)
    finally:
        if socket.state is not State.CLOSED:
            socket.transport.abort()
