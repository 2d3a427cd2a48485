"""Finds an event's checkout, and runs the event's module. It runs in the hook's child process."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.hooks import background
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.payload import EVENTS, Event
from memsync.log.store import Store
from memsync.project import hook_log
from memsync.project.checkout import Checkout, locate
from memsync.workspace import find_checkout


def respond_or_log(event: Event, deliver: Deliver) -> None:
    """Responds to an event. Whatever goes wrong is logged, and never raised."""
    try:
        if event.input_error:
            log_failure(event, event.input_error)
        if event.name in EVENTS:
            respond(event, deliver)
        else:
            log_failure(event, "this version of memsync has no such event")
    except BrokenPipeError:  # the answer came too late, which the parent has logged
        pass
    except BaseException as error:  # a panic in Rust is no Exception
        if not (isinstance(error, MemsyncError) and error.code == "not_initialised"):
            log_failure(event, error)


def respond(event: Event, deliver: Deliver) -> None:
    """Runs the event's module, then starts any background work that is due.

    The editor goes on once `deliver` is called. If that raises, no entry counts as sent.
    """
    checkout, is_start = _checkout_of(event, find_checkout), event.name == "session-start"
    if not Store.exists(checkout.store):
        if is_start and checkout.token and checkout.in_git:
            background.start_sync(checkout)  # a bot's first sync sets its checkout up
        return
    module = import_module(f"memsync.hooks.{EVENTS[event.name]}")
    module.handle(event, checkout, lambda text: deliver(masked(text)))
    background.start_sync_if_due(checkout, eager=is_start)
    if is_start:
        background.start_agents_if_due(checkout)


def log_failure(event: Event, error: BaseException | str) -> None:
    with suppress(Exception):
        # The editor may be waiting, and migrating an old store takes time.
        hook_log.note(_checkout_of(event, locate).local, event.name[:40] or "(no event)", error)


def _checkout_of(event: Event, find: Callable[[str], Checkout]) -> Checkout:
    """Returns the checkout of the first of the editor's folders where memsync is set up."""
    for folder in event.folders[:-1]:
        with suppress(MemsyncError):
            if Store.exists((found := find(folder)).store):
                return found
    return find(event.folders[-1])
