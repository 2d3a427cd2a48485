"""Waits for the git processes that talk to a host, and ends those that hang."""

from __future__ import annotations

import mmap
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

_unattended: set[subprocess.Popen[bytes]] = set()
ending = threading.Event()


def written(file: IO[bytes]) -> bytes:
    """Read without seeking: a child of git's may still be writing, and it shares our position."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        return b""
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
        return mapped[:]


def end_all() -> None:
    """For a process on its way out: no git of ours outlives it, waiting on a host for ever."""
    ending.set()
    for process in list(_unattended):
        _kill(process, group=True)


def wait(process: subprocess.Popen[bytes], seconds: float, *, group: bool) -> int:
    # `wait(timeout)` would poll: late to see the end, and busy for as long as a host hangs.
    late = threading.Event()

    def give_up() -> None:
        late.set()
        _kill(process, group=group)

    if group:
        _unattended.add(process)
    alarm = threading.Timer(0 if ending.is_set() else seconds, give_up)
    alarm.daemon = True
    try:
        alarm.start()
        if process.wait() and late.is_set():
            raise subprocess.TimeoutExpired("git", seconds)
        return process.returncode
    finally:
        alarm.cancel()
        _unattended.discard(process)
        _kill(process, group=group)
        process.wait()


def _kill(process: subprocess.Popen[bytes], *, group: bool) -> None:
    if process.returncode is None:
        if group and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
