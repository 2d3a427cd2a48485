"""What `status` needs to know of every entry, kept so that it reads only those that changed."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import msgpack

from memsync.brain.view import Row, View
from memsync.context.tokens import estimate
from memsync.entries.tiers import last_change
from memsync.log.codec import digest, pack, unpack
from memsync.system.files import write_file

_LABEL = 18  # tokens, about, in the line that names an entry to an assistant
_LAYOUT = 1  # of the file. Raise it too when tokens are counted differently.

# Its sort (all that `lifecycle.standing` asks of its state), its last change, and its tokens.
Facts = tuple[str, int, int]


class Census:
    """Of one view: `facts` by id for the active entries, and the `digest` of all as shown."""

    def __init__(self, view: View, file: Path | None = None) -> None:
        self.view = view
        self.facts: dict[str, Facts] = {}
        change = self._load(file) if file else None
        if change == view.change:
            return
        self.digest = self._count(set(view.changed_since(change)) if change else None)
        if file and not (view.log.txn.writable or view.log.txn.is_in_memory):
            self._save(file)

    def _count(self, changed: set[str] | None) -> str:
        """The digest is a chain, so it takes every row whatever changed."""
        for entry in changed or ():
            self.facts.pop(entry, None)
        shown, packed = digest("shown", b""), msgpack.Packer().pack
        for row in self.view.all():
            states = sorted({*map(packed, row.states())}) if row.disputed else [packed(row.state)]
            shown = digest("shown", packed((shown, row.id, row.state, row.disputed, states)))
            if (changed is None or row.id in changed) and row.active:
                self.facts[row.id] = _facts(row)
        return shown.hex()

    def _basis(self, last: int, data: bytes) -> bytes:
        """Differs if the view was rebuilt, or the store replaced by one with other records."""
        epoch, record = self.view.meta.get(b"epoch"), self.view.log.raw(last)
        return digest("census", pack((_LAYOUT, epoch, record)) + data)

    def _load(self, file: Path) -> int | None:
        """The change that it is up to."""
        with suppress(OSError, ValueError, TypeError, OverflowError):
            last, basis, data = unpack(file.read_bytes())
            if basis == self._basis(last, data):
                change, shown, facts = unpack(data, len(data))
                if change <= self.view.change:
                    self.digest, self.facts = shown, facts
                    return int(change)
        return None

    def _save(self, file: Path) -> None:
        last, data = self.view.log.last, pack((self.view.change, self.digest, self.facts))
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            write_file(file, pack((last, self._basis(last, data), data)), durable=False)


def _facts(row: Row) -> Facts:
    state = row.state
    sort = f"{state.get('confidence', '')}{'!' * ('pinned' in state)} {state['kind']}"
    return sort, last_change(row), _LABEL + estimate(state.get("title", "") + state["text"])
