"""The daemon's tie to one remote: a live websocket or a polled git host, kept up for ever."""

from __future__ import annotations

import asyncio
import logging
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from memsync.brain.entry import iso
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.sync import live
from memsync.sync.addresses import display_url, is_websocket
from memsync.sync.room import Room
from memsync.team.exchange import exchange, note_refusal, note_sync

FIRST_WAIT, LONGEST_WAIT, LONGEST_WAIT_IF_REFUSED = 0.25, 20.0, 120.0
SHORTEST_POLL, LONGEST_POLL = 2.0, 30.0
# Behind a balancer, a team that failed over to a spare relay has to find its way back.
LONGEST_CONNECTION = 600.0
_NOTE_DELAY = 0.2  # so that a burst of records costs one note of what the remote holds

T = TypeVar("T")

_log = logging.getLogger("memsync.daemon")


def backoff(failures: int, longest: float, chance: random.Random | None = None) -> float:
    """Seconds to wait. The jitter keeps a team from all returning to a relay at one instant."""
    return min(longest, FIRST_WAIT * 2.0 ** min(failures, 20)) * (chance or random).uniform(0.5, 1)


class Link:
    def __init__(
        self, url: str, workspace: LiveWorkspace, room: Room, changed: Callable[[], None]
    ) -> None:
        self._url, self._workspace, self._room, self._changed = url, workspace, room, changed
        self.report: dict[str, Any] = {"state": "connecting"}
        self._failures = 0
        self._nudged = asyncio.Event()
        room.unheard.add(self)
        self.task = asyncio.create_task(self._keep())
        self.task.add_done_callback(lambda _: self._heard())

    def nudge(self) -> None:
        """There is something new to send, so do not wait out a pause."""
        self._nudged.set()

    async def _keep(self) -> None:
        while True:
            try:
                await (self._hold() if is_websocket(self._url) else self._poll())
                continue
            except MemsyncError as error:
                await asyncio.to_thread(partial(note_refusal, self._workspace.project), error)
                message, refused = f"{error.message} ({error.hint})", error.code != "unreachable"
            except Exception as error:  # one remote's surprise must not end the others
                _log.exception("%s: unexpected failure", display_url(self._url))
                message, refused = f"unexpected {type(error).__name__}: {error}", True
            if (self.report["state"], self.report.get("error")) != ("retrying", message):
                _log.warning("%s", message)
            self._set("retrying", error=message, error_time=iso(now()))
            wait = backoff(self._failures, LONGEST_WAIT_IF_REFUSED if refused else LONGEST_WAIT)
            self._failures += 1
            self._nudged.clear()
            await asyncio.sleep(min(wait, 1))
            await self._pause(wait - 1)

    async def _hold(self) -> None:
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(LONGEST_CONNECTION * random.uniform(0.8, 1.2)),
                live.connected(
                    self._url, self._room.replica, self._workspace.project.device
                ) as socket,
            ):
                stay = live.LiveConversation(socket, self._room, self._url)
                noting = asyncio.create_task(self._note(stay))
                try:
                    await stay.run()
                finally:
                    noting.cancel()

    async def _note(self, stay: live.LiveConversation) -> None:
        noted = None
        while True:
            await stay.stirred.wait()
            stay.stirred.clear()
            if (held := stay.session.held_if_level()) is not None and held != noted:
                with suppress(MemsyncError):  # a full disk shows when records are stored
                    await asyncio.to_thread(
                        partial(note_sync, self._workspace.project), self._url, held
                    )
                    noted = held
                self._working("live")
            await asyncio.sleep(_NOTE_DELAY)

    async def _poll(self) -> None:
        interval = SHORTEST_POLL
        while self._room.unheard - {self}:  # only pull, until the others have told their news
            pull = partial(exchange, self._workspace.project, [self._url], send=False, receive=True)
            await _in_background(pull)
            self._heard()
            if self._room.unheard:
                await asyncio.sleep(SHORTEST_POLL)
        while True:
            self._nudged.clear()
            moved = await _in_background(lambda: self._workspace.poll(self._url))
            self._working("polling")
            interval = SHORTEST_POLL if moved else min(LONGEST_POLL, interval * 1.5)
            await self._pause(interval * random.uniform(0.8, 1.2))

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._nudged.wait(), max(0, seconds))

    def _working(self, state: str) -> None:
        self._failures = 0
        if self.report["state"] != state:
            _log.info("%s is in sync", display_url(self._url))
            self._set(state)

    def _set(self, state: str, **more: str) -> None:
        self.report |= {"state": state, **more}
        self._heard()
        self._changed()

    def _heard(self) -> None:
        """The remote has answered or failed, so the other links need not wait for its news."""
        if self in self._room.unheard:
            self._room.unheard.remove(self)
            self._room.wake()


async def _in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a git host that hangs cannot hold up the daemon's exit."""
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(done)
