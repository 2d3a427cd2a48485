"""One team's log with live connections on it: commits in groups, and wakes each on news."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

from memsync.errors import MemsyncError
from memsync.log.admission import Intake
from memsync.sync import frames
from memsync.sync.replica import Replica
from memsync.sync.session import Session

STALL_TIMEOUT = 30.0
_WINDOW = 64  # frames sent to a live reader ahead of its acks


class Room:
    def __init__(self, replica: Replica, after_commit: Callable[[], object] | None = None) -> None:
        """`after_commit` runs in the committing thread whenever membership has changed."""
        self.replica = replica
        self.membership_changes = 0
        self._after_commit = after_commit or replica.scrub
        self._wakers: set[asyncio.Event] = set()
        self._waiting: list[tuple[Sequence[bytes], asyncio.Future[Intake]]] = []
        self._committer: asyncio.Task[None] | None = None

    def wake(self, *, membership: bool = False) -> None:
        """The log has grown."""
        self.membership_changes += membership
        for waker in self._wakers:
            waker.set()

    async def commit(self, raws: Sequence[bytes]) -> Intake:
        """Store records. Whatever arrives during one flush of the disk shares the next."""
        done: asyncio.Future[Intake] = asyncio.get_running_loop().create_future()
        self._waiting.append((raws, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_all())
        return await done

    async def drain(self) -> None:
        if self._committer:
            await self._committer

    async def converse(
        self,
        socket: Connection,
        session: Session,
        *,
        check: Callable[[], None] = lambda: None,
        on_records: Callable[[Sequence[bytes]], None] = lambda _: None,
        on_frame: Callable[[], None] = lambda: None,
    ) -> None:
        """Run a session until the connection ends.

        `check` raises if the other side is no longer welcome; it runs before anything that
        follows a change of membership is sent. `on_records` may refuse a batch by raising.
        """
        waker = asyncio.Event()
        self._wakers.add(waker)

        async def write() -> None:
            checked = self.membership_changes
            while True:
                waker.clear()
                while session.backlog or session.unacknowledged < _WINDOW:
                    data = session.outgoing()
                    if checked != self.membership_changes:
                        checked = self.membership_changes
                        check()
                    if data is None:
                        break
                    await send(socket, data)
                on_frame()
                if session.unacknowledged < _WINDOW:
                    await waker.wait()
                    continue
                async with asyncio.timeout(STALL_TIMEOUT):
                    while session.unacknowledged >= _WINDOW and not session.backlog:
                        waker.clear()
                        await waker.wait()

        async def read() -> None:
            async for data in socket:
                frame = session.decode(data)
                if frame["type"] == "records":
                    on_records(frame["records"])
                    session.stored(await self.commit(frame["records"]))
                    if session.backlog > _WINDOW * 16:
                        raise frames.violation("it sends without reading")
                elif frame["type"] in ("tips", "want"):  # these walk the log
                    await asyncio.to_thread(session.handle, frame)
                else:
                    session.handle(frame)
                waker.set()

        tasks = [asyncio.create_task(write()), asyncio.create_task(read())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._wakers.discard(waker)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        errors = [error for task in done if (error := task.exception())]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, ConnectionClosed))

    async def _commit_all(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                intakes = await asyncio.to_thread(self._store, [raws for raws, _ in group])
            except Exception as error:
                for _, done in group:
                    if not done.done():
                        done.set_exception(error)
                continue
            for (_, done), intake in zip(group, intakes, strict=True):
                if not done.done():
                    done.set_result(intake)
            self.wake(membership=any(intake.membership for intake in intakes))

    def _store(self, groups: list[Sequence[bytes]]) -> list[Intake]:
        intakes = self.replica.receive_together(groups)
        if any(intake.membership for intake in intakes):
            self._after_commit()
        return intakes


async def send(socket: Connection, data: bytes) -> None:
    """Send a frame, or give up on a reader that has taken nothing for too long."""
    async with asyncio.timeout(STALL_TIMEOUT) as limit:
        if len(data) <= frames.PIECE:
            await socket.send(data)
            return

        def pieces() -> Iterator[bytes]:
            for piece in frames.pieces(data):
                limit.reschedule(asyncio.get_running_loop().time() + STALL_TIMEOUT)
                yield piece

        await socket.send(pieces())


async def refuse(socket: Connection, error: MemsyncError) -> None:
    try:
        async with asyncio.timeout(2):
            await socket.send(frames.encode_error(error))
    except (ConnectionClosed, TimeoutError):
        socket.transport.abort()
