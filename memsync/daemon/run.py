"""The daemon itself: one event loop that follows the store and keeps a link to each remote."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

import memsync
from memsync.daemon.control import Files, command_line
from memsync.daemon.dashboard_process import Serving
from memsync.daemon.embedding import Embedding
from memsync.daemon.links import Link
from memsync.daemon.live import LiveWorkspace
from memsync.daemon.mirroring import Mirroring
from memsync.daemon.warming import Warming
from memsync.errors import MemsyncError
from memsync.log import bell
from memsync.log.store import Store
from memsync.sync import git_processes
from memsync.sync.addresses import display_url, parse_listen, url_of
from memsync.sync.host import Host
from memsync.sync.room import Room

TICK = 5.0  # catches a ring that was lost, a sleep, an upgrade and a deleted store
_TICK_WITH_NO_BELL = 0.25
_TEND_EVERY = 3600.0  # invites expire without any record arriving
LOG_BYTES, LOG_FILES = 1 << 20, 3

_log = logging.getLogger("memsync.daemon")


def run(workspace: LiveWorkspace, listen: str | None, announce: Callable[[str], None]) -> None:
    """Run until stopped. After an upgrade, the process becomes the new version."""
    files = Files(workspace.store_folder)
    os.chdir(workspace.root)  # the folder that we were started in may be deleted
    with files.claimed(), _logging_to(files):
        try:
            again = asyncio.run(_Daemon(workspace, files, listen, announce).serve())
            if again and files.is_ours():
                files.restart.touch(0o600)
        except MemsyncError as error:
            _log.error("%s", error.message)
            raise
        except Exception:
            _log.exception("unexpected failure")
            raise
        finally:
            if files.is_ours():
                files.state.unlink(missing_ok=True)
                bell.remove(workspace.store_folder)
    if again and sys.platform == "win32":  # where execv would split a path at its spaces
        subprocess.Popen(again)
    elif again:
        os.execv(sys.executable, again)


class _Peer(Host):
    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room = room

    def room(self, team: bytes) -> Room | None:
        return self._room if team == self._room.replica.team else None

    def ended(self, socket: ServerConnection, team: bytes, cause: Exception | None) -> None:
        if isinstance(cause, MemsyncError):
            _log.warning("turned a caller away: %s", cause.message)
        elif cause and not isinstance(cause, TimeoutError | ConnectionClosed):
            _log.error("unexpected failure with a caller", exc_info=cause)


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
        self._room = Room(
            workspace.replica, partial(workspace.project.callbacks.scrub, workspace.project)
        )
        self._links: dict[str, Link] = {}
        self._embedding = Embedding(workspace, self._report)
        self._warming = Warming(workspace, self._report, self._embedding.nudge)
        self._mirrors: dict[Path, tuple[Mirroring, asyncio.Task[None]]] = {}
        self._serving = Serving(workspace)
        self._rung, self._untended = asyncio.Event(), asyncio.Event()
        self._stopping = False
        self._code = _code_stamp()
        self._trials, self._next_trial = 0, 0.0

    async def serve(self) -> list[str] | None:
        """Returns None to end, or the command with which to begin again."""
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows
                loop.add_signal_handler(number, self._stop)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._room.drain)
            stack.callback(git_processes.end_all)
            if self._listen is not None:
                host, port = parse_listen(self._listen)
                server = await _Peer(self._room).listen(host, port)
                stack.push_async_callback(Host.shut, server)
                self._listening = url_of(host, next(iter(server.sockets)).getsockname()[1])
            handle = bell.install(self._workspace.store_folder)
            if handle is not None:
                loop.add_reader(handle, self._hear, handle)
            stack.callback(asyncio.create_task(self._tend()).cancel)
            stack.callback(self._set_links, [])
            stack.push_async_callback(self._set_clones, [])
            for part in (self._warming, self._warming.reacting, self._embedding, self._serving):
                stack.push_async_callback(_end, asyncio.create_task(_logged(part.keep)))
            _log.info("memsync %s started, as process %d", memsync.__version__, os.getpid())
            self._report()
            if self._listening:
                self._announce(f"listening on {self._listening}")
            self._announce(f"running as process {os.getpid()}; its log is {self._files.log}")
            again = await self._follow(TICK if handle is not None else _TICK_WITH_NO_BELL)
        _log.info("starting again" if again else "stopped")
        listen = self._listening and self._listening.removeprefix("ws://")
        return command_line(again, listen) if again else None

    async def _follow(self, tick: float) -> Path | None:
        """Returns None to end, or the clone in which to begin again."""
        seen, counted, bound, woke = None, None, None, time.time()
        while not self._stopping and not self._files.stop.exists():
            if self._workspace.has_left():
                _log.info("its clone has joined another team")
                return self._workspace.root
            if not (self._files.is_ours() and Store.exists(self._workspace.store_folder)):
                _log.info("the store was deleted or moved")
                return None
            if bound != (bound := self._workspace.clones_stamp()):
                clones = await asyncio.to_thread(self._workspace.clones)
                if self._workspace.root not in clones:
                    _log.info("its clone was deleted or moved")
                    return next(iter(clones), None)
                await self._set_clones(clones)
            last, stamp, urls = self._workspace.position()
            if await self._is_upgraded():
                return self._workspace.root
            if abs(time.time() - woke) > 6 * TICK:
                _log.info("the machine slept, or its clock was set: connecting again")
                self._set_links([])
            self._set_links(urls)
            for mirroring, _ in self._mirrors.values():
                mirroring.nudge((last, stamp))
            self._serving.nudge()
            if seen != (last, stamp):
                self._room.wake(membership=seen is not None and seen[1] != stamp)
                self._untended.set()
                for link in self._links.values():
                    link.nudge()
            if (records := self._workspace.records()) != counted:
                self._embedding.nudge(str(self._workspace.root))
            seen, counted, woke = (last, stamp), records, time.time()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._rung.wait(), tick)
            self._rung.clear()
        return None

    async def _set_clones(self, roots: list[Path]) -> None:
        """Watch the code of these clones, and keep a JSON mirror in each if that is on."""
        if self._mirrors and set(roots) - self._mirrors.keys():
            self._warming.plan_again()
        for root in self._mirrors.keys() - set(roots):
            await _end(self._mirrors.pop(root)[1])
        for root in set(roots) - self._mirrors.keys():
            mirroring = Mirroring(self._workspace, root)
            self._mirrors[root] = mirroring, asyncio.create_task(_logged(mirroring.keep))

    async def _tend(self) -> None:
        """Do now what a reader or the next sync would otherwise have to."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._untended.wait(), _TEND_EVERY)
            self._untended.clear()
            try:
                await asyncio.to_thread(self._workspace.tend, self._is_informed())
            except MemsyncError as error:
                _log.warning("%s", error.message)
            except Exception:
                _log.exception("unexpected failure")
            await asyncio.sleep(0.1)

    def _is_informed(self) -> bool:
        """Keys are passed on only once we have heard the latest about who was removed."""
        states = {link.report["state"] for link in self._links.values()}
        if not states:
            return self._listen is not None
        return "connecting" not in states and states != {"retrying"}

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
        if not self._files.is_ours():
            return
        self._files.write(
            {
                "pid": os.getpid(),
                "version": memsync.__version__,
                "listen": self._listen,
                "listening": self._listening,
                "links": {display_url(url): link.report for url, link in self._links.items()},
                "model_error": self._embedding.error,
                **self._warming.report,
            }
        )

    async def _is_upgraded(self) -> bool:
        """Whether our code was replaced by code that starts: an installer may be halfway."""
        if _code_stamp() in (self._code, None) or time.monotonic() < self._next_trial:
            return False
        trial = [sys.executable, "-P", "-c", "import memsync.cli, memsync.daemon.run"]
        with suppress(OSError, subprocess.SubprocessError):
            await asyncio.to_thread(
                subprocess.run, trial, capture_output=True, timeout=15, check=True
            )
            return True
        if not self._trials:
            _log.warning("memsync was replaced by code that does not start, so this goes on")
        self._next_trial = time.monotonic() + 2 ** min(self._trials, 8)
        self._trials += 1
        return False

    def _hear(self, handle: int) -> None:
        with suppress(BlockingIOError):
            os.read(handle, 65536)
        self._rung.set()

    def _stop(self) -> None:
        self._stopping = True
        self._rung.set()


async def _logged(keep: Callable[[], Awaitable[None]]) -> None:
    """Syncing goes on, whatever becomes of the rest."""
    try:
        await keep()
    except Exception:
        _log.exception("unexpected failure")


async def _end(task: asyncio.Task[None]) -> None:
    while not task.done():  # `wait_for` can swallow a cancellation that comes with its event
        task.cancel()
        await asyncio.wait([task], timeout=1)


def _code_stamp() -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(memsync.__file__)
        return found.st_ino, found.st_mtime_ns
    return None


@contextmanager
def _logging_to(files: Files) -> Iterator[None]:
    handler = _PrivateLog(files.log, "a", LOG_BYTES, LOG_FILES - 1, "utf-8")
    handler.setFormatter(_Lines("%(asctime)s %(levelname)s %(message)s"))
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        handler.close()


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> Any:
        # Not by the umask: git would inherit that, and write to a shared repository with it.
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags, 0o600)

        return open(self.baseFilename, "a", encoding="utf-8", opener=opener)


class _Lines(logging.Formatter):
    """A remote's words can neither forge a line of the log nor drive the terminal that shows it."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record)
        return line if line.isprintable() else line.encode("unicode_escape").decode()
