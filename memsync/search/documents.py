"""The values that go into an index and come out of it."""

from collections.abc import Iterable
from typing import NamedTuple


class Document(NamedTuple):
    """A thing to index. `title`, `text` and `labels` are searched; `filters` match exactly."""

    id: str
    title: str
    text: str
    labels: str
    filters: tuple[str, ...]


class Hit(NamedTuple):
    id: str
    score: float


class IndexChanges(NamedTuple):
    """The update that brings an index to `cursor`: `reset`, then `removed`, then `documents`."""

    cursor: str
    reset: bool
    documents: Iterable[Document]
    removed: Iterable[str]
