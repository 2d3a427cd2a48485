"""What `status` needs to know of every entry, kept so that it reads only those that changed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import msgpack

from memsync.brain.view import Row, View
from memsync.log.codec import digest, pack
from memsync.system import caches

_HEADING_TOKENS = 18  # about, in the line that names an entry to an assistant
_CACHE_FORMAT = b"2"  # raise it too when tokens are counted differently

# Its sort (all that `lifecycle.standing` asks of its state), its last change, and its tokens.
Facts = tuple[str, int, int]


class Census:
    """Holds a view's `facts` by id for the active entries, and the `digest` of all as shown."""

    def __init__(self, view: View, count_tokens: Callable[[str], int], file: Path | None) -> None:
        self.view, self._count_tokens = view, count_tokens
        self.facts: dict[str, Facts] = {}
        change = None
        if file and (cached := caches.load(file, _CACHE_FORMAT)):
            last, basis, *counted = cached
            if basis == self._basis(last) and counted[0] <= view.change:
                change, self.digest, self.facts = counted
        if change == view.change:
            return
        self.digest = self._count(set(view.changed_since(change)) if change else None)
        if file and not (view.log.txn.writable or view.log.txn.is_in_memory):
            cached = view.log.last, self._basis(view.log.last), view.change, self.digest, self.facts
            caches.save(file, _CACHE_FORMAT, cached)

    def _count(self, changed: set[str] | None) -> str:
        """The digest is a chain, so it takes every row whatever changed."""
        for entry in changed or ():
            self.facts.pop(entry, None)
        shown, packed = digest("shown", b""), msgpack.Packer().pack
        for row in self.view.all():
            states = sorted({*map(packed, row.states())}) if row.disputed else [packed(row.state)]
            shown = digest("shown", packed((shown, row.id, row.state, row.disputed, states)))
            if (changed is None or row.id in changed) and row.active:
                self.facts[row.id] = self._facts(row)
        return shown.hex()

    def _basis(self, last: int) -> bytes:
        """Differs if the view was rebuilt, or the store replaced by one with other records."""
        return digest("census", pack((self.view.meta.get(b"epoch"), self.view.log.raw(last))))

    def _facts(self, row: Row) -> Facts:
        state = row.state
        sort = f"{state.get('confidence', '')}{'!' * ('pinned' in state)} {state['kind']}"
        tokens = self._count_tokens(state.get("title", "") + state["text"])
        return sort, row.last_change, _HEADING_TOKENS + tokens
