"""Starts a hook's child as a new process: Windows cannot fork, and on macOS it is unsafe."""

from __future__ import annotations

import faulthandler
import os
import pickle
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from memsync.hooks.answer_pipe import END, MAX_RUN_TIME, Work, run_and_answer
from memsync.system.background import DETACHED_FLAGS


def run_spawned(work: Work, seconds: float) -> bytes | None:
    """Returns what the child wrote, up to the end of its answer or its death, or None if late."""
    child = Popen(
        [sys.executable, "-P", "-m", __name__],
        bufsize=0,  # a buffer's lock, held by the thread, would stop us from exiting
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        start_new_session=True,
        creationflags=DETACHED_FLAGS,
    )
    data = bytearray()

    def talk() -> None:
        assert child.stdin and child.stdout
        with suppress(OSError), child.stdin, child.stdout:
            rest = memoryview(pickle.dumps(work))
            while rest:
                rest = rest[child.stdin.write(rest) :]
            while not data.endswith(END) and (chunk := child.stdout.read(1 << 16)):
                data.extend(chunk)

    thread = threading.Thread(target=talk, daemon=True)
    thread.start()
    thread.join(seconds)
    return None if thread.is_alive() else bytes(data)


if __name__ == "__main__":
    faulthandler.dump_traceback_later(MAX_RUN_TIME, exit=True)
    writer = os.dup(1)
    os.dup2(2, 1)  # a library that prints must not garble the answer
    run_and_answer(pickle.load(sys.stdin.buffer), writer)
