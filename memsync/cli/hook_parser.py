"""Parses and runs `memsync hook`, without ever refusing a command line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from memsync.hooks.dispatch import answer
from memsync.hooks.payload import EVENTS


def run_if_hook(words: list[str]) -> bool:
    """Runs the command line if it is a hook's, and returns whether it was.

    A flag that this version does not know is skipped, because to an editor the exit status of bad
    usage means "reject the user's prompt".
    """
    at = next((n for n in range(len(words)) if _is_positional(words, n)), None)
    if at is None or words[at] != "hook":
        return False
    if "--help" in words or "-h" in words:
        words[:] = ["hook", "--help"]
        return False
    given = [part for word in words for part in _split_flag(word)]
    pairs = list(pairwise(given))
    positional = [words[n].lower() for n in range(at + 1, len(words)) if _is_positional(words, n)]
    editor = next((value.lower() for flag, value in pairs if flag == "--editor"), None)
    folder = os.path.join(".", *(value for flag, value in pairs if flag == "-C"))
    try:
        event = next((word for word in positional if word in EVENTS), " ".join(positional))
        if (reply := answer(event, editor, folder)) or "--json" in words:
            sys.stdout.write(json.dumps(reply or {}) + "\n")
            sys.stdout.flush()
    except BaseException:  # with stdout closed, flushing it at exit must not fail too
        with suppress(Exception):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return True


def _is_positional(words: Sequence[str], at: int) -> bool:
    return not words[at].startswith("-") and not (at and words[at - 1] in ("-C", "--editor"))


def _split_flag(word: str) -> list[str]:
    if word.startswith("-C") and word != "-C":
        return ["-C", word[2:]]
    return word.split("=", 1) if word.startswith("--") else [word]
