"""Selects entries by when they were created, which for an episode is when it happened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import groupby, islice
from sys import maxsize

from memsync.brain.activity import newest_first
from memsync.brain.entry import Entry
from memsync.brain.view import View
from memsync.entries.results import Hit
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.project.times import parse_end_time, parse_time

_MAX_CLOCK_SKEW = 60_000  # for a time that was read off another clock


def parse_period(since: str | None, until: str | None) -> range:
    """Parses `--since` and `--until` into milliseconds since 1970, including both ends."""
    first = 0 if since is None else parse_time(since)
    last = 1 << 64 if until is None else parse_end_time(until)
    if since is not None and first > last:
        raise MemsyncError(
            "invalid",
            "--since is later than --until",
            "swap them; an age counts back from now, as in --since 2w --until 1w",
        )
    return range(first, last + 1)


def was_created_in(entry: Entry, span: range) -> bool:
    """Tests an entry from an instruction file, which has no row and so only whole seconds."""
    return parse_time(entry.created) in span


def newest_hits(
    views: Iterable[View], span: range, limit: int, allowed: Callable[[str], Entry | None]
) -> tuple[Hit, ...]:
    """Returns the period's newest entries, which is what a search with no words finds."""
    ranked = groupby(merge(*(_created_in(view, span) for view in views)))
    entries = filter(None, (allowed(id_) for (_, id_), _ in ranked))
    return tuple(Hit(**vars(entry), score=0.0) for entry in islice(entries, min(limit, maxsize)))


def _created_in(view: View, span: range) -> Iterator[tuple[int, str]]:

    def dated(id_: str) -> list[tuple[int, str]]:
        row = view.row(id_)
        return [(-row.created, id_)] if row and row.created in span and row.state["text"] else []

    return newest_first(view, span.start, dated)


def parse_past_date(typed: str) -> int:
    """Parses `--date` into milliseconds since 1970, and refuses one in the future."""
    time = parse_time(typed)
    if not 0 < time <= now() + _MAX_CLOCK_SKEW:
        raise MemsyncError(
            "invalid",
            f"the date {typed[:50]!r} is {'in the future' if time > 0 else 'too early'}",
            "give when it happened, between 1970 and now",
        )
    return time
