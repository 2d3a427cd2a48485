"""Search by meaning over the code: a vector for the skeleton of each file and each symbol."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memsync.code import skeletons
from memsync.code.facts import WHOLE_FILE
from memsync.code.roles import is_test
from memsync.code.view import CodeView
from memsync.project.project import Project
from memsync.search import Document, IndexChanges
from memsync.search.model import Model
from memsync.search.vectors import VectorIndex, nearest
from memsync.system import caches

_NEAREST, _READERS_SHARE = 30, 64
_SHARPNESS = 20  # a cosine that is 0.05 higher is worth e times as much
_LONGEST = 400

Worths = dict[tuple[str, int], float]  # by path and symbol's number
Manifest = dict[str, tuple[bytes, int]]  # each file's digest and number of symbols


def folder_of(project: Project) -> Path:
    return project.checkout.cache / "code-vectors"


def caught_up(project: Project, view: CodeView, model: Model) -> VectorIndex:
    folder = folder_of(project)
    with project.store.read() as txn:
        index: VectorIndex = txn.memo.setdefault(folder, VectorIndex(folder))
    index.catch_up_to_read(view.version.hex(), lambda since: _changes(view, folder, since), model)
    return index


def near(project: Project, view: CodeView, model: Model, task: str) -> tuple[Worths, int]:
    """Returns the code closest to a task, and how many skeletons are not embedded yet."""
    index = caught_up(project, view, model)
    missing = index.missing()
    missing -= index.embed(model, limit=_READERS_SHARE) if missing else 0
    found = {}
    for hit in nearest([index], model.embed([task])[0], limit=_NEAREST):
        number, _, path = hit.id.partition(":")
        if path in view.paths and int(number) < view.roster.symbols(path):
            worth = math.exp(_SHARPNESS * hit.score) / (4 if is_test(path) else 1)
            found[path, int(number)] = worth
    return found, max(0, missing)


def _changes(view: CodeView, folder: Path, since: str | None) -> IndexChanges:
    """The index keeps no past, so what the vectors have is noted beside them, under its cursor."""
    cursor = view.version.hex()
    files = (f for shard in view.roster.shards for f in view.files_in(shard).values() if f.digest)
    now: Manifest = {f.path: (f.digest, f.symbols) for f in files if f.path.isprintable()}
    before: Manifest | None = caches.load(folder / "files", since.encode()) if since else None
    caches.save(folder / "files", cursor.encode(), now)
    removed = (
        f"{number}:{path}"
        for path, old in (before or {}).items()
        if now.get(path) != old
        for number in range(WHOLE_FILE, old[1])
    )
    changed = [path for path in now if not before or before.get(path) != now[path]]
    # The last are embedded first.
    changed.sort(key=lambda path: (not is_test(path), view.centrality[path], path))
    return IndexChanges(cursor, before is None, _documents(view, changed), removed)


def _documents(view: CodeView, paths: Iterable[str]) -> Iterator[Document]:
    for path in paths:
        facts = view.facts(path)
        assert facts
        view.forget()
        names = ", ".join(_spoken(each.name) for each in facts.symbols[:40] if each.parent < 0)
        text = f"{facts.doc} {names}"[:_LONGEST]
        yield Document(f"{WHOLE_FILE}:{path}", _spoken(path.rpartition(".")[0]), text, "", ())
        for number, symbol in enumerate(facts.symbols):
            text = f"{skeletons.gist(symbol.doc)} {symbol.signature}"[:_LONGEST]
            yield Document(f"{number}:{path}", _spoken(symbol.qualified), text, "", ())


def _spoken(name: str) -> str:
    """The model knows words, and not identifiers."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_./-]+", " ", name).lower()
