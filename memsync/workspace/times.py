"""Times and spans as people type them."""

from __future__ import annotations

import re

from memsync.errors import MemsyncError
from memsync.log.chains import now

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


def moment(typed: str, *, ahead: bool = False) -> int:
    """Milliseconds since 1970, for ISO 8601 or for a span before now (or `ahead` of it)."""
    from datetime import datetime

    if span := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([smhdwy])", typed.strip().lower()):
        length = int(float(span[1]) * _SECONDS[span[2]] * 1000)
        return now() + (length if ahead else -length)
    try:
        return int(datetime.fromisoformat(typed.strip().upper()).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        raise MemsyncError(
            "invalid",
            f"{typed[:50]!r} is not a time",
            "give a span such as 90m, 12h, 3d or 2w, or a date such as 2026-01-31T09:00Z",
        ) from None
