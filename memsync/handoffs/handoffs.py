"""Forwards to `listing.py`, `write.py` and `draft.py`, until the importers name those."""

from __future__ import annotations

from typing import Any

from memsync.brain.entry import Entry
from memsync.handoffs.listing import (
    is_for_someone_else,
    more_open,
    open_handoff,
    open_handoffs,
    waiting_handoffs,
)

__all__ = ["is_for_someone_else", "more_open", "open_handoff", "open_handoffs", "waiting_handoffs"]


def write_handoff(*args: Any, **options: Any) -> Entry:
    from memsync.handoffs import write  # noqa: PLC0415 - hooks only list handoffs

    return write.write_handoff(*args, **options)


def accept_handoff(*args: Any) -> Entry | None:
    from memsync.handoffs import write  # noqa: PLC0415 - hooks only list handoffs

    return write.accept_handoff(*args)


def finalize_handoff(*args: Any) -> Entry | None:
    from memsync.handoffs import draft  # noqa: PLC0415 - hooks must not load the parsers

    return draft.finalize_handoff(*args)
