"""Questions about the code. Each first brings this worktree's index up to its files."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from memsync.workspace.navigation.results import Graph, Impact, Indexed, Outline, Reference
from memsync.workspace.project import Project
from memsync.workspace.results import Skipped

if TYPE_CHECKING:
    from memsync.code.history import History
    from memsync.code.index import CodeIndex
    from memsync.code.view import CodeView

T = TypeVar("T")


class Navigating(Project):
    def index(self, *, embed: bool = False) -> Indexed:
        """Refresh the index, as every reader does. `embed` also prepares search by meaning."""
        from memsync.workspace import settings
        from memsync.workspace.indexes import meaning

        def count(view: CodeView, parsed: int) -> Indexed:
            skipped = sorted(view.skipped().items())
            return Indexed(
                files=len(view.paths),
                symbols=sum(view.roster.units) - len(view.paths),
                parsed=parsed,
                skipped=tuple(Skipped(path=path, reason=reason) for path, reason in skipped),
                embedded=0,
                mode="hybrid" if embed or meaning.model_for(self._checkout) else "keyword",
            )

        ignore = settings.load(self._checkout)["index.ignore"]
        found = self._index.read(count, ignore, self._progress, must_save=True)
        if not embed:
            return found
        from memsync.workspace.indexes.skeleton_vectors import caught_up

        model = meaning.fetch_model(self._checkout, self._progress)
        entries = meaning.embed_entries(self, model, self._progress)
        vectors = self._with_code(lambda view: caught_up(self, view, model))
        return found._replace(embedded=entries + vectors.embed(model, progress=self._progress))

    def outline(self, path: str | os.PathLike[str]) -> Outline:
        """A source file's imports and symbols."""
        from memsync.workspace.navigation import code_answers

        target = self._checkout.relative(path)
        return self._with_code(lambda view: code_answers.outline(view, target))

    def callers(self, symbol: str) -> list[Reference]:
        """Where a symbol is called. It is `name`, `Type.name`, or either after `PATH:`."""
        from memsync.workspace.navigation import code_answers

        wanted = code_answers.wanted(self._checkout, symbol)
        return self._with_code(lambda view: code_answers.callers(view, wanted))

    def callees(self, symbol: str) -> list[Reference]:
        """What a symbol calls, and where each is defined."""
        from memsync.workspace.navigation import code_answers

        wanted = code_answers.wanted(self._checkout, symbol)
        return self._with_code(lambda view: code_answers.callees(view, wanted))

    def impact(self, path: str | os.PathLike[str]) -> Impact:
        """The files that depend on a file or folder, nearest first, and its history."""
        from memsync.workspace.navigation import code_answers

        target = self._checkout.relative(path)
        return self._with_code(lambda view: code_answers.impact(view, target, self._history()))

    def graph(self) -> Graph:
        """The shape of the imports: the central files, the bridges between parts, and cycles."""
        from memsync.workspace.navigation import code_answers

        return self._with_code(code_answers.shape)

    @cached_property
    def _index(self) -> CodeIndex:
        from memsync.code.index import CodeIndex

        return CodeIndex(self.root, self._checkout.cache, self._checkout.main_cache)

    def _with_code(self, ask: Callable[[CodeView], T]) -> T:
        from memsync.workspace import settings

        ignore = settings.load(self._checkout)["index.ignore"]
        return self._index.read(lambda view, _: ask(view), ignore, self._progress)

    def _history(self) -> History:
        from memsync.code.history import History

        history = History(self.root, self._checkout.cache)
        history.refresh()
        return history
