"""Finds the entries that forbid a line or a command at a place, for `check` and for hooks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from memsync.brain.entry import Entry
from memsync.brain.globs import matches
from memsync.brain.moves import is_within
from memsync.project.project import Project
from memsync.project.views import Views
from memsync.recall.in_effect import InEffect
from memsync.standing.marks import Marks


class Forbidding:
    """The entries with patterns. One that is overridden, disputed or elsewhere forbids nothing."""

    def __init__(self, project: Project, views: Views, marks: Marks) -> None:
        self._project, self._views, self._marks = project, views, marks
        rows = ((view, row) for view in views for row in view.forbidding() if not row.disputed)
        self.entries = [project.entry_in_checkout(view, row) for view, row in rows]

    def violations(
        self, path: str, lines: Iterable[tuple[int, str]]
    ) -> Iterator[tuple[Entry, int]]:
        """Yields each entry with the number of each of a file's `lines` that it forbids."""
        here = [
            e
            for e in self.entries
            if e.forbid and is_within(path, e.layer) and matches(e.files, path)
        ]
        if here and (lines := list(lines)):
            from memsync.standing.patterns import forbidden_lines  # noqa: PLC0415 - loads RE2

            for entry in here:
                if numbers := list(forbidden_lines(entry, lines)):
                    yield from ((each, n) for each in self._holding(entry, path) for n in numbers)

    def of_command(self, commands: Sequence[str], places: Sequence[str]) -> Iterator[Entry]:
        """Yields the entries that forbid one of `commands`, which run in or name `places`."""
        for entry in self.entries:
            place = next((at for at in places if is_within(at, entry.layer)), None)
            if entry.forbid_command and place:
                from memsync.standing.patterns import forbids_command  # noqa: PLC0415 - loads RE2

                yield from self._holding(entry, place) if forbids_command(entry, commands) else ()

    def _holding(self, entry: Entry, place: str) -> list[Entry]:
        """Returns the entry with its standing, or nothing if it does not hold at the place."""
        shown = InEffect(self._project, self._views, place, [place]).entry(entry.id)
        return [
            each
            for each in self._marks.of([entry] if shown else ())
            if each.standing != "elsewhere"
        ]


def not_in(old: Iterable[str], lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yields the numbered lines that are more than `old` lines moved or indented again."""
    left = Counter(map(str.strip, old))
    for number, line in lines:
        left[line.strip()] -= 1
        if left[line.strip()] < 0:
            yield number, line
