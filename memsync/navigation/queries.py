"""Questions about the code. Each first brings this worktree's index up to its files."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from memsync.code.history import History
from memsync.navigation.results import Graph, Impact, Indexed, Outline, Reference
from memsync.project import settings
from memsync.project.project import Project
from memsync.project.results import Skipped

if TYPE_CHECKING:
    from memsync.code.view import CodeView

T = TypeVar("T")


def refresh_index(project: Project, *, embed: bool = False) -> Indexed:
    """Refresh the index, as every reader does. `embed` also prepares search by meaning."""
    from memsync.project import settings, vector_indexes  # noqa: PLC0415 - loads json

    def count(view: CodeView, parsed: int) -> Indexed:
        skipped = sorted(view.skipped().items())
        return Indexed(
            files=len(view.paths),
            symbols=sum(view.roster.units) - len(view.paths),
            parsed=parsed,
            skipped=tuple(Skipped(path=path, reason=reason) for path, reason in skipped),
            embedded=0,
            mode="hybrid" if embed or vector_indexes.model_for(project.checkout) else "keyword",
        )

    ignore = settings.load(project.checkout)["index.ignore"]
    found = project.code_index.read(count, ignore, project.progress, must_save=True)
    if not embed:
        return found
    from memsync.navigation.code_vectors import caught_up  # noqa: PLC0415 - loads json

    model = vector_indexes.fetch_model(project.checkout, project.progress)
    entries = vector_indexes.embed_entries(project, model, project.progress)
    vectors = with_code(project, lambda view: caught_up(project, view, model))
    return found._replace(embedded=entries + vectors.embed(model, progress=project.progress))


def file_outline(project: Project, path: str | os.PathLike[str]) -> Outline:
    """A source file's imports and symbols."""
    from memsync.navigation import answers  # noqa: PLC0415 - loads json

    target = project.checkout.relative(path)
    return with_code(project, lambda view: answers.outline(view, target))


def find_callers(project: Project, symbol: str) -> list[Reference]:
    """Where a symbol is called. It is `name`, `Type.name`, or either after `PATH:`."""
    from memsync.navigation import answers  # noqa: PLC0415 - loads json

    wanted = answers.wanted(project.checkout, symbol)
    return with_code(project, lambda view: answers.callers(view, wanted))


def find_callees(project: Project, symbol: str) -> list[Reference]:
    """What a symbol calls, and where each is defined."""
    from memsync.navigation import answers  # noqa: PLC0415 - loads json

    wanted = answers.wanted(project.checkout, symbol)
    return with_code(project, lambda view: answers.callees(view, wanted))


def impact_of(project: Project, path: str | os.PathLike[str]) -> Impact:
    """The files that depend on a file or folder, nearest first, and its history."""
    from memsync.navigation import answers  # noqa: PLC0415 - loads json

    target = project.checkout.relative(path)
    return with_code(project, lambda view: answers.impact(view, target, git_history(project)))


def import_graph(project: Project) -> Graph:
    """The shape of the imports: the central files, the bridges between parts, and cycles."""
    from memsync.navigation import answers  # noqa: PLC0415 - loads json

    return with_code(project, answers.shape)


def with_code(project: Project, ask: Callable[[CodeView], T]) -> T:

    ignore = settings.load(project.checkout)["index.ignore"]
    return project.code_index.read(lambda view, _: ask(view), ignore, project.progress)


def git_history(project: Project) -> History:

    history = History(project.root, project.checkout.cache)
    history.refresh()
    return history
