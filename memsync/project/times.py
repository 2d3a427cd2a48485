"""Parses times and spans as people type them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime

from memsync.errors import MemsyncError
from memsync.log.chains import now

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


def parse_time(typed: str, *, ahead: bool = False) -> int:
    """Parses ISO 8601, or a span before now (or `ahead` of it), into milliseconds since 1970."""
    if span := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([smhdwy])", typed.strip().lower()):
        length = int(float(span[1]) * _SECONDS[span[2]] * 1000)
        return now() + (length if ahead else -length)
    try:
        return int(datetime.fromisoformat(_iso(typed)).timestamp() * 1000 + 0.0005)
    except (ValueError, OverflowError, OSError):
        raise MemsyncError(
            "invalid",
            f"{typed[:50]!r} is not a time",
            "give a span such as 90m, 12h, 3d or 2w, or a date such as 2026-01-31T09:00Z",
        ) from None


def parse_end_time(typed: str) -> int:
    """Returns the last millisecond of the day, minute or second named, so as to include it."""
    first = parse_time(typed)
    with suppress(ValueError):  # a day is not always 24 hours long
        return parse_time(f"{date.fromisoformat(_iso(typed))}T23:59:59.999")
    clock = re.search(r"[T ]([0-9:]+)(?:Z|[+-][0-9:]+)?$", _iso(typed))
    if not clock:
        return first
    return first + (999 if len(clock[1].replace(":", "")) > 4 else 59_999)


def _iso(typed: str) -> str:
    """Normalises a time to ISO 8601, accepting `2026-01-31 09:00 UTC` as tables show it."""
    return typed.strip().upper().replace(" UTC", "Z")
