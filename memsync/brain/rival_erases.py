"""Finds what one admin erased in the version that another admin kept at the same time.

By then the erased revisions are gone. So an erase lists where each word of its kept version first
appeared, by position, which gives nothing away. A word is erased text if it appeared in a revision
that the other admin erased, and that admin did not keep it.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from itertools import permutations

from memsync.brain.erased_revisions import all_text
from memsync.brain.erased_text import ErasedText, words_of
from memsync.brain.history import History
from memsync.brain.state import State, changed
from memsync.brain.validity import Erasure


def word_origins(history: History, kept: bytes) -> list[tuple[bytes | int, ...]]:
    """Returns a row for each revision: its id, then the positions of the kept words it added."""
    position = {word: at for at, word in enumerate(_words(history.state(kept)))}

    @cache
    def kept_words_in(id_: bytes) -> set[int]:
        return {position[word] for word in _words(history.state(id_)) if word in position}

    rows: list[tuple[bytes | int, ...]] = []
    for id_, parents in history.graph.parents.items():
        if id_ != kept and (new := kept_words_in(id_).difference(*map(kept_words_in, parents))):
            rows.append((id_, *sorted(new)))
    return sorted(rows)


def redacted_heads(history: History, erasure: Erasure) -> dict[bytes, State]:
    """Returns a clean state for each head that has words which a rival erase took out."""
    erased: dict[bytes, set[str]] = defaultdict(set)  # by head
    for kept, rival in permutations(erasure.kept & history.nodes.keys(), 2):
        words = dict(enumerate(_words(history.state(kept))))
        rows = (row for row in erasure.origins[kept] if row[0] in erasure.erased_with[rival])
        inherited = {words[at] for row in rows for at in row[1:] if at in words}
        for head in history.graph.descendants([kept]).intersection(history.graph.heads()):
            erased[head] |= inherited.difference(_words(history.state(rival)))
    states = {head: _redacted(history.state(head), words) for head, words in erased.items()}
    return {head: state for head, state in states.items() if state != history.state(head)}


def _words(state: State) -> list[str]:
    return sorted(set(words_of(all_text(state))))


def _redacted(state: State, words: set[str]) -> State:
    text = ErasedText()
    text.add(words, (), ())
    said = {name: str(value) for name, value in state.items() if name in ("text", "title", "key")}
    tags = tuple(tag for tag in state.get("tags", ()) if not text.shares_a_word(tag))
    return changed(
        state, tags=tags, **{n: text.redact(v, every_word=True) for n, v in said.items()}
    )
