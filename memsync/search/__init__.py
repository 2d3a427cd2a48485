"""The full-text view: an index that follows a source of documents, and ranking over it."""

from memsync.search.documents import Changes, Document, Hit
from memsync.search.index import TextIndex
from memsync.search.ranking import search, similar

__all__ = ["Changes", "Document", "Hit", "TextIndex", "search", "similar"]
