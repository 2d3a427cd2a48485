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

_background_processes: set[subprocess.Popen[bytes]] = set()
ending = threading.Event()


def read_output(file: IO[bytes]) -> bytes:
    """Reads a file without seeking: a child of git's may still write at our shared position."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        return b""
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
        return mapped[:]


def end_all() -> None:
    """Kills every git that we run in the background, so that none outlives this process."""
    ending.set()
    for process in list(_background_processes):
        _kill(process, group=True)


def wait(process: subprocess.Popen[bytes], seconds: float, *, group: bool) -> int:
    """Returns git's exit status. After `seconds` it is killed, with its process `group` if set."""
    # `wait(timeout)` would poll: late to see the end, and busy for as long as a host hangs.
    timed_out = threading.Event()

    def give_up() -> None:
        timed_out.set()
        _kill(process, group=group)

    if group:
        _background_processes.add(process)
    alarm = threading.Timer(0 if ending.is_set() else seconds, give_up)
    alarm.daemon = True
    try:
        alarm.start()
        if process.wait() and timed_out.is_set():
            raise subprocess.TimeoutExpired("git", seconds)
        return process.returncode
    finally:
        alarm.cancel()
        _background_processes.discard(process)
        _kill(process, group=group)
        process.wait()


def _kill(process: subprocess.Popen[bytes], *, group: bool) -> None:
    if process.returncode is None:
        if group and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
