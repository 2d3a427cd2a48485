"""hook."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from memsync.cli.output import Reply, show
from memsync.cli.spec import argument, command, option


@command(
    "hook",
    argument("EVENT"),
    option("--editor E", "The editor that calls, where its input does not say."),
    examples=["session-start --editor claude < event.json", "prompt < event.json"],
)
def hook(event: str, editor: str | None, folder: str = ".") -> Reply:
    """Answer an editor's hook, given its JSON on stdin. It always exits 0.

    EVENT is session-start, prompt, pre-compact, stop or session-end. `memsync install` sets
    these up, and `memsync doctor` tells of any that failed.
    """
    from memsync.editors.hooks import answer

    reply = answer(event, editor, folder)
    return Reply(reply or {}, lambda screen: screen.line(json.dumps(reply)) if reply else None)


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
        from memsync.editors.hooks import EVENTS

        event = next((word for word in loose if word in EVENTS), " ".join(loose))
        show(lambda: hook(event, editor, folder), "--json" in words)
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
