"""The `pre-compact` hook: queues the transcript, and has the next hook send the briefing again."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.hooks import quiet, stop
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.payload import Event
from memsync.project.checkout import Checkout
from memsync.system.files import read_bytes
from memsync.usage.store import UsageStore

_MAX_TRANSCRIPT_BYTES = 64 << 20


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    if event.session:
        # Gemini fires this before every request, so only its transcript shows a compaction.
        is_sure = event.editor != "gemini" or event.source == "manual"
        summaries = 0 if is_sure else _count_summaries(event)
        with UsageStore(checkout.local).session(event.session) as session:
            if is_sure or summaries > session.summaries:
                session.is_compacted, session.summaries = True, summaries
                quiet.forget(checkout.cache, event)
    stop.handle(event, checkout, deliver)


def _count_summaries(event: Event) -> int:
    with suppress(MemsyncError):
        if event.transcript:
            data = read_bytes(Path(event.transcript), _MAX_TRANSCRIPT_BYTES, "the transcript")
            return data.count(b"</state_snapshot>")
    return 0
