"""The `pre-compact` hook: queues the transcript, and has the next hook send the briefing again."""

from __future__ import annotations

from memsync.hooks import quiet, stop
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.payload import Event
from memsync.project.checkout import Checkout
from memsync.usage.store import UsageStore


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    stop.handle(event, checkout, deliver)
    # Gemini fires this before it has checked whether to compact, so mostly for nothing.
    if event.session and (event.editor != "gemini" or event.source == "manual"):
        with UsageStore(checkout.local).session(event.session) as session:
            session.is_compacted = True
        quiet.forget(checkout.cache, event)
