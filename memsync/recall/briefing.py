"""Chooses the entries that hooks send to an assistant, at a session's start and at a prompt.

Every read is lazy and bounded, so that a hook's time does not grow with the number of entries.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import count, islice, product
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.layers import effective, layers_above
from memsync.brain.lifecycle import SEARCH, is_binding, is_core
from memsync.brain.moves import is_within
from memsync.brain.state import Fields, field
from memsync.brain.view import Row, View
from memsync.entries.excerpts import abridged
from memsync.entries.overrides import placed_entries, rows_tied_by_key
from memsync.entries.tiers import Tiers
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.project.project import Project
from memsync.project.repo_entries import is_shadowed
from memsync.project.text_indexes import entry_indexes, repo_index
from memsync.project.views import Views
from memsync.recall.relevance import Prompt
from memsync.search import Hit, TextIndex, search
from memsync.usage.uses import UseCounts

Cursor = tuple[bytes, int, int]  # the team view's epoch and change, and the time

_MAX_CORE_PER_LAYER, _MAX_FOCUS_PER_GROUP, _MAX_CHANGES = 300, 60, 300
_MAX_MATCHES, _MAX_TRIED = 12, 200
_MIN_SCORE_SHARE = 0.5  # of the best match's score
MAX_COUNTED = 100  # waiting proposals


class Core(NamedTuple):
    """The ids of the entries that every session starts with, best first."""

    binding: list[str]  # locks and pins
    others: list[str]
    unread: int  # how many older ones were not looked at


class Briefing:
    """Reads the entries for the folder in which a project was opened. It never calls a remote."""

    def __init__(self, project: Project) -> None:
        self.project = project

    def reading(self) -> AbstractContextManager[Views]:
        """Opens the views, after a quick check of the folder's instruction files."""
        self.project.repo_entries.quick_refresh(layers_above(self.folder), vouched=False)
        self.project.repo_entries.is_frozen = True
        return self.project.reading()

    def rescan_instruction_files(self) -> None:
        """Finds the instruction files that `reading` missed. Call it after the hook has replied."""
        self.project.repo_entries.is_frozen = False
        self.project.repo_entries.quick_refresh()

    @cached_property
    def folder(self) -> str:
        with suppress(MemsyncError):  # inside .git
            return self.project.checkout.relative(".")
        return "."

    def always_loaded(self, views: Views) -> Core:
        """Returns what every session starts with: core kinds, pins and the most used entries."""
        above = layers_above(self.folder)
        ranks: dict[str, tuple[int, ...]] = {}
        binding, unread = set(), 0
        for view, (depth, layer) in product(views, enumerate(above)):
            newest = list(islice(view.in_group("core", layer), _MAX_CORE_PER_LAYER))
            rows = {row.id: row for row in (*newest, *view.in_group("first", layer))}
            rows = {id_: row for id_, row in rows.items() if is_core(row.state)}
            if len(newest) == _MAX_CORE_PER_LAYER:
                unread += len(view.ids_in_group("core", layer)) - len(rows)
            for id_, row in rows.items():
                if not _is_personal_duplicate(views, id_):
                    ranks[id_] = _rank(row.state, depth)
                    if is_binding(row.state):
                        binding.add(id_)
        for id_, section in self.project.repo_entries.sections().items():
            if section.kind == "rule" and section.layer in above:
                depth = above.index(section.layer)
                ranks[id_] = _rank({"files": section.files}, depth, in_place=True)
        ranked = sorted(ranks, key=ranks.__getitem__)
        most_used = [row.id for row in Tiers(self.project.checkout, views).most_used(self.folder)]
        others = [id_ for id_ in ranked if id_ not in binding] + most_used
        return Core([id_ for id_ in ranked if id_ in binding], others, unread)

    def locks_and_pins_for(self, views: Views, text: str) -> Iterator[Entry]:
        """Yields the locked and pinned entries that a prompt is about, however many match it."""
        rows = [(view, row) for view in views for row in view.in_group("first", None)]
        rows = [(v, r) for v, r in rows if is_binding(r.state) and self._is_near(r.layers())]
        if rows and (prompt := _prompt(text, entry_indexes(self.project.store, views))):
            matched = dict.fromkeys(
                row.id for view, row in rows if prompt.is_about(view.entry(row))
            )
            for entry in self.in_effect(views, matched):
                if entry.kind != "handoff":
                    yield abridged(entry, prompt.query)

    def note_used(self, entries: Iterable[Entry]) -> None:
        """Counts a use of each stored entry."""
        UseCounts(self.project.checkout.local).note(
            entry.id for entry in entries if entry.scope != "repo"
        )

    def focus(self, views: Views) -> Iterator[Entry]:
        """Yields the current project and task entries, newest first."""
        rows = [
            row
            for view in views
            for layer in layers_above(self.folder)
            for group in ("episodic", "files")
            for row in islice(view.in_group(group, layer), _MAX_FOCUS_PER_GROUP)
            if row.state["kind"] in ("project", "task")
        ]
        rows.sort(key=lambda row: -row.last_change)
        tiers = Tiers(self.project.checkout, views)
        return self.in_effect(
            views, (row.id for row in rows if tiers.earned_standing(row).tier != SEARCH)
        )

    def cursor(self, views: Views) -> Cursor:
        """Returns the present position in the team's changes, for a later call of `news`."""
        return views.team.meta.get(b"epoch") or b"", views.team.change, now()

    def news(self, views: Views, since: Cursor) -> Iterator[Entry]:
        """Yields what others changed or withdrew in, above or below the folder, newest first."""
        team, (epoch, latest, _) = views.team, self.cursor(views)
        is_rebuilt = epoch != since[0]  # then change numbers are void, so times are compared
        start = max(0 if is_rebuilt else since[1], latest - _MAX_CHANGES)
        me = views.private.name(b"")
        for row in filter(None, map(team.row, reversed(list(team.changed_since(start))))):
            if (
                (is_rebuilt and _last_arrival(team, row) <= since[2])
                or all(team.name(head.credit.seat) == me for head in row.heads)
                or row.state["kind"] == "handoff"
            ):
                continue
            if row.active and field(row.state, "mode") != "disable":
                yield from self.in_effect(views, [row.id])
            elif self._is_near([row.state["layer"]]) and _was_known(row, since):
                yield team.entry(row)

    def waiting(self, views: Views) -> tuple[int, int]:
        """Counts the proposals and the conflicts that wait for a person."""
        proposals = sum(1 for view in views for _ in islice(view.proposed(), MAX_COUNTED))
        return proposals, sum(len(view.disputes()) for view in views)

    def relevant_to(self, views: Views, text: str) -> Iterator[Entry]:
        """Yields the entries that a prompt is about, best first. Usually there are none.

        Instruction files are matched apart, and last: their many words would drown a short entry.
        """
        matched = dict(self._matching(views, text, entry_indexes(self.project.store, views)))
        entries = {entry.id: entry for entry in matched.values()}  # decay reorders, but drops none
        yield from (
            entries[hit.id] for hit in Tiers(self.project.checkout, views).apply_decay(matched)
        )
        # Sections of instruction files come last, and never decay.
        in_place = [repo_index(self.project.checkout, self.project.repo_entries)]
        yield from (entry for _, entry in self._matching(views, text, in_place))

    def _matching(
        self, views: Views, text: str, indexes: Sequence[TextIndex]
    ) -> Iterator[tuple[Hit, Entry]]:
        if not (prompt := _prompt(text, indexes)):
            return
        tried = count()

        def accept(id_: str) -> bool:
            if next(tried) > _MAX_TRIED:  # ends the search; `in_effect` turns these away
                return True
            row = views.row(id_)
            return not row or (row.state["kind"] != "handoff" and self._is_near(row.layers()))

        best = 0.0
        for hit in search(indexes, prompt.query, limit=_MAX_MATCHES, accept=accept):
            if hit.score < _MIN_SCORE_SHARE * best:
                break
            for entry in self.in_effect(views, [hit.id]):
                if entry.kind != "handoff" and prompt.is_about(entry):
                    best = best or hit.score
                    yield hit, abridged(entry, prompt.query)

    def _is_near(self, layers: Iterable[str]) -> bool:
        return any(is_within(self.folder, at) or is_within(at, self.folder) for at in layers)

    def in_effect(self, views: Views, ids: Iterable[str]) -> Iterator[Entry]:
        """Yields the entries that apply in the folder or, if their layer is below it, there."""
        for id_ in ids:
            rows = [(view, row) for view in views if (row := view.row(id_)) and row.active]
            found, section = [], None if rows else self.project.repo_entries.sections().get(id_)
            if section and section.status == "active" and not is_shadowed(section, views.team):
                found.append(self.project.repo_entries.entry(id_))
            layers = {at for _, row in rows for at in row.layers()} | {e.layer for e in found}
            below = sorted(at for at in layers if is_within(at, self.folder))
            aliases = self.project.repo_entries.aliases(
                view.entry(r) for view, r in rows if "source" in r.state
            )
            related_rows = rows_tied_by_key(
                views, self.project.repo_entries.override_keys(views, {id_}, aliases)
            )
            for path in below or [self.folder]:
                entries = found + placed_entries(
                    self.project.checkout,
                    self.project.repo_entries,
                    related_rows,
                    layers_above(path),
                )
                shown = effective(entries, path, is_file=False, aliases=aliases).entries
                if own := [e for e in shown if e.id == id_ and e.mode != "disable"]:
                    yield own[0]
                    break


def _prompt(text: str, indexes: Sequence[TextIndex]) -> Prompt | None:
    """Parses a prompt. Returns None if it has no distinctive word, or there is nothing to match."""
    parts = [snapshot for index in indexes if (snapshot := index.snapshot())]
    if not (total := sum(part.total for part in parts)):
        return None
    prompt = Prompt(text, lambda term: sum(part.holders(term) for part in parts), total)
    return prompt if prompt.query else None


def _rank(state: Fields, depth: int, *, in_place: bool = False) -> tuple[int, ...]:
    """Returns a sort key, in which lower is better. Within a rank the newest stays first."""
    is_identity = state.get("kind") == "identity"
    return bool(field(state, "files")), not is_identity, -depth, in_place


def _is_personal_duplicate(views: Views, id_: str) -> bool:
    """Returns whether a personal entry repeats one in the root layer, as `profile`'s may."""
    if not (row := views.personal and views.personal.row(id_)):
        return False
    twins = (
        twin for view in views.team_and_private for twin in view.with_text(".", row.state["text"])
    )
    plain = (twin for twin in twins if twin.state.keys().isdisjoint(("key", "files")))
    return any(twin.state["kind"] == row.state["kind"] for twin in plain)


def _last_arrival(view: View, row: Row) -> int:
    numbers = view.nodes.items(row.id.encode() + b"\0")
    return max(view.log.arrived(int.from_bytes(number)) for number, _ in numbers)


def _was_known(row: Row, since: Cursor) -> bool:
    """Returns whether the row withdraws something that an earlier session may have been sent."""
    if row.active:
        return True  # it disables another
    if "proposal" in row.state or row.state.get("verdict", "approved") != "approved":
        return False  # it was never an entry
    return field(row.state, "status") != "proposed" and row.created <= since[2]
