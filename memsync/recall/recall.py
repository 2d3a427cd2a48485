"""Answers "which entries does this situation need?", best first.

Place comes first: most lessons share no word with the request, and nearly all lie in a folder that
the assistant reads. While all of a place's entries fit, all are given; otherwise they are ranked.
Every read is bounded, so the time does not grow with the number of entries.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.evidence import Citation, facts
from memsync.brain.globs import anchors_of_path, files_named, matches
from memsync.brain.layers import layers_above
from memsync.brain.lifecycle import STALE_SCORE, is_binding, is_core, is_lasting
from memsync.brain.moves import is_within
from memsync.brain.state import State, field
from memsync.brain.view import Row
from memsync.entries.tiers import Tiers
from memsync.project.project import Project
from memsync.project.views import Views
from memsync.recall.guesses import ranked
from memsync.recall.in_effect import InEffect
from memsync.recall.words import Words
from memsync.standing.marks import Marks, is_withheld
from memsync.words import byte_size

BYTES_PER_TOKEN = 4
MAX_ENTRY_BYTES = 3000  # a longer entry is cut to its first line, unless it is locked or pinned
_LABEL_BYTES, _CUT_BYTES = 16, 300  # about what a label adds, and what is left of a cut entry
_MAX_CORE_PER_LAYER, _MAX_PER_LAYER, _MAX_PER_ANCHOR = 300, 500, 500
# Of the room that is left, what one answer may spend on guesses. The rest waits for later paths.
_SHARE_AT_START, _SHARE_LATER = 0.6, 0.7
_LEAST_GUESSES = 400  # bytes; fewer are not worth the headings of another answer
_KEPT_FROM_GUESSES = 700  # bytes, for what a later file, command or error names
_MAX_KEPT_FOR_BINDING, _MAX_BINDING_BYTES = 3000, 12_000


class Situation(NamedTuple):
    """What is known of a task. All paths are from the repository's root."""

    folder: str  # where the session works
    is_start: bool = False  # the session has nothing yet, so `folder` counts as touched
    is_asked: bool = False  # someone asks now, so `paths` are all that the task will touch
    paths: Sequence[str] = ()  # the files and folders touched since the request, latest last
    request: str = ""  # the user's words, if they have just come
    request_scores: Mapping[str, float] = {}  # from `Recall.request_scores`, when they came
    asked_for: Sequence[str] = ()  # the ids of the entries that an earlier request was about
    names: Sequence[str] = ()  # from the code that a diff adds
    command: str = ""
    error: str = ""  # what the command printed, if it failed


# "named": by the words, a file or a command. "place": it applies in the folder. "guess": it is
# among the best of a place that has too many.
Basis = Literal["named", "place", "guess"]


class Need(NamedTuple):
    entry: Entry
    reason: str
    basis: Basis = "place"


class Recall:
    """The entries for one situation. `is_new` turns away those that the assistant has."""

    def __init__(
        self,
        project: Project,
        views: Views,
        situation: Situation,
        is_new: Callable[[Entry], bool],
        marks: Marks,
    ) -> None:
        self._marks, self._binding_elsewhere = marks, 0  # the bytes of other places' locks and pins
        self._project, self._views, self._situation = project, views, situation
        self._places = [*reversed(situation.paths)]
        if situation.is_start and not (situation.is_asked and situation.paths):
            self._places.append(situation.folder)
        self._layers = list({at: 0 for place in self._places for at in layers_above(place)})
        self._in_effect = InEffect(project, views, situation.folder, self._places)
        self._words = Words(project, views, self._in_effect)
        self._is_new, self._given = is_new, set[str]()
        self.core_left_out = 0  # how many core entries `others` has not given yet
        self.left_out = 0  # how many other entries of the place did not fit, at least
        self.is_settled = False  # whether `others` has given all that it will for these layers

    @cached_property
    def request_scores(self) -> Mapping[str, float]:
        """How well entries match the request, by id. A session keeps these, and not the words."""
        situation = self._situation
        return self._words.scores(situation.request) or situation.request_scores

    @property
    def has_hidden(self) -> bool:
        """Whether an entry was passed over that another file of these layers may get."""
        return self._in_effect.has_hidden

    def binding(self) -> Iterator[Need]:
        """Yields the locked and pinned entries of the place, and those that match the request."""
        return self._still_true(self._binding(), _MAX_BINDING_BYTES)

    def others(self, room: int) -> Iterator[Need]:
        """Yields the rest, with no more guesses than their share of `room`, which is in bytes."""
        return self._still_true(self._others(room), room)

    def _still_true(self, needs: Iterator[Need], room: int) -> Iterator[Need]:
        """Gives needs their standing, a roomful at a time, and holds back those that do not hold.

        Someone who asks is still shown a match whose code is gone.
        """
        while batch := list(_within(needs, max(room, 1), label=2)):
            self.core_left_out += len(batch)
            for need, entry in zip(batch, self._marks.of(n.entry for n in batch), strict=True):
                self.core_left_out -= 1
                is_asked_for = self._situation.is_asked and need.basis == "named"
                if not is_withheld(entry) or (is_asked_for and entry.standing == "gone"):
                    yield need._replace(entry=entry)

    def _binding(self) -> Iterator[Need]:
        rows = (row for view in self._views for row in view.in_group("first", None))
        binding = {row.id: row for row in rows if is_binding(row.state)}
        here = [row for row in binding.values() if self._is_here(row)]
        others = (row for row in binding.values() if not self._is_here(row))
        self._binding_elsewhere = sum(_size(row.state["text"]) for row in others)
        here.sort(key=lambda row: _core_order(row.state))
        yield from self._needs((row.id for row in here), "is locked or pinned")
        about = self._words.about(self._situation.request, among=binding)
        yield from self._unseen(Need(entry, "matches the request", "named") for entry in about)

    def _others(self, room: int) -> Iterator[Need]:
        for need in self._certain():
            room -= _size(need.entry.text)
            yield need
        if not self._places:
            return
        share = self._share_at_start() if self._situation.is_start else _SHARE_LATER
        whole = self._whole_place(room * (share if self._situation.is_start else 1))
        for need in whole or ():
            room -= _size(need.entry.text)
            yield need
        sections = self._sections()
        for need in _within(sections, room * share):
            room -= _size(need.entry.text)
            yield need
        room -= _KEPT_FROM_GUESSES + min(self._binding_elsewhere, _MAX_KEPT_FOR_BINDING)
        is_last = room * (1 - share) < _LEAST_GUESSES
        if whole is None:
            self.left_out = sum(id_ not in self._given for id_ in self._ids_here)
            for need in _within(self._ranked(), room if is_last else room * share, label=2):
                self.left_out -= 1
                yield need
        self.is_settled = is_last or (whole is not None and next(sections, None) is None)

    def _certain(self) -> Iterator[Need]:
        """Yields the core kinds, and what the files, the words or the command name."""
        situation = self._situation
        yield from self._core()
        if situation.is_start:
            most_used = Tiers(self._project.checkout, self._views).most_used(situation.folder)
            yield from self._needs((row.id for row in most_used), "is among the most used", "named")
        for reason, entries in (
            ("quotes the error", self._words.quoting(situation.error)),
            ("names the command", self._words.naming_command(situation.command)),
            ("matches the request", self._words.about(situation.request)),
            ("names code in the diff", self._words.naming(situation.names)),
        ):
            yield from self._unseen(Need(entry, reason, "named") for entry in entries)
        yield from self._needs(situation.asked_for, "matches the request", "named")
        for path in reversed(situation.paths):
            yield from self._needs(self._tied_to(path), f"is tied to {path}", "named")

    def _core(self) -> Iterator[Need]:
        # What a briefing had no room for must not crowd out the lessons of each later file.
        briefed = () if self._situation.is_start else layers_above(self._situation.folder)
        rows: dict[str, Row] = {}
        for view in self._views:
            for layer in (at for at in self._layers if at not in briefed):
                newest = list(islice(view.in_group("core", layer), _MAX_CORE_PER_LAYER))
                found = {row.id: row for row in (*newest, *view.in_group("first", layer))}
                found = {id_: row for id_, row in found.items() if is_core(row.state)}
                if len(newest) == _MAX_CORE_PER_LAYER:
                    self.core_left_out += len(view.ids_in_group("core", layer)) - len(found)
                rows |= found
        waiting = [row for row in rows.values() if row.id not in self._given]
        self.core_left_out += len(waiting)
        for row in sorted(waiting, key=lambda row: _core_order(row.state)):
            self.core_left_out -= 1
            yield from self._needs([row.id], f"is a {row.state['kind']}")

    def _tied_to(self, path: str) -> Iterator[str]:
        for anchor in anchors_of_path(path):
            for view in self._views:
                for row in islice(view.with_anchor(anchor), _MAX_PER_ANCHOR):
                    if row.id not in self._given and self._is_tied(row.state, path):
                        yield row.id
        for id_, section in self._project.repo_entries.sections().items():
            if section.files and matches(section.files, path):
                yield id_

    def _is_tied(self, state: State, path: str) -> bool:
        """Says whether an entry cites a path, has a glob for it or, with no globs, names it."""
        for cited in (each.path for each in facts(state, Citation)):
            has_its_name = cited.rpartition("/")[2] == path.rpartition("/")[2]
            if is_within(path, cited) or (
                has_its_name and not (self._project.root / cited).exists()
            ):
                return True
        if "files" in state:
            return matches(state["files"], path)
        named = files_named(state["text"]) if is_within(path, state["layer"]) else ()
        return is_lasting(state["kind"]) and any(f"/{path}".endswith(f"/{name}") for name in named)

    def _sections(self) -> Iterator[Need]:
        """Yields the rules of instruction files, which can be longer than a whole budget."""
        sections = self._project.repo_entries.sections().items()
        here = [(id_, s) for id_, s in sections if s.kind == "rule" and s.layer in self._layers]
        here.sort(key=lambda pair: -len(pair[1].layer))
        for id_, section in here:
            if not section.files:
                yield from self._needs([id_], f"is in {section.source}")

    @cached_property
    def _ids_here(self) -> dict[str, str]:
        """Maps each entry of the place, or of the start of a crowded layer, to its layer."""
        return {
            id_: layer
            for view in self._views
            for layer in self._layers
            for id_ in islice(view.ids_in_layer(layer), _MAX_PER_LAYER)
        }

    def _whole_place(self, room: float) -> list[Need] | None:
        """Returns every new entry of the place, or None if they do not all fit."""
        needs = []
        for id_, layer in self._ids_here.items():
            row = None if id_ in self._given else self._views.row(id_)
            entry = self._in_effect.entry(id_) if row and _goes_by_place(row.state) else None
            if entry and self._is_new(entry):
                if (room := room - _size(entry.text)) < 0:
                    return None
                needs.append(Need(entry, f"applies in {layer}"))
        self._given.update(need.entry.id for need in needs)
        return sorted(needs, key=lambda need: (bool(need.entry.files), need.entry.created))

    def _share_at_start(self) -> float:
        """Leaves room for other folders' entries, in as far as there are any."""
        return max(_SHARE_AT_START, min(1, len(self._ids_here) / max(1, self._words.total)))

    def _ranked(self) -> Iterator[Need]:
        def row_here(id_: str) -> Row | None:
            row = None if id_ in self._given else self._views.row(id_)
            return row if row and _goes_by_place(row.state) and self._is_here(row) else None

        paths, scores = self._situation.paths, self.request_scores
        if paths or self._situation.is_asked:
            for row in ranked(self._words, self._ids_here, paths, scores, row_here):
                yield from self._needs([row.id], f"ranks high in {row.state['layer']}", "guess")

    def _is_here(self, row: Row) -> bool:
        return not row.layers().isdisjoint(self._layers)

    def _needs(self, ids: Iterable[str], reason: str, basis: Basis = "place") -> Iterator[Need]:
        entries = (self._in_effect.entry(id_) for id_ in ids if id_ not in self._given)
        return self._unseen(Need(entry, reason, basis) for entry in entries if entry)

    def _unseen(self, needs: Iterable[Need]) -> Iterator[Need]:
        for need in needs:
            if need.entry.id not in self._given:
                self._given.add(need.entry.id)
                if need.entry.kind != "handoff" and self._is_new(need.entry):
                    yield need


def _size(text: str, label: int = _LABEL_BYTES) -> int:
    size = byte_size(text) + label
    return size if size <= MAX_ENTRY_BYTES else _CUT_BYTES


def _within(needs: Iterator[Need], room: float, label: int = _LABEL_BYTES) -> Iterator[Need]:
    """Yields needs until they have used the room up. The last one may go over it."""
    while room > 0 and (need := next(needs, None)):
        room -= _size(need.entry.text, label)
        yield need


def _goes_by_place(state: State) -> bool:
    """Says whether being in a folder is reason enough. Events and long documents need words."""
    is_trusted = field(state, "confidence") >= STALE_SCORE * 100
    return is_lasting(state["kind"]) and state["kind"] != "resource" and is_trusted


def _core_order(state: State) -> tuple[object, ...]:
    """Puts the identity first, then nearer layers, and entries for some files last."""
    return "files" in state, state["kind"] != "identity", -len(layers_above(state["layer"]))
