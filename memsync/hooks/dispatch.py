"""Takes a hook from the editor's payload to its event's module, and returns the reply."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from importlib import import_module

from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.hooks import background
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.guard import guarded
from memsync.hooks.payload import Event, read_event
from memsync.log.store import Store
from memsync.project import hook_log

# The module whose `handle` answers each event. A hook imports only its own, to start quickly.
EVENTS = {
    "session-start": "memsync.hooks.session_start",
    "prompt": "memsync.hooks.prompt",
    "pre-compact": "memsync.hooks.pre_compact",
    "stop": "memsync.hooks.stop",
    "session-end": "memsync.hooks.stop",
}
ANSWER_TIMEOUTS = {"session-start": 3.0, "prompt": 3.0}  # seconds; only these have an answer
_OTHER_TIMEOUT = 0.7  # an editor gives the end of a session 1 s


def answer(name: str, editor: str | None, folder: str) -> dict[str, object] | None:
    """Returns the reply to the payload on stdin, if any. `folder` is used if it names none."""
    event = read_event(name, editor, folder)
    timeout = ANSWER_TIMEOUTS.get(name, _OTHER_TIMEOUT)
    text, failure = guarded(partial(_run_in_child, event), timeout)
    if failure and name in ANSWER_TIMEOUTS:  # other events may finish late, as nobody needs them
        _log_failure(event, failure)
    return event.reply(text) if text else None


def _run_in_child(event: Event, deliver: Deliver) -> None:
    try:
        if event.input_error:
            _log_failure(event, event.input_error)
        if event.name in EVENTS:
            respond(event, deliver)
        else:
            _log_failure(event, "this version of memsync has no such event")
    except BrokenPipeError:  # the answer came too late, which the parent has logged
        pass
    except BaseException as error:  # a panic in Rust is no Exception
        if not (isinstance(error, MemsyncError) and error.code == "not_initialised"):
            _log_failure(event, error)


def respond(event: Event, deliver: Deliver) -> None:
    """Runs the event's module, then starts any background work that is due.

    The editor goes on once `deliver` is called. If that raises, no entry counts as sent.
    """
    checkout, is_start = event.checkout(), event.name == "session-start"
    if not Store.exists(checkout.store):
        if is_start and checkout.token and checkout.in_git:
            background.start_sync(checkout)  # a bot's first sync sets its checkout up
        return
    module = import_module(EVENTS[event.name])
    module.handle(event, checkout, lambda text: deliver(masked(text)))
    background.start_sync_if_due(checkout, eager=is_start)
    if is_start:
        background.start_agents_if_due(checkout)


def _log_failure(event: Event, error: BaseException | str) -> None:
    with suppress(Exception):
        # The editor may be waiting, and migrating an old store takes time.
        hook_log.note(event.checkout(migrate=False).local, event.name[:40] or "(no event)", error)
