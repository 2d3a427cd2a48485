"""Works out each entry's rating: its score after decay, and the tier in which it is loaded.

An entry is loaded always, by topic, or only by search. `brain/lifecycle.py` has the rules.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from memsync.brain import lifecycle
from memsync.brain.entry import Entry
from memsync.brain.layers import effective, layers_above
from memsync.brain.lifecycle import ALWAYS, DAY, MAX_CORE_LINES, TOPIC, Rating
from memsync.brain.view import Row
from memsync.entries.census import Census
from memsync.log.chains import now
from memsync.project import settings
from memsync.project.cached_settings import changed_numbers
from memsync.project.checkout import Checkout
from memsync.project.setting_list import SETTINGS
from memsync.project.views import Views
from memsync.search import Hit
from memsync.usage.uses import UseCounts

_MAX_CORE_PER_LAYER = 300  # twice what fills the tier


class Tiers:
    """The rating of a checkout's entries at one moment, given this machine's use counts."""

    def __init__(self, checkout: Checkout, views: Views) -> None:
        self._checkout, self._views, self._now = checkout, views, now()
        self._uses = UseCounts(checkout.local)
        self._promoted: dict[str, list[Row]] = {}

    def apply_decay(self, hits: Iterable[Hit], rows: Mapping[str, Row] | None = None) -> list[Hit]:
        """Lowers each hit's score by its decay, and sorts again. Instruction files do not decay.

        `rows` are those that the caller has read already.
        """
        lowered = []
        for hit in hits:
            row = (rows and rows.get(hit.id)) or self._views.row(hit.id)
            weight = self.earned_rating(row).weight if row else 1
            lowered.append(hit if weight == 1 else hit._replace(score=hit.score * weight))
        return sorted(lowered, key=lambda hit: -hit.score)

    def of(self, id_: str) -> Rating | None:
        """Returns an entry's rating by id, or None for one from an instruction file."""
        row = self._views.row(id_)
        return self.rating(row) if row else None

    def earned_rating(self, row: Row) -> Rating:
        """Returns the rating that an entry would have if the always-loaded tier had no limit."""
        changed = row.last_change
        half_lives = self._half_lives if self._now - changed >= DAY else {}
        return lifecycle.rating(row.state, changed, self._uses.of(row.id), self._now, half_lives)

    def rating(self, row: Row) -> Rating:
        """Returns an entry's rating, one tier lower if the always-loaded tier has no room."""
        found = self.earned_rating(row)
        if found.tier != ALWAYS or lifecycle.is_core(row.state):
            return found
        has_room = any(each.id == row.id for each in self.most_used(row.state["layer"]))
        return found if has_room else found._replace(tier=TOPIC)

    def all_ratings(self, census: Census) -> Iterator[tuple[str, int, Rating]]:
        """Yields each entry's id, tokens and rating, computed once for unused ones alike."""
        used = set(self._uses.ever())
        alike: dict[object, Rating] = {}
        for id_, (group, changed, tokens) in census.facts.items():
            key = id_ if id_ in used else (group, (self._now - changed) // DAY)
            if key not in alike and (row := census.view.row(id_)):
                alike[key] = self.rating(row)
            yield id_, tokens, alike[key]

    def most_used(self, folder: str) -> list[Row]:
        """Returns the entries that use has made always loaded, best first, as many as fit."""
        if folder not in self._promoted:
            above, chosen = layers_above(folder), []
            rows = [row for row in self._promotion_candidates if row.state["layer"] in above]
            room = MAX_CORE_LINES - self.core_lines(folder) if rows else 0
            for row in rows:
                if (size := lifecycle.lines(row.state["text"])) < room:
                    chosen.append(row)
                    room -= size
            self._promoted[folder] = chosen
        return self._promoted[folder]

    def core_lines(self, folder: str) -> int:
        """Counts the lines of the core and pinned entries that apply in a folder."""
        entries: dict[str, Entry] = {
            row.id: view.entry(row)
            for view in self._views
            for layer in layers_above(folder)
            for row in islice(view.in_group("core", layer), _MAX_CORE_PER_LAYER)
        }
        shown = effective(entries.values(), folder, is_file=False).entries
        return sum(lifecycle.lines(entry.text) for entry in shown)

    @cached_property
    def _promotion_candidates(self) -> list[Row]:
        rows = (row for id_ in self._uses.often() if (row := self._views.row(id_)) and row.active)
        ranked = [
            (self.earned_rating(row), row) for row in rows if not lifecycle.is_core(row.state)
        ]
        ranked.sort(key=lambda pair: (-pair[0].score, pair[1].id))
        return [row for found, row in ranked if found.tier == ALWAYS]

    @cached_property
    def _half_lives(self) -> dict[str, int]:
        changed = changed_numbers(self._checkout).items()
        return {n.removeprefix("half_life."): v for n, v in changed if n.startswith("half_life.")}


def half_lives(checkout: Checkout) -> dict[str, int]:
    """Returns the half-lives that the settings change, by kind."""
    chosen = settings.load(checkout)
    return {
        name.removeprefix("half_life."): chosen[name]
        for name, setting in SETTINGS.items()
        if name.startswith("half_life.") and chosen[name] != setting.default
    }


def crowding_warning(folder: str, lines: int) -> str | None:
    """Returns a warning if the core's `lines` nearly fill what is always loaded in a folder."""
    if lines < lifecycle.CORE_WARNING_LINES:
        return None
    where = "" if folder == "." else f" in {folder}"
    percent = lines * 100 // MAX_CORE_LINES
    return (
        f"the core{where} is {percent}% full ({lines:,} of {MAX_CORE_LINES} lines), "
        "and every session loads it: shorten, unpin or archive some, or move them to a deeper layer"
    )
