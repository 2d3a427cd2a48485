"""The text that a hook injects: entries under headings, within what every editor takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from memsync.brain.entry import Entry
from memsync.handoffs.context_tags import CLOSE, OPEN, inert
from memsync.log.codec import digest
from memsync.recall.wording import in_brief, in_full

MAX_BYTES = 9_800  # Claude Code takes 10,000 characters, and Codex 10,000 bytes
_MISSES = 8


def mark(entry: Entry) -> bytes:
    """Changes when the entry would read differently."""
    return digest("sent", in_full(entry).encode(errors="replace"), 8)


class Part:
    """Entries under a heading, as many as fit in `room` bytes.

    One that is over `longest`, or does not fit whole, is cut to its first line. With no
    `longest`, every entry gets a line before any gets more.
    """

    def __init__(
        self,
        heading: str,
        entries: Iterable[Entry],
        *,
        room: int,
        longest: int | None = None,
        whole: Callable[[Entry], str] = in_full,
    ) -> None:
        self._heading = heading and f"{heading}\n\n"
        self.blocks: dict[str, str] = {}  # by id
        self.whole: list[Entry] = []
        self.misses = 0
        room -= size(self._heading)
        shortened = []
        for entry in entries:
            if entry.id in self.blocks:
                continue
            block = full = inert(whole(entry))
            if size(full) > min(room, longest or 0):
                block = min(full, inert(in_brief(entry)), key=size)
            if size(block) > room:
                self.misses += 1
                if self.misses == _MISSES:
                    break
                continue
            self.blocks[entry.id] = block
            room -= size(block)
            if block is full:
                self.whole.append(entry)
            elif longest is None:
                shortened.append((entry, full))
        for entry, full in shortened:
            if (more := size(full) - size(self.blocks[entry.id])) <= room:
                self.blocks[entry.id] = full
                self.whole.append(entry)
                room -= more

    def drop(self, ids: Iterable[str]) -> None:
        for id_ in ids:
            self.blocks.pop(id_, None)

    def __str__(self) -> str:
        return self._heading + "".join(self.blocks.values()) if self.blocks else ""


def room_beside(*parts: object) -> int:
    return MAX_BYTES - size(OPEN + CLOSE + "".join(map(str, parts)))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))
