"""Keeps text and vector indexes up to date with a source of documents, and ranks matches.

Full text is here. Search by meaning costs more to import: see `model`, `vectors` and `fusion`.
"""

from memsync.search.documents import Document, Hit, IndexChanges
from memsync.search.index import TextIndex
from memsync.search.ranking import search, similar

__all__ = ["Document", "Hit", "IndexChanges", "TextIndex", "search", "similar"]
