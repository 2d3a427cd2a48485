"""The worktree's instruction files, as read-only entries of scope `repo`."""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from memsync.brain.entry import Entry, content_of, iso
from memsync.brain.state import State, changed
from memsync.brain.view import View
from memsync.guides import InPlace, Section, Skipped
from memsync.guides.witness import testimony
from memsync.workspace.checkout import Checkout

if TYPE_CHECKING:
    from memsync.search import TextIndex


def state_of(section: Section) -> State:
    fields = ("kind", "title", "text", "layer", "files", "tags", "status", "source")
    return changed({}, **{name: getattr(section, name) for name in fields})


class RepoEntries:
    def __init__(self, checkout: Checkout) -> None:
        self._root = checkout.root
        witness = partial(testimony, checkout.store, str(checkout.root))
        self._files = InPlace(checkout.root, checkout.cache, witness)
        self._lock = _thread.allocate_lock()
        self.index: TextIndex | None = None
        self.reader: str | None = None  # the tool that asks, "" if unknown; None for the person
        self._readable: tuple[object, dict[str, Section]] = (None, {})
        self.is_held = False  # whether `glance` keeps to what was last seen

    def refresh(self) -> str:
        with self._lock:
            return self._files.refresh()

    def presume(self) -> Callable[[], bool] | None:
        """See `InPlace.presume`. If it does, the entries are held."""
        was_right = self._files.presume()
        self.is_held = was_right is not None
        return was_right

    def glance(self, near: Iterable[str] = (), *, vouched: bool = True) -> str:
        """A refresh for when someone waits: see `InPlace.glance`."""
        with self._lock:
            return (
                self._files.version if self.is_held else self._files.glance(near, vouched=vouched)
            )

    def sections(self) -> dict[str, Section]:
        """By id, as of the last refresh. A tool is not given another tool's personal files."""
        with self._lock:
            sections = self._files.by_id()
            if self.reader is None:
                return sections
            if self._readable[0] is not sections:
                readable = {id_: each for id_, each in sections.items() if each.is_for(self.reader)}
                self._readable = sections, readable
            return self._readable[1]

    def seen(self) -> tuple[str, dict[str, Section]]:
        """The last refresh's version with all its sections, as another thread may refresh."""
        with self._lock:
            sections = self._files.by_id()
            return self._files.version, sections

    def aliases(self, entries: Iterable[Entry]) -> dict[str, str]:
        """An imported entry answers to its section's id, so importing undoes no override."""
        sources = {entry.source for entry in entries if entry.source and entry.scope == "team"}
        sections = self.sections().items() if sources else ()
        return {each.id_in("team"): id_ for id_, each in sections if each.source in sources}

    def skipped(self) -> list[Skipped]:
        self.refresh()
        return self._files.skipped()

    def ids(self) -> list[str]:
        self.refresh()
        return list(self.sections())

    def shown(self, team: View, layers: list[str] | None = None) -> list[Entry]:
        if layers is None:
            self.refresh()
        else:
            self.glance(layers)
        return [
            self.entry(id_)
            for id_, section in self.sections().items()
            if (layers is None or section.layer in layers) and not is_shadowed(section, team)
        ]

    def entry(self, id_: str) -> Entry:
        section = self.sections()[id_]
        try:
            saved = iso(max(0, os.stat(self._root / section.source).st_mtime_ns // 1_000_000))
        except OSError:
            saved = iso(0)
        return Entry(
            **content_of(state_of(section)),
            id=id_,
            scope="repo",
            disputed=False,
            source=section.source,
            supersedes=(),
            author=None,
            via="import",
            created=saved,
            updated=saved,
        )


def is_shadowed(section: Section, team: View) -> bool:
    """Whether a team entry says the same in the same layer, for all of the section's files."""
    if is_promoted(section, team):
        return True
    twins = team.with_text(section.layer, section.text.rstrip())
    return any(row.state.get("files", section.files) == section.files for row in twins)


def is_promoted(section: Section, team: View) -> bool:
    """Whether it is what `promote` wrote for a team entry that is still active."""
    if not any("<!-- memsync:" in heading for heading in section.headings):
        return False
    from memsync.guides.promoted import MARK, is_part_of

    rows = (row for id_ in MARK.findall(" ".join(section.headings)) for row in team.all(id_))
    return any(row.active and is_part_of(section.text, row.state["text"]) for row in rows)
