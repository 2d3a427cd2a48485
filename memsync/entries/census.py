"""Caches what `status` needs to know of every entry, so that it recounts only changed ones."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import msgpack

from memsync.brain.view import Row, View
from memsync.log.codec import digest, pack
from memsync.system import caches

_HEADING_TOKENS = 18  # about, in the line that names an entry to an assistant
_CACHE_FORMAT = b"2"  # raise it too when tokens are counted differently

# An entry's group (what `lifecycle.rating` reads of its state), last change and tokens.
Facts = tuple[str, int, int]


class Census:
    """Holds the `facts` of a view's active entries by id, and a `digest` of all its entries."""

    def __init__(self, view: View, count_tokens: Callable[[str], int], file: Path | None) -> None:
        self.view, self._count_tokens = view, count_tokens
        self.facts: dict[str, Facts] = {}
        change = None
        if file and (cached := caches.load(file, _CACHE_FORMAT)):
            last, key, *counted = cached
            if key == self._cache_key(last) and counted[0] <= view.change:
                change, self.digest, self.facts = counted
        if change == view.change:
            return
        self.digest = self._count(set(view.changed_since(change)) if change else None)
        if file and not (view.log.txn.writable or view.log.txn.is_in_memory):
            cached = (
                view.log.last,
                self._cache_key(view.log.last),
                view.change,
                self.digest,
                self.facts,
            )
            caches.save(file, _CACHE_FORMAT, cached)

    def _count(self, changed: set[str] | None) -> str:
        """Updates the facts of `changed` entries, and returns the digest of every row."""
        for entry in changed or ():
            self.facts.pop(entry, None)
        shown, packed = digest("shown", b""), msgpack.Packer().pack
        for row in self.view.all():
            states = sorted({*map(packed, row.states())}) if row.disputed else [packed(row.state)]
            shown = digest("shown", packed((shown, row.id, row.state, row.disputed, states)))
            if (changed is None or row.id in changed) and row.active:
                self.facts[row.id] = self._facts(row)
        return shown.hex()

    def _cache_key(self, last: int) -> bytes:
        """Returns a cache key that changes if the view is rebuilt or the store is replaced."""
        return digest("census", pack((self.view.meta.get(b"epoch"), self.view.log.raw(last))))

    def _facts(self, row: Row) -> Facts:
        state = row.state
        pin = "!" if "pinned" in state else ""
        group = f"{state.get('confidence', '')}{pin} {state['kind']}"
        tokens = self._count_tokens(state.get("title", "") + state["text"])
        return group, row.last_change, _HEADING_TOKENS + tokens
