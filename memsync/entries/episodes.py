"""Finds the episodes around a search's hits, and those of the days that its query names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from heapq import merge
from itertools import islice, takewhile
from time import gmtime

from memsync.brain.view import END_OF_TIME, Row
from memsync.log.chains import now
from memsync.project.views import Views
from memsync.search import Hit, episodes
from memsync.search.periods import Period, periods
from memsync.search.ranking import QUERY_LENGTH

_MAX_NEIGHBOURS = 12  # on each side of a match, as some belong to other layers
_MAX_PER_PERIOD = 5000
_DATE_ONLY_SCORE = 0.05  # of the best score, for an episode that has only its date to show


def with_episodes(
    views: Views,
    query: str,
    hits: list[Hit],
    depth: int,
    by_keyword: Callable[..., list[Hit]],
    accept: Callable[[str], bool],
) -> list[Hit]:
    """Returns the best `depth` hits, with the episodes among them ranked again by time."""

    @cache
    def row_of(id_: str) -> Row | None:
        rows = (view.row(id_) for view in views)
        return next((r for r in rows if r and r.active and r.state["kind"] == "episode"), None)

    query = query[:QUERY_LENGTH]
    scores = {hit.id: hit.score for hit in hits if row_of(hit.id)}
    if when := periods(query, now(), _years(views)):
        best = hits[0].score if hits else 1
        scores = _scores_in_periods(views, when, best, depth, by_keyword, accept) | scores
    if not scores:
        return hits

    def read(id_: str) -> episodes.Episode:
        row = row_of(id_)
        assert row  # the view lists only active episodes
        return episodes.Episode(id_, row.state["layer"], row.created, row.state["text"])

    def neighbours(one: episodes.Episode, is_later: bool) -> Iterator[episodes.Episode]:
        """Skips episodes of the very same instant, since their order is unknown."""
        listed = _episodes_from(views, one.time + (1 if is_later else -1), is_later)
        near = (
            id_ for time, id_ in islice(listed, _MAX_NEIGHBOURS) if abs(time - one.time) <= reach
        )
        return (e for e in map(read, near) if episodes.are_together(one, e) and accept(e.id))

    reach = episodes.SESSION_GAP
    matches = {read(id_): score for id_, score in scores.items()}
    ranked = episodes.ranked(query, matches, when, neighbours, is_cut=len(hits) >= depth)
    return episodes.reorder_episodes(hits, ranked)[:depth]


def _scores_in_periods(
    views: Views,
    when: Sequence[Period],
    best: float,
    depth: int,
    by_keyword: Callable[..., list[Hit]],
    accept: Callable[[str], bool],
) -> dict[str, float]:
    """Scores the periods' episodes that match, whatever other days have; or else their latest."""
    ids = dict.fromkeys(
        islice((id_ for each in when for id_ in _ids_in(views, each)), _MAX_PER_PERIOD)
    )
    if not ids:
        return {}

    def is_in_period(id_: str) -> bool:
        return id_ in ids and accept(id_)

    if found := by_keyword(limit=depth, require=[["kind:episode"]], accept=is_in_period):
        top = max(hit.score for hit in (*by_keyword(limit=1), found[0]))
        return {hit.id: best * hit.score / top for hit in found}
    latest = enumerate(islice(filter(accept, ids), depth))
    return {id_: best * _DATE_ONLY_SCORE / (1 + place / depth) for place, id_ in latest}


def _ids_in(views: Views, period: Period) -> Iterator[str]:
    listed = _episodes_from(views, period[1] - 1, False)
    return (id_ for _, id_ in takewhile(lambda each: each[0] >= period[0], listed))


def _years(views: Views) -> range:
    """Returns the years from the first episode to the last, so that today's date has no effect."""
    ends = (
        *islice(_episodes_from(views, 0, True), 1),
        *islice(_episodes_from(views, END_OF_TIME, False), 1),
    )
    years = [gmtime(min(time, now()) // 1000).tm_year for time, _ in ends]
    return range(years[0], years[1] + 1) if years else range(0)


def _episodes_from(views: Views, time: int, is_later: bool) -> Iterator[tuple[int, str]]:
    """Yields the time and id of each episode from `time` on, forwards or backwards."""
    runs = (view.episodes(time, is_later=is_later) for view in views)
    return merge(*runs, key=lambda each: each[0] if is_later else -each[0])
