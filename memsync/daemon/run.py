"""The daemon itself: one event loop that follows the store and keeps a link to each remote."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from logging.handlers import RotatingFileHandler

import memsync
from memsync.daemon.control import Files, command_line
from memsync.daemon.links import Link
from memsync.errors import MemsyncError
from memsync.files import locked
from memsync.log import bell
from memsync.log.store import Store
from memsync.sync.addresses import parse_listen, shown, url_of
from memsync.sync.host import Host
from memsync.sync.room import Room
from memsync.workspace.live import LiveWorkspace

TICK = 5.0  # catches a ring that was lost, a sleep, an upgrade and a deleted store
_TICK_WITH_NO_BELL = 0.25
_TEND_EVERY = 3600.0  # invites expire without any record arriving
LOG_BYTES, LOG_FILES = 1 << 20, 3

_log = logging.getLogger("memsync.daemon")


def run(workspace: LiveWorkspace, listen: str | None, announce: Callable[[str], None]) -> None:
    """Run until stopped. After an upgrade, the process becomes the new version."""
    files = Files(workspace.store_folder)
    with _only_daemon(files), _logging_to(files):
        try:
            again = asyncio.run(_Daemon(workspace, files, listen, announce).serve())
        finally:
            files.state.unlink(missing_ok=True)
            bell.remove(workspace.store_folder)
    if again:
        os.execv(sys.executable, command_line(workspace.root, again[0]))


class _Peer(Host):
    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room = room

    def room(self, team: bytes) -> Room | None:
        return self._room if team == self._room.replica.team else None


class _Daemon:
    def __init__(
        self,
        workspace: LiveWorkspace,
        files: Files,
        listen: str | None,
        announce: Callable[[str], None],
    ) -> None:
        self._workspace, self._files, self._announce = workspace, files, announce
        self._listen, self._listening = listen, None if listen is None else ""
        self._room = Room(workspace.replica, workspace.tidy)
        self._links: dict[str, Link] = {}
        self._rung, self._untended = asyncio.Event(), asyncio.Event()
        self._stopping = False
        self._code = _code_stamp()

    async def serve(self) -> tuple[str | None] | None:
        """Returns None to end, or the address with which to begin again."""
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows
                loop.add_signal_handler(number, self._stop)
        self._files.stop.unlink(missing_ok=True)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._room.drain)
            if self._listen is not None:
                host, port = parse_listen(self._listen)
                server = await _Peer(self._room).listen(host, port)
                stack.push_async_callback(Host.shut, server)
                self._listening = url_of(host, next(iter(server.sockets)).getsockname()[1])
                self._announce(f"listening on {self._listening}")
            handle = bell.install(self._workspace.store_folder)
            if handle is not None:
                loop.add_reader(handle, self._hear, handle)
            stack.callback(asyncio.create_task(self._tend()).cancel)
            stack.callback(self._set_links, [])
            _log.info("memsync %s started, as process %d", memsync.__version__, os.getpid())
            self._report()
            again = await self._follow(TICK if handle is not None else _TICK_WITH_NO_BELL)
        _log.info("starting again" if again else "stopped")
        return (self._listening and self._listening.removeprefix("ws://"),) if again else None

    async def _follow(self, tick: float) -> bool:
        seen, woke = None, time.time()
        while not self._stopping and not self._files.stop.exists():
            if not Store.exists(self._workspace.store_folder):
                return False
            team, last, stamp, urls = self._workspace.position()
            if team != self._room.replica.team or await self._is_upgraded():
                return True
            if abs(time.time() - woke) > 6 * TICK:
                _log.info("the machine slept, or its clock was set: connecting again")
                self._set_links([])
            self._set_links(urls)
            if seen != (last, stamp):
                self._room.wake(membership=seen is not None and seen[1] != stamp)
                self._untended.set()
                for link in self._links.values():
                    link.nudge()
            seen, woke = (last, stamp), time.time()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._rung.wait(), tick)
            self._rung.clear()
        return False

    async def _tend(self) -> None:
        """Do now what a reader or the next sync would otherwise have to."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._untended.wait(), _TEND_EVERY)
            self._untended.clear()
            # Keys are passed on only once we have heard the latest about who was removed.
            informed = all(link.report["state"] != "connecting" for link in self._links.values())
            try:
                await asyncio.to_thread(self._workspace.tend, informed)
            except MemsyncError as error:
                _log.warning("%s", error.message)
            except Exception:
                _log.exception("unexpected failure")
            await asyncio.sleep(0.1)

    def _set_links(self, urls: list[str]) -> None:
        if set(urls) != self._links.keys():
            for url in self._links.keys() - set(urls):
                self._links.pop(url).task.cancel()
            for url in set(urls) - self._links.keys():
                self._links[url] = Link(url, self._workspace, self._room, self._link_changed)
            self._report()

    def _link_changed(self) -> None:
        self._untended.set()
        self._report()

    def _report(self) -> None:
        self._files.write(
            {
                "pid": os.getpid(),
                "version": memsync.__version__,
                "listen": self._listen,
                "listening": self._listening,
                "links": {shown(url): link.report for url, link in self._links.items()},
            }
        )

    async def _is_upgraded(self) -> bool:
        """Whether our code was replaced by code that starts: an installer may be halfway."""
        if _code_stamp() in (self._code, None):
            return False
        trial = [sys.executable, "-P", "-c", "import memsync.cli, memsync.daemon.run"]
        with suppress(OSError):
            return not (
                await asyncio.to_thread(subprocess.run, trial, capture_output=True)
            ).returncode
        return False

    def _hear(self, handle: int) -> None:
        with suppress(BlockingIOError):
            os.read(handle, 65536)
        self._rung.set()

    def _stop(self) -> None:
        self._stopping = True
        self._rung.set()


def _code_stamp() -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(memsync.__file__)
        return found.st_ino, found.st_mtime_ns
    return None


@contextmanager
def _only_daemon(files: Files) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(25):  # `daemon status` takes the lock too, for an instant
            with suppress(BlockingIOError):
                stack.enter_context(locked(files.lock, wait=False))
                break
            time.sleep(0.02)
        else:
            raise MemsyncError(
                "daemon_running",
                f"this store has a daemon already: process {files.read().get('pid')}",
                "`memsync daemon stop` stops it",
            )
        files.state.unlink(missing_ok=True)
        yield


@contextmanager
def _logging_to(files: Files) -> Iterator[None]:
    handler = RotatingFileHandler(files.log, "a", LOG_BYTES, LOG_FILES - 1, "utf-8")
    handler.setFormatter(_Lines("%(asctime)s %(levelname)s %(message)s"))
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        handler.close()


class _Lines(logging.Formatter):
    """A remote's words can neither forge a line of the log nor drive the terminal that shows it."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record)
        return line if line.isprintable() else line.encode("unicode_escape").decode()
