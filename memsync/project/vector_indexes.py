"""Search by meaning: which model this user has, and the vectors of a checkout's entries."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from memsync.errors import MemsyncError
from memsync.project import settings, text_indexes
from memsync.project.checkout import Checkout
from memsync.project.project import Progress, Project, silent
from memsync.project.views import Views
from memsync.search import Hit
from memsync.search.model import NAME, CountedStep, Model, default_folder, is_latin_script
from memsync.search.vectors import VectorIndex, nearest

# How many passages a search embeds from each index before it answers.
READERS_SHARE = {"auto": 16, "hybrid": 64}


def model_for(checkout: Checkout) -> Model | None:
    """None if it is off or absent. This loads nothing."""
    model = _chosen(checkout)
    return model if model and model.is_present else None


def fetch_model(checkout: Checkout, progress: Progress = silent) -> Model:
    """The model, downloaded if need be. Nothing is written to a folder that the user named."""
    model = _chosen(checkout)
    if model and model.folder == default_folder():
        from memsync.search.download import download  # noqa: PLC0415 (hashlib slows every search)

        download(model.folder, progress)
    if not (model and model.is_present):
        raise absence(checkout)
    return model


def absence(checkout: Checkout) -> MemsyncError:
    """Why `model_for` gives None."""
    where = "MEMSYNC_MODEL"
    if not os.environ.get(where):
        where = f"search.model in {checkout.home / settings.USER_FILE}"
    if (model := _chosen(checkout)) is None:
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
    """Embed every entry that is not yet, and say how many that was. It can be interrupted."""
    with project.reading() as views:
        indexes = indexes_of(project, views, model)
    doing, done = CountedStep("embedding entries", sum(index.missing() for index in indexes)), 0

    def report(_: str, count: int) -> None:
        progress(doing, min(done + count, doing.total))

    for index in indexes:
        done += index.embed(model, progress=report)
    return done


def by_meaning(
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
    """The entries closest to the query, and how many entries are not embedded yet."""
    if not is_latin_script(query):
        raise MemsyncError(
            "not_english", "the model reads only English", "to search by meaning, ask in English"
        )

    indexes, missing = indexes_of(project, views, model, look=False), 0
    for index in indexes:
        if waiting := index.missing():
            missing += max(0, waiting - index.embed(model, limit=READERS_SHARE[mode]))
    vector = model.embed([query])[0]
    return nearest(indexes, vector, limit=limit, require=require, accept=accept), missing


def backlog(missing: int) -> str | None:
    count = "1 entry is" if missing == 1 else f"{missing:,} entries are"
    note = f"{count} not embedded yet, and can match by keyword only; run `memsync index --embed`"
    return note if missing else None


def indexes_of(
    project: Project, views: Views, model: Model, look: bool = True
) -> list[VectorIndex]:
    """A caller that has just looked at the instruction files need not `look` again."""
    store, checkout, repo = project.store, project.checkout, project.repo
    if look:
        repo.quick_refresh()
    return [
        *text_indexes.brain_vectors(store, views, model),
        *text_indexes.repo_vectors(store, checkout, repo, model),
    ]


def _chosen(checkout: Checkout) -> Model | None:
    named: str = settings.load(checkout)["search.model"].strip()
    if named.lower() == "off":
        return None
    base = checkout.cwd if os.environ.get("MEMSYNC_MODEL") else checkout.home
    return Model(base / os.path.expanduser(named) if named else default_folder())
