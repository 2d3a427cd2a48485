"""Single keys from a terminal."""

from __future__ import annotations

import os
import sys
import termios
import tty
from collections.abc import Callable

_ENDS = ("", "\x03", "\x04", "\x1b")  # a hang-up, Ctrl-C, Ctrl-D, and Escape by itself


def are_there() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def pressed(choices: str, prompt: Callable[[], None]) -> str:
    """One of `choices`, or nothing if the person gives up. Keys from before the prompt are dropped.

    So is a sequence, or an arrow key or a paste could stand for a choice.
    """

    def first(read: Callable[[], str]) -> str:
        prompt()
        sys.stdout.flush()
        while (key := read().lower()) not in _ENDS:
            if len(key := key.strip()) == 1 and key in choices:
                return key
        return ""

    if sys.platform == "win32":
        import msvcrt  # noqa: PLC0415 - not on every system

        def whole() -> str:
            key = msvcrt.getwch()
            return key + msvcrt.getwch() if key in "\0\xe0" else key

        return first(whole)

    handle = sys.stdin.fileno()
    before = termios.tcgetattr(handle)
    try:
        tty.setcbreak(handle)
        return first(lambda: os.read(handle, 4096).decode(errors="replace"))
    except KeyboardInterrupt:
        return ""
    finally:
        termios.tcsetattr(handle, termios.TCSADRAIN, before)
