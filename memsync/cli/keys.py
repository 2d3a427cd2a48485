"""Reads single key presses from a terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

if sys.platform == "win32":
    import msvcrt
else:
    import termios
    import tty

_QUIT_KEYS = ("", "\x03", "\x04", "\x1b")  # a hang-up, Ctrl-C, Ctrl-D, and Escape by itself


def has_keyboard() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def read_choice(choices: str, prompt: Callable[[], None]) -> str:
    """Waits for one of the keys in `choices`. Returns "" if the person gives up.

    Keys from before the prompt are dropped. So is a sequence, or else an arrow key or a paste
    could stand for a choice.
    """

    def first_choice(read: Callable[[], str]) -> str:
        prompt()
        sys.stdout.flush()
        while (key := read().lower()) not in _QUIT_KEYS:
            if len(key := key.strip()) == 1 and key in choices:
                return key
        return ""

    if sys.platform == "win32":

        def read_sequence() -> str:
            key = msvcrt.getwch()
            return key + msvcrt.getwch() if key in "\0\xe0" else key

        return first_choice(read_sequence)
    else:  # noqa: RET505 - only so does mypy skip this branch for Windows
        handle = sys.stdin.fileno()
        before = termios.tcgetattr(handle)
        try:
            tty.setcbreak(handle)
            return first_choice(lambda: os.read(handle, 4096).decode(errors="replace"))
        except KeyboardInterrupt:
            return ""
        finally:
            termios.tcsetattr(handle, termios.TCSADRAIN, before)
