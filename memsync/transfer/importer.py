"""One run of `import`. It commits as it goes, and running it again takes up where it stopped."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

from memsync.brain.backup import Restorer
from memsync.brain.history import History
from memsync.brain.importing import import_state
from memsync.brain.moves import is_within
from memsync.brain.state import SCOPES, changed, checked, one_of
from memsync.brain.view import View
from memsync.brain.writer import Editor
from memsync.errors import MemsyncError
from memsync.instructions import ReadResult, Section, read_paths
from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.project.project import Progress
from memsync.project.repo_entries import is_promoted, state_of
from memsync.project.results import Imported, Skipped
from memsync.transfer import jsonl
from memsync.transfer.last_imports import Commits, ImportedFile
from memsync.transfer.section_entries import entries_of
from memsync.transfer.store_import import Stores
from memsync.transfer.stores.memory import TOOLS, Memory
from memsync.transfer.wiki.folder import Folder
from memsync.transfer.wiki.importer import WikiImport, wiki_of

_MOST_SKIPPED = 1000
# A transaction holds its pages in memory, and keeps other writers waiting.
# Later ones are longer, since each step then changes pages of its own, which a commit must write.
_STEPS_PER_COMMIT, _MOST_STEPS_PER_COMMIT, _BYTES_PER_COMMIT = 2000, 8000, 4 << 20
# What is wrong with one section or row. Anything else ends the import.
_OWN_FAULTS = ("secret", "invalid", "too_large", "bad_layer", "key_taken", "locked")


Editors = dict[str, Editor]  # by scope


class _Step(NamedTuple):
    path: str
    place: str
    size: int
    take: Callable[[Editors], str | None]


class Importer:
    def __init__(
        self,
        checkout: Checkout,
        transaction: Callable[[], AbstractContextManager[Editors]],
        progress: Progress,
    ) -> None:
        self._checkout, self._transaction, self._progress = checkout, transaction, progress
        self._counts: Counter[str | None] = Counter()
        self._skipped: list[Skipped] = []
        self._restorer, self._commits = Restorer(), Commits(checkout)

    def run(self, paths: Sequence[Path]) -> Imported:
        wikis = {path: wiki for path in paths if (wiki := wiki_of(path))}
        deleted = [id_ for path, wiki in wikis.items() for id_ in self._import_wiki(wiki, path)]
        is_bare = not paths
        stores = Stores(self._checkout.root, [path for path in paths if path not in wikis])
        deleted += self._import_stores(stores)
        paths = [p for p in paths if p not in wikis and os.path.realpath(p) not in stores.claimed]
        rows = [path for path in paths if jsonl.holds_rows(path)]
        pages = [path for path in paths if path not in rows]
        removed = self._import_pages(pages, stores.claimed) if pages or is_bare else []
        for path in rows:
            self._perform(self._rows(path))
        if (more := self._counts["skipped"] - _MOST_SKIPPED) > 0:
            self._skipped.append(Skipped(path="…", reason=f"and {more} more"))
        return Imported(
            added=self._counts["added"],
            updated=self._counts["updated"],
            unchanged=self._counts["unchanged"],
            removed=(*removed, *deleted),
            skipped=tuple(self._skipped),
        )

    def _import_wiki(self, wiki: Path, path: Path) -> list[str]:
        with self._transaction() as editors:
            team = editors["team"].view.log.team
        run = WikiImport(Folder(wiki, self._checkout.root, team or b""), wiki, path, self._commits)
        self._perform(
            _Step(run.folder.shown(name), "not imported", size, partial(run.take, name))
            for name, size in run.sizes.items()
        )
        for name, reason in run.faults.items():
            self._skip(run.folder.shown(name), reason)
        with self._transaction() as editors:
            return run.deleted(editors["team"].view)

    def _import_stores(self, stores: Stores) -> list[str]:
        def take(name: str, memory: Memory, editors: Editors) -> str:
            return stores.take(memory, editors["team"], self._file(name, editors))

        for path, reason in stores.skipped:
            self._skip(path, reason)
        if stores.memories:
            with self._transaction() as editors:
                stores.relate(editors["team"].view)
        self._perform(
            _Step(name, "not imported", len(each.fields["text"]), partial(take, name, each))
            for name, each in stores.memories.values()
        )
        with self._transaction() as editors:
            return stores.gone(editors["team"].view, editors["private"].view)

    def _import_pages(self, paths: list[Path], without: set[str]) -> list[str]:
        root = self._checkout.root
        outside = [path for path in paths if not Path(os.path.realpath(path)).is_relative_to(root)]
        inside = [path for path in paths if path not in outside]
        readings = [read_paths(root, inside or None, without)] if inside or not paths else []
        readings += [self._named_apart(each, read_paths(root, [each], without)) for each in outside]
        sections = [section for reading in readings for section in reading.sections]
        for path, reason in (each for reading in readings for each in reading.skipped):
            self._skip(path, reason)
        read = {source for reading in readings for source in reading.sources}
        with self._transaction() as editors:
            ids = entries_of(sections, editors["team"].view, root, read)
        by_id = dict(zip(ids, sections, strict=True))
        self._perform(
            _Step(s.source, f"line {s.line}", len(s.text), partial(self._import_section, id_, s))
            for id_, s in by_id.items()
        )
        with self._transaction() as editors:
            return self._gone(editors["team"].view, by_id, read, paths or [root])

    def _import_section(self, entry: str, section: Section, editors: Editors) -> str:
        state = changed({}, **checked(**state_of(section)))
        if is_promoted(section, editors["team"].view):
            return "unchanged"
        return import_state(editors["team"], entry, state, self._file(section.source, editors))

    def _file(self, path: str | Path, editors: Editors) -> ImportedFile:
        return ImportedFile(self._commits, editors["private"].view.log.meta, path)

    def _named_apart(self, path: Path, reading: ReadResult) -> ReadResult:
        """A file from outside is known by its name, and must not replace another of that name.

        It keeps a name that it had here before, or whose entries share a section with it.
        """
        names = {}
        with self._transaction() as editors:
            texts = defaultdict(set)
            for row in editors["team"].view.holding("source"):
                texts[row.state.get("source")].add(row.state["text"])
            memory = editors["private"].view.log.meta
            for source in reading.sources:
                own = {each.text for each in reading.sections if each.source == source}
                free = (
                    name
                    for name in chain([source], (f"{source} ({n})" for n in count(2)))
                    if not os.path.lexists(self._checkout.root / name)
                    and (not texts[name] or texts[name] & own)
                    and memory.get(b"name taken" + _mark(name)) is None
                )
                mark = b"named" + _mark(f"{os.path.realpath(path)}/{source}")
                names[source] = memory.load(mark) or next(free)
                memory.save(mark, names[source])
                memory.put(b"name taken" + _mark(names[source]))
        sections = [each._replace(source=names[each.source]) for each in reading.sections]
        return ReadResult(sections, reading.skipped, list(names.values()))

    def _gone(
        self, view: View, present: dict[str, Section], read: set[str], paths: list[Path]
    ) -> list[str]:
        """Entries from files that were read, or deleted, and whose section is there no more."""
        texts = {(section.layer, section.text) for section in present.values()}
        root = self._checkout.root
        real = (Path(os.path.realpath(path)) for path in paths if os.path.isdir(path))
        folders = [path.relative_to(root).as_posix() for path in real if path.is_relative_to(root)]

        def covered(source: str) -> bool:
            inside = any(is_within(source, folder) for folder in folders)
            return source in read or (inside and not os.path.exists(root / source))

        return [
            row.id
            for row in view.holding("source")
            if row.active
            and row.id not in present
            and (row.state["layer"], row.state["text"]) not in texts
            and "source" in row.state
            and not row.state["source"].startswith(TOOLS)
            and covered(row.state["source"])
            and History(view, row.id).latest_imports()
        ]

    def _rows(self, path: Path) -> Iterator[_Step]:
        try:
            name = self._checkout.relative(path)
        except MemsyncError:
            name = str(path)
        first_fault, any_row = "", False
        for place, size, row in jsonl.read_rows(path, name):
            if isinstance(row, str):
                first_fault = first_fault or f"{place}: {row}"
                self._skip(name, f"{place}: {row}")
            else:
                any_row = True
                yield _Step(name, place, size, partial(self._import_row, name, row))
        if first_fault and not any_row:
            raise MemsyncError(
                "invalid",
                f"{name} is not JSON Lines; {first_fault}",
                'put one JSON object on each line, such as {"text": "…"}',
            )

    def _import_row(self, name: str, row: dict[str, Any], editors: Editors) -> str | None:
        scope = one_of("scope", row.get("scope") or "team", SCOPES)
        editor = editors["team" if scope == "repo" else scope]
        return self._restorer.take(editor, row, self._file(name, editors), jsonl.dates_of(row))

    def _perform(self, steps: Iterator[_Step]) -> None:
        for first in steps:
            size, most = 0, min(self._counts.total() // 4, _MOST_STEPS_PER_COMMIT)
            with self._transaction() as editors:
                for step in chain([first], islice(steps, max(most, _STEPS_PER_COMMIT))):
                    self._attempt(step, editors)
                    if (size := size + step.size) > _BYTES_PER_COMMIT:
                        break

    def _attempt(self, step: _Step, editors: Editors) -> None:
        try:
            self._counts[step.take(editors)] += 1
        except MemsyncError as error:
            if error.code not in _OWN_FAULTS:
                raise
            self._skip(step.path, f"{step.place}: {error.message}")
        self._progress("importing", self._counts.total())

    def _skip(self, path: str, reason: str) -> None:
        self._counts["skipped"] += 1
        if len(self._skipped) < _MOST_SKIPPED:
            self._skipped.append(Skipped(path=path, reason=reason))


def _mark(text: str) -> bytes:
    return digest("import", text.encode(errors="surrogateescape"), 16)
