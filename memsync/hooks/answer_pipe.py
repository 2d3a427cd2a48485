"""Passes a hook's answer from its child process to the process that the editor waits for."""

from __future__ import annotations

from collections.abc import Callable

Deliver = Callable[[str], None]  # sends the answer; only the first call counts
Work = Callable[[Deliver], None]

MAX_RUN_TIME = 120  # seconds, after which a child is killed
END = b"\xff"  # ends an answer; UTF-8 never holds this byte


def run_and_answer(work: Work, writer: int) -> None:
    """Runs `work`, and writes its answer to the pipe `writer`: an empty one if it gave none."""
    with open(writer, "wb", buffering=0) as pipe:

        def deliver(text: str) -> None:
            if not pipe.closed:
                pipe.write(text.encode(errors="replace") + END)
                pipe.close()

        work(deliver)
        deliver("")
