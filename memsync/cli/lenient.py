"""A hook's command line, which is never refused, and needs none of the other commands' parts."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from memsync.hooks import EVENTS, answer


def leniently(words: list[str]) -> bool:
    """Run a command line if it is a hook's, skipping any flag that this version does not know.

    To an editor, the exit status of bad usage means "reject the user's prompt".
    """
    at = next((n for n in range(len(words)) if _is_loose(words, n)), None)
    if at is None or words[at] != "hook":
        return False
    if "--help" in words or "-h" in words:
        words[:] = ["hook", "--help"]
        return False
    given = [part for word in words for part in _apart(word)]
    pairs = list(pairwise(given))
    loose = [words[n].lower() for n in range(at + 1, len(words)) if _is_loose(words, n)]
    editor = next((value.lower() for flag, value in pairs if flag == "--editor"), None)
    folder = os.path.join(".", *(value for flag, value in pairs if flag == "-C"))
    try:
        event = next((word for word in loose if word in EVENTS), " ".join(loose))
        if (reply := answer(event, editor, folder)) or "--json" in words:
            sys.stdout.write(json.dumps(reply or {}) + "\n")
            sys.stdout.flush()
    except BaseException:  # with stdout closed, flushing it at exit must not fail too
        with suppress(Exception):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return True


def _is_loose(words: Sequence[str], at: int) -> bool:
    return not words[at].startswith("-") and not (at and words[at - 1] in ("-C", "--editor"))


def _apart(word: str) -> list[str]:
    if word.startswith("-C") and word != "-C":
        return ["-C", word[2:]]
    return word.split("=", 1) if word.startswith("--") else [word]
