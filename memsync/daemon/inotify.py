"""`Watcher`'s job on Linux, with no wake-up until something changes.

The library that serves elsewhere looks ten times a second, which costs an idle daemon three times
as much as all else that it does.
"""

from __future__ import annotations

import asyncio
import ctypes
import errno
import os
import struct
import sys
from collections.abc import Callable, Collection
from contextlib import suppress

from memsync.daemon.watcher import Events

# WSL needs the library's polling, and a user may ask for that with the library's own variable.
IS_USABLE = sys.platform == "linux" and not (
    "microsoft" in os.uname().release.lower() or os.environ.get("WATCHFILES_FORCE_POLLING")
)
_SETTLE, _MOST_STEPS = 0.05, 20  # it reports after a quiet step, or after this many

# From <sys/inotify.h>.
_MODIFIED = 0x2 | 0x4  # MODIFY, ATTRIB
_CAME_OR_WENT = 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800  # MOVE, CREATE, DELETE, and the SELFs
_OVERFLOW = 0x4000
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of the name
_LIMITS = {errno.ENOSPC: "max_user_watches", errno.EMFILE: "max_user_instances"}


class Inotify:
    def __init__(
        self, folders: Collection[str], heard: Callable[[Events], None], broke: Callable[[], None]
    ) -> None:
        self._wanted, self._heard, self._broke = folders, heard, broke
        self._handle = -1
        self._folders: dict[int, str] = {}
        self._task: asyncio.Task[None] | None = None

    async def armed(self) -> Exception | None:
        """Wait until no change can be missed, or return why the folders cannot be watched."""
        try:
            await asyncio.to_thread(self._arm)
        except OSError as error:
            return error
        self._task = asyncio.create_task(self._listen())
        return None

    async def end(self) -> None:
        if self._task:
            self._task.cancel()
            asyncio.get_running_loop().remove_reader(self._handle)
        if self._handle >= 0:
            os.close(self._handle)

    def _arm(self) -> None:
        if sys.platform != "linux":
            raise OSError("only Linux has inotify")
        libc, mask = ctypes.CDLL(None, use_errno=True), _MODIFIED | _CAME_OR_WENT
        self._handle = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "inotify")
        for folder in self._wanted:
            watch = libc.inotify_add_watch(self._handle, os.fsencode(folder), mask)
            self._folders[_checked(watch, folder)] = folder

    async def _listen(self) -> None:
        loop, stirred = asyncio.get_running_loop(), asyncio.Event()
        with suppress(OverflowError, UnicodeDecodeError):
            while True:
                loop.add_reader(self._handle, stirred.set)
                await stirred.wait()
                loop.remove_reader(self._handle)
                stirred.clear()
                events = set(self._read())
                for _ in range(_MOST_STEPS):
                    await asyncio.sleep(_SETTLE)
                    if events.issuperset(more := self._read()):
                        break
                    events.update(more)
                loop.call_soon(self._heard, [*events])
        self._broke()

    def _read(self) -> Events:
        data, at, events = b"", 0, []
        with suppress(BlockingIOError):
            data = os.read(self._handle, 1 << 20)  # all that the kernel queues, with usual names
        while at < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, at)
            if mask & _OVERFLOW:
                raise OverflowError
            at += _EVENT.size + length
            folder, name = self._folders[watch], data[at - length : at].rstrip(b"\0").decode()
            events.append((os.path.join(folder, name) if name else folder, not mask & _MODIFIED))
        return events


def _checked(result: int, subject: str) -> int:
    if result >= 0:
        return result
    if limit := _LIMITS.get(number := ctypes.get_errno()):
        raise OSError(f"the system's limit fs.inotify.{limit} is reached")
    raise OSError(f"{subject}: {os.strerror(number)}")
