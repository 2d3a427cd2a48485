"""Answers an editor's hooks: one JSON object or nothing, soon, whatever happens."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from memsync.errors import MemsyncError
from memsync.hooks.events import respond
from memsync.hooks.guard import guarded
from memsync.hooks.payload import Event, read_event
from memsync.project import hook_log

EVENTS = ("session-start", "prompt", "pre-compact", "stop", "session-end")
# Seconds. An editor gives the end of a session 1 s, and only the first two have an answer.
_PATIENCE = {"session-start": 3.0, "prompt": 3.0}
_BRIEFLY = 0.7


def answer(name: str, editor: str | None, folder: str) -> dict[str, object] | None:
    """What to print for the payload on stdin. `folder` serves if the payload names none."""
    event = read_event(name, editor, folder)
    text, failure = guarded(partial(_work, event), _PATIENCE.get(name, _BRIEFLY))
    if failure and name in _PATIENCE:  # the others carry on, with nobody waiting for them
        _note(event, failure)
    return event.reply(text) if text else None


def _work(event: Event, deliver: Callable[[str], None]) -> None:
    try:
        if event.fault:
            _note(event, event.fault)
        if event.name not in EVENTS:
            _note(event, "this version of memsync has no such event")
            return

        respond(event, deliver)
    except BrokenPipeError:  # too late, which the caller has noted
        pass
    except BaseException as error:  # a panic in Rust is no Exception
        if not (isinstance(error, MemsyncError) and error.code == "not_initialised"):
            _note(event, error)


def _note(event: Event, error: BaseException | str) -> None:
    with suppress(Exception):
        # The editor may be waiting, and moving a store takes time.
        hook_log.note(event.checkout(migrate=False).local, event.name[:40] or "(no event)", error)
