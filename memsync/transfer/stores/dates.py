"""The stores' dates, read alike in every time zone."""

from __future__ import annotations

from datetime import UTC, datetime


def milliseconds(value: object) -> int | None:
    """Since 1970, if it is ISO 8601. With no offset it is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(value).strip().upper().removesuffix(" UTC"))
        return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
    except (ValueError, OverflowError):
        return None
