"""The `stop` and `session-end` hooks: queue the transcript, from which a handoff is drafted."""

from __future__ import annotations

from contextlib import suppress

from memsync.handoffs.capture_queue import queue_capture
from memsync.hooks import background
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.payload import Event
from memsync.project.checkout import Checkout


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    folder = queue_capture(
        checkout,
        editor=event.editor,
        event=event.name,
        session=event.session,
        transcript=event.transcript,
        last_message=event.last_message,
        messages=event.messages,
    )
    if folder:
        with suppress(OSError):
            background.start_capture(checkout, folder)
