"""Search by meaning: which model this user has, and the vectors of a checkout's entries."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from memsync.errors import MemsyncError
from memsync.log.store import Store
from memsync.project import settings
from memsync.project.checkout import Checkout
from memsync.project.index_feed import (
    cursor_of,
    open_index,
    section_changes,
    store_of,
    view_changes,
    view_index,
)
from memsync.project.project import Progress, Project, silent
from memsync.project.repo_entries import RepoEntries
from memsync.project.views import Views
from memsync.search import Hit
from memsync.search.model import NAME, CountedStep, Model, default_folder, is_latin_script
from memsync.search.vectors import VectorIndex, nearest

# How many passages a search embeds from each index before it answers.
MAX_EMBEDDED_PER_SEARCH = {"auto": 16, "hybrid": 64}


def model_for(checkout: Checkout) -> Model | None:
    """Returns the user's embedding model, unloaded, or None if it is off or not downloaded."""
    model = _configured_model(checkout)
    return model if model and model.is_present else None


def fetch_model(checkout: Checkout, progress: Progress = silent) -> Model:
    """Returns the model, downloading it if need be, but never into a folder that the user named."""
    model = _configured_model(checkout)
    if model and model.folder == default_folder():
        from memsync.search.download import download  # noqa: PLC0415 - loads logging and shutil

        download(model.folder, progress)
    if not (model and model.is_present):
        raise no_model_error(checkout)
    return model


def no_model_error(checkout: Checkout) -> MemsyncError:
    """Returns the error that says why `model_for` gave None."""
    where = "MEMSYNC_MODEL"
    if not os.environ.get(where):
        where = f"search.model in {checkout.home / settings.USER_FILE}"
    if (model := _configured_model(checkout)) is None:
        hint = f"unset {where}, and `memsync index --embed` fetches the model"
        return MemsyncError("model_off", "search by meaning is switched off", hint)
    if model.folder == default_folder():
        hint = "`memsync index --embed` fetches it (91 MB)"
        return MemsyncError("no_model", "the embedding model is not downloaded", hint)
    return MemsyncError(
        "bad_model",
        f"{model.folder} lacks onnx/model.onnx, tokenizer.json or tokenizer_config.json",
        f"put the ONNX export of {NAME} there; or unset {where}, "
        "and `memsync index --embed` fetches it",
    )


def embed_entries(project: Project, model: Model, progress: Progress = silent) -> int:
    """Embeds every entry that has no vector yet, and returns how many. It is safe to interrupt."""
    with project.reading() as views:
        indexes = indexes_of(project, views, model)
    doing, done = CountedStep("embedding entries", sum(index.missing() for index in indexes)), 0

    def report(_: str, count: int) -> None:
        progress(doing, min(done + count, doing.total))

    for index in indexes:
        done += index.embed(model, progress=report)
    return done


def search_by_meaning(
    project: Project,
    views: Views,
    model: Model,
    query: str,
    *,
    mode: str,
    limit: int,
    require: Sequence[Sequence[str]],
    accept: Callable[[str], bool],
) -> tuple[list[Hit], int]:
    """Returns the entries closest to the query, and how many entries are not embedded yet."""
    if not is_latin_script(query):
        raise MemsyncError(
            "not_english", "the model reads only English", "to search by meaning, ask in English"
        )

    indexes, missing = indexes_of(project, views, model, refresh=False), 0
    for index in indexes:
        if waiting := index.missing():
            missing += max(0, waiting - index.embed(model, limit=MAX_EMBEDDED_PER_SEARCH[mode]))
    vector = model.embed([query])[0]
    return nearest(indexes, vector, limit=limit, require=require, accept=accept), missing


def backlog_note(missing: int) -> str | None:
    """Returns the note that tells the user how many entries are not embedded, if any."""
    count = "1 entry is" if missing == 1 else f"{missing:,} entries are"
    note = f"{count} not embedded yet, and can match by keyword only; run `memsync index --embed`"
    return note if missing else None


def indexes_of(
    project: Project, views: Views, model: Model, refresh: bool = True
) -> list[VectorIndex]:
    """Returns the vector indexes of the stored entries and of the instruction files.

    A caller that has just read the instruction files need not `refresh` them.
    """
    store, checkout, repo = project.store, project.checkout, project.repo_entries
    if refresh:
        repo.quick_refresh()
    return [
        *_entry_vectors(store, views, model),
        *_section_vectors(store, checkout, repo, model),
    ]


def _entry_vectors(store: Store, views: Views, model: Model) -> list[VectorIndex]:
    indexes = []
    for view in views:
        if view.log.last:
            with store_of(view, store) as own, ExitStack() as reading:
                index = view_index(view, VectorIndex, own, "vectors")
                changes = partial(view_changes, own, view, reading, oldest_first=True)
                is_saved = not view.log.txn.is_in_memory
                index.catch_up_to_read(cursor_of(view), changes, model, save=is_saved)
                indexes.append(index)
    return indexes


def _section_vectors(
    store: Store, checkout: Checkout, repo: RepoEntries, model: Model
) -> list[VectorIndex]:
    """Returns the index of the instruction files as last read, unless there are no such files."""
    version, sections = repo.snapshot()
    if not sections:
        return []
    index = open_index(VectorIndex, store, os.path.join(checkout.cache, "vectors"))
    index.catch_up_to_read(version, partial(section_changes, repo), model)
    return [index]


def _configured_model(checkout: Checkout) -> Model | None:
    named: str = settings.load(checkout)["search.model"].strip()
    if named.lower() == "off":
        return None
    base = checkout.cwd if os.environ.get("MEMSYNC_MODEL") else checkout.home
    return Model(base / os.path.expanduser(named) if named else default_folder())
