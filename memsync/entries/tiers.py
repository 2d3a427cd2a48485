"""The standing of a checkout's entries at one moment, and what is always loaded in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from memsync.brain import lifecycle
from memsync.brain.entry import Entry
from memsync.brain.layers import effective, layers_above
from memsync.brain.lifecycle import ALWAYS, DAY, MOST_LINES, TOPIC, Standing
from memsync.brain.view import Row
from memsync.entries.census import Census
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.project import settings
from memsync.project.checkout import Checkout
from memsync.project.setting_list import SETTINGS
from memsync.project.settings import TEAM_FILE, USER_FILE
from memsync.project.views import Views
from memsync.system import caches
from memsync.system.file_stamp import all_unchanged, sign
from memsync.usage.uses import Uses

if TYPE_CHECKING:
    from memsync.search import Hit

_OF_A_LAYER = 300  # core entries, which is twice what fills the tier


class Tiers:
    def __init__(self, checkout: Checkout, views: Views) -> None:
        self._checkout, self._views, self._now = checkout, views, now()
        self._uses = Uses(checkout.local)
        self._promoted: dict[str, list[Row]] = {}

    def weighed(self, hits: Iterable[Hit], rows: Mapping[str, Row] | None = None) -> list[Hit]:
        """Best first, once decay has lowered them. What is read in place does not decay.

        `rows` are those that the caller has read already.
        """
        lowered = []
        for hit in hits:
            row = (rows and rows.get(hit.id)) or self._views.row(hit.id)
            weight = self.earned(row).weight if row else 1
            lowered.append(hit if weight == 1 else hit._replace(score=hit.score * weight))
        return sorted(lowered, key=lambda hit: -hit.score)

    def of(self, id_: str) -> Standing | None:
        """None for one that is read in place."""
        row = self._views.row(id_)
        return self.standing(row) if row else None

    def earned(self, row: Row) -> Standing:
        """With the tier that it would have if there were room for all."""
        changed = row.last_change
        half_lives = self._half_lives if self._now - changed >= DAY else {}
        return lifecycle.standing(row.state, changed, self._uses.of(row.id), self._now, half_lives)

    def standing(self, row: Row) -> Standing:
        found = self.earned(row)
        if found.tier != ALWAYS or lifecycle.is_core(row.state):
            return found
        has_room = any(each.id == row.id for each in self.most_used(row.state["layer"]))
        return found if has_room else found._replace(tier=TOPIC)

    def of_all(self, census: Census) -> Iterator[tuple[str, int, Standing]]:
        """Each entry's id, tokens and standing. Unused ones of one sort and age stand alike."""
        used = set(self._uses.ever())
        alike: dict[object, Standing] = {}
        for id_, (sort, changed, tokens) in census.facts.items():
            key = id_ if id_ in used else (sort, (self._now - changed) // DAY)
            if key not in alike and (row := census.view.row(id_)):
                alike[key] = self.standing(row)
            yield id_, tokens, alike[key]

    def most_used(self, folder: str) -> list[Row]:
        """Those promoted to be always loaded, best first, in the lines that the core leaves."""
        if folder not in self._promoted:
            above, chosen = layers_above(folder), []
            rows = [row for row in self._contenders if row.state["layer"] in above]
            room = MOST_LINES - self.core_lines(folder) if rows else 0
            for row in rows:
                if (size := lifecycle.lines(row.state["text"])) < room:
                    chosen.append(row)
                    room -= size
            self._promoted[folder] = chosen
        return self._promoted[folder]

    def core_lines(self, folder: str) -> int:
        """Of the core kinds and pins that hold in a folder."""
        entries: dict[str, Entry] = {
            row.id: view.entry(row)
            for view in self._views
            for layer in layers_above(folder)
            for row in islice(view.in_group("core", layer), _OF_A_LAYER)
        }
        shown = effective(entries.values(), folder, is_file=False).entries
        return sum(lifecycle.lines(entry.text) for entry in shown)

    @cached_property
    def _contenders(self) -> list[Row]:
        rows = (row for id_ in self._uses.often() if (row := self._views.row(id_)) and row.active)
        ranked = [(self.earned(row), row) for row in rows if not lifecycle.is_core(row.state)]
        ranked.sort(key=lambda pair: (-pair[0].score, pair[1].id))
        return [row for found, row in ranked if found.tier == ALWAYS]

    @cached_property
    def _half_lives(self) -> dict[str, int]:
        """Kept in the cache, which spares a search or a hook the import of a TOML parser."""
        checkout, path = self._checkout, self._checkout.notes / "half-lives"
        label = b"%b\0%b" % (os.fsencode(checkout.root), os.fsencode(checkout.home))
        if (stored := caches.load(path, label)) and all_unchanged(stored[0]):
            return dict(stored[1])

        files = checkout.root / TEAM_FILE, checkout.home / USER_FILE
        signatures = {str(file): sign(str(file)) for file in files}
        try:
            found = half_lives(checkout)
        except MemsyncError:  # reading goes on with the usual ones; `doctor` names the mistake
            found = {}
        caches.save(path, label, (signatures, found))
        return found


def half_lives(checkout: Checkout) -> dict[str, int]:
    """By kind, those that the settings change."""

    chosen = settings.load(checkout)
    return {
        name.removeprefix("half_life."): chosen[name]
        for name, setting in SETTINGS.items()
        if name.startswith("half_life.") and chosen[name] != setting.default
    }


def crowding(folder: str, lines: int) -> str | None:
    """A warning, if the core's `lines` nearly fill what is always loaded there."""
    if lines < lifecycle.NEARLY_FULL:
        return None
    where = "" if folder == "." else f" in {folder}"
    return (
        f"the core{where} is {lines * 100 // MOST_LINES}% full ({lines:,} of {MOST_LINES} lines), "
        "and every session loads it: shorten, unpin or archive some, or move them to a deeper layer"
    )
