"""The values that go into an index and come out of it."""

from collections.abc import Iterable
from typing import NamedTuple


class Document(NamedTuple):
    """`title`, `text` and `labels` are searched. `filters` are opaque and match exactly."""

    id: str
    title: str
    text: str
    labels: str
    filters: tuple[str, ...]


class Hit(NamedTuple):
    id: str
    score: float


class Changes(NamedTuple):
    """What brings an index to `cursor`: first `reset`, then `removed`, then `documents`."""

    cursor: str
    reset: bool
    documents: Iterable[Document]
    removed: Iterable[str]
