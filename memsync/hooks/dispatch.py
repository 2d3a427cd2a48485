"""Reads a hook's payload, has a child process answer it, and returns the reply.

This process imports little, since every page that it has touched makes the child slower.
"""

from __future__ import annotations

from functools import partial

from memsync.hooks import quiet
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.guard import guarded
from memsync.hooks.payload import Event, read_event

_TOOL_EVENTS = ("before-tool", "after-tool")
# In seconds. Only these events have an answer.
ANSWER_TIMEOUTS = dict.fromkeys(("session-start", "prompt", "subagent-start", *_TOOL_EVENTS), 3.0)
_OTHER_TIMEOUT = 0.7  # an editor gives the end of a session 1 s


def answer(name: str, editor: str | None, folder: str) -> dict[str, object] | None:
    """Returns the reply to the payload on stdin, if any. `folder` is used if it names none."""
    event = read_event(name, editor, folder)
    if name in _TOOL_EVENTS and not event.input_error and quiet.has_nothing_new(event):
        return None
    timeout = ANSWER_TIMEOUTS.get(name, _OTHER_TIMEOUT)
    text, failure = guarded(partial(_run_in_child, event), timeout + event.extra_time)
    if failure and name in ANSWER_TIMEOUTS:  # other events may finish late, as nobody needs them
        from memsync.hooks.respond import log_failure  # noqa: PLC0415 - loads the stores

        log_failure(event, failure)
    return event.reply(text) if text else None


def _run_in_child(event: Event, deliver: Deliver) -> None:
    from memsync.hooks.respond import respond_or_log  # noqa: PLC0415 - loads the stores

    respond_or_log(event, deliver)
