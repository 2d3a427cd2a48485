"""Parses the dates in imported files, with the same result in every time zone."""

from __future__ import annotations

from datetime import UTC, datetime


def parse_date(value: object) -> int | None:
    """Returns milliseconds since 1970 for ISO 8601, or else None. No offset means UTC."""
    try:
        moment = datetime.fromisoformat(str(value).strip().upper().removesuffix(" UTC"))
        return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
    except (ValueError, OverflowError):
        return None
