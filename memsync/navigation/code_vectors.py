"""Searches the code by meaning, with a vector for the skeleton of each file and each symbol."""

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

_MAX_HITS = 30
_MAX_EMBEDDED_PER_QUERY = 64
_SHARPNESS = 20  # a cosine that is 0.05 higher is worth e times as much
_MAX_TEXT_LENGTH = 400

_Weights = dict[tuple[str, int], float]  # by path and the symbol's index
_Files = dict[str, tuple[bytes, int]]  # each file's digest and number of symbols


def vectors_folder(project: Project) -> Path:
    return project.checkout.cache / "code-vectors"


def updated_vectors(project: Project, view: CodeView, model: Model) -> VectorIndex:
    """Returns the vector index, in step with `view`. New skeletons are listed, not yet embedded."""
    folder = vectors_folder(project)
    with project.store.read() as txn:
        index: VectorIndex = txn.memo.setdefault(folder, VectorIndex(folder))
    index.catch_up_to_read(view.version.hex(), lambda since: _changes(view, folder, since), model)
    return index


def nearest_code(project: Project, view: CodeView, model: Model, task: str) -> tuple[_Weights, int]:
    """Returns the weights of the code closest to a task, and how many skeletons lack a vector."""
    index = updated_vectors(project, view, model)
    missing = index.missing()
    missing -= index.embed(model, limit=_MAX_EMBEDDED_PER_QUERY) if missing else 0
    found = {}
    for hit in nearest([index], model.embed([task])[0], limit=_MAX_HITS):
        number, _, path = hit.id.partition(":")
        if path in view.paths and int(number) < view.file_list.symbols(path):
            weight = math.exp(_SHARPNESS * hit.score) / (4 if is_test(path) else 1)
            found[path, int(number)] = weight
    return found, max(0, missing)


def _changes(view: CodeView, folder: Path, since: str | None) -> IndexChanges:
    """Lists what changed after the cursor `since`.

    The code index keeps no history, so the files that the vectors cover are saved beside them.
    """
    cursor = view.version.hex()
    files = (
        f for shard in view.file_list.shards for f in view.files_in(shard).values() if f.digest
    )
    now: _Files = {f.path: (f.digest, f.symbols) for f in files if f.path.isprintable()}
    before: _Files | None = caches.load(folder / "files", since.encode()) if since else None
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
        names = ", ".join(_as_words(each.name) for each in facts.symbols[:40] if each.parent < 0)
        text = f"{facts.doc} {names}"[:_MAX_TEXT_LENGTH]
        yield Document(f"{WHOLE_FILE}:{path}", _as_words(path.rpartition(".")[0]), text, "", ())
        for number, symbol in enumerate(facts.symbols):
            text = f"{skeletons.first_sentence(symbol.doc)} {symbol.signature}"[:_MAX_TEXT_LENGTH]
            yield Document(f"{number}:{path}", _as_words(symbol.qualified), text, "", ())


def _as_words(name: str) -> str:
    """Splits an identifier into words, which the model knows better."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_./-]+", " ", name).lower()
