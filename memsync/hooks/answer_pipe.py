"""How a hook's child process hands its answer to the process that the editor waits for."""

from __future__ import annotations

from collections.abc import Callable

Work = Callable[[Callable[[str], None]], None]  # is given the means to deliver its answer, once


LONGEST = 120  # seconds, for work that nobody waits for any more


END = b"\xff"  # which UTF-8 never holds


def answer_to(work: Work, writer: int) -> None:
    with open(writer, "wb", buffering=0) as pipe:

        def deliver(text: str) -> None:
            if not pipe.closed:
                pipe.write(text.encode(errors="replace") + END)
                pipe.close()

        work(deliver)
        deliver("")
