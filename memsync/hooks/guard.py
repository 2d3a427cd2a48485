"""Runs a hook's work in a child process, so that no crash or hang can reach the editor."""

from __future__ import annotations

import faulthandler
import gc
import os
import select
import sys
import time

from memsync.hooks.answer_pipe import END, MAX_RUN_TIME, Work, run_and_answer
from memsync.system.background import inherited_handles

_FORKS = sys.platform not in ("darwin", "win32")


def guarded(work: Work, seconds: float) -> tuple[str, str | None]:
    """Returns the answer of `work`, and what went wrong if none came within `seconds`.

    The work runs in a child, since a damaged store can kill a process and a lock can hold one
    beyond any signal. A late child carries on, so that a first index does get built.
    """
    if _FORKS:
        data = _forked(work, seconds)
    else:
        from memsync.hooks.spawned import run_spawned  # noqa: PLC0415 - loads subprocess

        data = run_spawned(work, seconds)
    if data is None:
        return "", f"no answer in {seconds:g} s: the store is locked, or an index is being built"
    if not data.endswith(END):
        return "", "it crashed: the store may be damaged"
    return data[:-1].decode(), None


def _forked(work: Work, seconds: float) -> bytes | None:
    """Returns what the child wrote, up to the end of its answer or its death, or None if late."""
    if sys.platform == "win32":
        raise NotImplementedError

    while (null := os.open(os.devnull, os.O_RDWR)) <= 2:  # a standard handle was closed
        pass
    reader, writer = os.pipe()
    if not os.fork():
        try:
            gc.disable()  # a collection would copy every page that is shared with the parent
            os.close(reader)
            os.setsid()  # the editor may kill its process group
            _release_editor_pipes(null)
            run_and_answer(work, writer)
        finally:
            os._exit(0)
    os.close(writer)
    data, deadline = b"", time.monotonic() + seconds
    try:
        while not data.endswith(END):
            if not select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
                return None
            if not (chunk := os.read(reader, 1 << 16)):
                break
            data += chunk
    finally:
        os.close(reader)
    return data


def _release_editor_pipes(null: int) -> None:
    """Closes the handles that we inherited, since the editor waits until its pipes close."""
    for standard in range(3):
        os.dup2(null, standard)
    for handle in inherited_handles():
        os.close(handle)
    faulthandler.dump_traceback_later(MAX_RUN_TIME, exit=True, file=null)
