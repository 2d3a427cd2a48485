"""Finds entries by the words of a request, a command or an error, in the text indexes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice

from memsync.brain.entry import Entry
from memsync.entries.excerpts import abridged
from memsync.entries.tiers import Tiers
from memsync.project.project import Project
from memsync.project.text_indexes import entry_indexes, repo_index
from memsync.project.views import Views
from memsync.recall.in_effect import InEffect
from memsync.recall.relevance import Failure, Prompt, command_query, names_command
from memsync.search import Hit, TextIndex, search
from memsync.search.analysis import query_words
from memsync.standing.names import names_in

_MAX_SCORED = 150  # entries whose match helps to rank them
_MAX_TRIED, _MAX_FOUND = 40, 5  # for each request, command or error
_MAX_SAMPLED_CHARS, _MAX_TYPICAL = 1000, 30
_MAX_NAMES, _NAMES_PER_SEARCH = 200, 20
_MIN_LIFT = 2  # how many times as common a typical word is among some entries as among all
_MIN_SCORE_SHARE = 0.5  # of the best match's score


class Words:
    """Searches for one situation. Each index is opened only if it is needed."""

    def __init__(self, project: Project, views: Views, in_effect: InEffect) -> None:
        self._project, self._views, self._in_effect = project, views, in_effect
        self._hits: dict[str, list[Hit]] = {}

    @cached_property
    def _stored(self) -> list[TextIndex]:
        return entry_indexes(self._project.store, self._views)

    @cached_property
    def _sections(self) -> list[TextIndex]:
        repo = self._project.repo_entries
        return [repo_index(self._project.checkout, repo)] if repo.sections() else []

    @property
    def total(self) -> int:
        """The number of active stored entries."""
        return _counts(self._stored)[1]

    def scores(self, text: str, layers: Sequence[str] = ()) -> dict[str, float]:
        """Scores the stored entries that share most with a text, anywhere or in some layers."""
        if not text:
            return {}
        query = Prompt(text, *_counts(self._stored)).query
        if not layers:
            return {hit.id: hit.score for hit in self._search(self._stored, query)}
        require = [["layer:" + layer for layer in layers]]
        return dict(search(self._stored, query, limit=_MAX_SCORED, require=require))

    def typical_of(self, ids: Sequence[str]) -> str:
        """Returns the words that several of these entries share, and few others have."""
        counts, spellings = Counter[str](), dict[str, str]()
        for row in filter(None, map(self._views.row, ids)):
            words = query_words(row.state["text"][:_MAX_SAMPLED_CHARS])
            counts.update(words.keys())
            spellings |= words
        holders, total = _counts(self._stored)
        lifts = {t: n / len(ids) * total / max(n, holders(t)) for t, n in counts.items() if n > 1}
        terms = sorted(lifts, key=lambda term: (-counts[term] * math.log(lifts[term]), term))
        return " ".join(
            spellings[term] for term in terms[:_MAX_TYPICAL] if lifts[term] >= _MIN_LIFT
        )

    def about(self, request: str, among: Collection[str] | None = None) -> Iterator[Entry]:
        """Yields the few entries that a request is clearly about, or all such `among` some ids.

        Instruction files are matched apart, and last: their many words would drown a short entry.
        """
        if not request:
            return
        if among is None:
            for indexes in (self._stored, self._sections):
                prompt = Prompt(request, *_counts(indexes))
                yield from self._best(indexes, prompt.query, prompt.is_about)
        elif among:
            prompt = Prompt(request, *_counts(self._stored))
            entries = filter(None, map(self._in_effect.entry, among))
            yield from (abridged(e, prompt.query) for e in entries if prompt.is_about(e))

    def quoting(self, error: str) -> Iterator[Entry]:
        """Yields the entries that have an error's distinctive text."""
        for indexes in (self._stored, self._sections) if error else ():
            failure = Failure(error, *_counts(indexes))
            yield from self._best(indexes, failure.query, failure.is_about)

    def naming(self, names: Sequence[str]) -> Iterator[Entry]:
        """Yields the entries that have one of these names from the code."""
        wanted = set(names)
        for start in range(0, min(len(names), _MAX_NAMES), _NAMES_PER_SEARCH):
            query = " ".join(names[start : start + _NAMES_PER_SEARCH])
            for entry in filter(
                None, (self._in_effect.entry(hit.id) for hit in self._near(self._stored, query))
            ):
                if not wanted.isdisjoint(names_in(entry.text)):
                    yield entry

    def naming_command(self, command: str) -> Iterator[Entry]:
        if query := command and command_query(command):
            for indexes in (self._stored, self._sections):
                entries = (self._in_effect.entry(hit.id) for hit in self._near(indexes, query))
                named = (entry for entry in entries if entry and names_command(entry, command))
                yield from islice(named, _MAX_FOUND)

    def _best(
        self, indexes: Sequence[TextIndex], query: str, is_about: Callable[[Entry], bool]
    ) -> Iterator[Entry]:
        found: dict[Hit, Entry] = {}
        for hit in self._near(indexes, query):
            if found and hit.score < _MIN_SCORE_SHARE * next(iter(found)).score:
                break
            if (entry := self._in_effect.entry(hit.id)) and is_about(entry):
                found[hit] = entry
                if len(found) == 2 * _MAX_FOUND:
                    break
        by_id = {entry.id: entry for entry in found.values()}
        ordered = Tiers(self._project.checkout, self._views).apply_decay(found)
        return (abridged(by_id[hit.id], query) for hit in ordered[:_MAX_FOUND])

    def _near(self, indexes: Sequence[TextIndex], query: str) -> Iterator[Hit]:
        def is_near(hit: Hit) -> bool:
            row = self._views.row(hit.id)
            return not row or (
                row.state["kind"] != "handoff" and self._in_effect.is_near(row.layers())
            )

        return islice(filter(is_near, self._search(indexes, query)), _MAX_TRIED)

    def _search(self, indexes: Sequence[TextIndex], query: str) -> list[Hit]:
        if not (query and indexes):
            return []
        if indexes is not self._stored:
            return search(indexes, query, limit=_MAX_TRIED)
        if query not in self._hits:
            self._hits[query] = search(indexes, query, limit=_MAX_SCORED)
        return self._hits[query]


def _counts(indexes: Sequence[TextIndex]) -> tuple[Callable[[str], int], int]:
    """Returns what counts the documents that have a term, and the number of documents."""
    parts = [snapshot for index in indexes if (snapshot := index.snapshot())]
    return lambda term: sum(part.holders(term) for part in parts), sum(p.total for p in parts)
