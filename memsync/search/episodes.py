"""Ranks episodes by what was written around them and when, as well as by their own words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from memsync.brain.lifecycle import DAY
from memsync.search.analysis import query_words, terms
from memsync.search.documents import Hit
from memsync.search.periods import Period

SITTING = 30 * 60_000  # episodes of a layer that are this close in time belong together
LENDERS = 20
# The shares of a match's score that go to the next two episodes, the two before, and its sitting.
LATER, EARLIER, TOGETHER = (0.5, 0.4), (0.3, 0.2), 0.3
REPLY = 0.8  # in place of the first, if the match ends by asking something
_ASKS_WITHIN, _LABEL_LENGTH = 80, 40  # characters
_LABELLED, _THEN, _ABOUT_THEN = 1.5, 2.0, 1.5
# Time zones shift a day, and things are often written up a few days later.
_TOO_EARLY, _TOO_LATE = DAY // 2, 7 * DAY


class Episode(NamedTuple):
    id: str
    layer: str
    time: int
    text: str


def ranked(
    query: str,
    matches: Mapping[Episode, float],
    when: Sequence[Period],
    beside: Callable[[Episode, bool], Iterable[Episode]],
    *,
    is_cut: bool,
) -> list[Hit]:
    """`beside` gives the episodes after one (or before it), nearest first.

    Where all matches are known, only a reply joins them. Where their list `is_cut`, any
    neighbour may be one of those that were left off, and competes.
    """
    lenders = sorted(matches, key=lambda each: (-matches[each], each.id))[:LENDERS]
    lent = dict.fromkeys(matches, 0.0)
    for lender in lenders:
        asks = "?" in lender.text[-_ASKS_WITHIN:]
        for is_later, shares in ((True, (REPLY, *LATER[1:]) if asks else LATER), (False, EARLIER)):
            for share, other in zip(shares, beside(lender, is_later), strict=False):
                if is_cut or share == REPLY or other in matches:
                    lent[other] = max(lent.get(other, 0), share * matches[lender])
    wanted, hits = set(query_words(query)), []
    for episode, borrowed in lent.items():
        around = (matches[lender] for lender in lenders if are_together(lender, episode))
        score = matches.get(episode, 0) + borrowed + TOGETHER * next(around, 0)
        hits.append(Hit(episode.id, score * _aptness(episode, wanted, when)))
    return sorted(hits, key=lambda hit: (-hit.score, hit.id))


def are_together(one: Episode, other: Episode) -> bool:
    return one.layer == other.layer and abs(one.time - other.time) <= SITTING


def in_their_places(hits: Sequence[Hit], episodes: Sequence[Hit]) -> list[Hit]:
    """The episodes take over the places and scores that episodes had, so nothing else moves.

    Those left over come last.
    """
    ids, waiting = {hit.id for hit in episodes}, iter(episodes)
    placed = [Hit(next(waiting).id, hit.score) if hit.id in ids else hit for hit in hits]
    scale = (hits[-1].score if hits else 1) / (episodes[0].score or 1)
    return [*placed, *(Hit(hit.id, hit.score * scale / 2) for hit in waiting)]


def _aptness(episode: Episode, wanted: set[str], when: Sequence[Period]) -> float:
    """An opening label, as in "deploy: rolled back", says who or what the episode is about."""
    label, colon, _ = episode.text[:_LABEL_LENGTH].partition(": ")
    named = terms(label) if colon else []
    factor = _LABELLED if named and wanted.issuperset(named) else 1
    if any(start <= episode.time < end for start, end in when):
        return factor * _THEN
    is_near = any(start - _TOO_EARLY <= episode.time < end + _TOO_LATE for start, end in when)
    return factor * _ABOUT_THEN if is_near else factor
