"""Does a hook's work where neither a crash nor a wait can reach the editor."""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time
from collections.abc import Callable

Work = Callable[[Callable[[str], None]], None]  # is given the means to deliver its answer, once

_LONGEST = 120  # seconds, for work that nobody waits for any more
_END = b"\xff"  # which UTF-8 never holds


def guarded(work: Work, seconds: float) -> tuple[str, str | None]:
    """The answer, and what went wrong if none came.

    The work runs in a child, since a damaged store can kill a process and a lock can hold one
    beyond any signal. A late child carries on, so that a first index does get built.
    """
    late = f"no answer in {seconds:g} s: the store is locked, or an index is being built"
    if sys.platform == "win32":
        texts, done = [""], _thread.allocate_lock()
        done.acquire()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        _thread.start_new_thread(lambda: (work(texts.append), done.release()), ())
        failure = None if done.acquire(timeout=seconds) else late
        return texts[-1], failure
    import select

    while (null := os.open(os.devnull, os.O_RDWR)) <= 2:  # a standard handle was closed
        pass
    reader, writer = os.pipe()
    if not os.fork():
        try:
            gc.disable()  # a collection would copy every page that is shared with the parent
            os.close(reader)
            _let_go(null)
            _run(work, writer)
        finally:
            os._exit(0)
    os.close(writer)
    data, deadline = b"", time.monotonic() + seconds
    try:
        while not data.endswith(_END):
            if not select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
                return "", late
            if not (chunk := os.read(reader, 1 << 16)):
                return "", "it crashed: the store may be damaged"
            data += chunk
    finally:
        os.close(reader)
    return data[:-1].decode(), None


def _let_go(null: int) -> None:
    """Of the editor's pipes, which it waits on, and of its process group, which it may kill."""
    import faulthandler

    from memsync.editors.background import inherited

    os.setsid()
    for standard in range(3):
        os.dup2(null, standard)
    for handle in inherited():
        os.close(handle)
    faulthandler.dump_traceback_later(_LONGEST, exit=True, file=null)


def _run(work: Work, writer: int) -> None:
    with open(writer, "wb", buffering=0) as pipe:

        def deliver(text: str) -> None:
            if not pipe.closed:
                pipe.write(text.encode(errors="replace") + _END)
                pipe.close()

        work(deliver)
        deliver("")
