"""Fits entries under headings into a text that is short enough for every editor."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from memsync.brain.entry import Entry
from memsync.handoffs.context_tags import CLOSE_TAG, OPEN_TAG, escape_tags
from memsync.recall.wording import in_brief, with_short_label
from memsync.words import byte_size, plural

RESERVED = " " * 200  # stands in for the notes on what did not fit, to keep room for them
_MAX_MISSES = 8  # a part gives up once this many entries did not fit


class Part:
    """Entries under a heading, as many as fit in `room` bytes.

    One that is over `max_entry` bytes, or does not fit whole, is cut to its first line. With no
    `max_entry`, every entry gets a line before any gets more. A part with no heading of its own
    lists its entries by layer.
    """

    def __init__(
        self,
        heading: str,
        entries: Iterable[Entry],
        *,
        room: int,
        max_entry: int | None = None,
        render: Callable[[Entry], str] = with_short_label,
    ) -> None:
        self._heading = f"{heading}\n" if heading else ""
        self.blocks: dict[str, str] = {}  # the text of each entry that fits, by id
        self.shown: list[Entry] = []
        self.whole: set[str] = set()  # the ids of those that were not cut
        self.left_out = 0
        room -= byte_size(self._heading)
        shortened, layers = [], set[str]()
        for entry in entries:
            if entry.id in self.blocks:
                continue
            block = full = escape_tags(render(entry))
            if byte_size(full) > min(room, max_entry or 0):
                block = min(full, escape_tags(in_brief(entry)), key=byte_size)
            above = "" if heading or entry.layer in layers else _layer_heading(entry.layer)
            if byte_size(above + block) > room:
                self.left_out += 1
                if self.left_out == _MAX_MISSES:
                    break
                continue
            self.blocks[entry.id] = block
            self.shown.append(entry)
            layers.add(entry.layer)
            room -= byte_size(above + block)
            if block is full:
                self.whole.add(entry.id)
            elif max_entry is None:
                shortened.append((entry, full))
        for entry, full in shortened:
            if (more := byte_size(full) - byte_size(self.blocks[entry.id])) <= room:
                self.blocks[entry.id] = full
                self.whole.add(entry.id)
                room -= more

    def drop(self, ids: Iterable[str]) -> None:
        for id_ in ids:
            self.blocks.pop(id_, None)
        self.shown = [entry for entry in self.shown if entry.id in self.blocks]

    def __str__(self) -> str:
        groups: dict[str, str] = {}
        for entry in self.shown:
            heading = self._heading or _layer_heading(entry.layer)
            groups[heading] = groups.get(heading, heading) + self.blocks[entry.id]
        return "".join(group.rstrip("\n") + "\n\n" for group in groups.values())


def _layer_heading(layer: str) -> str:
    return "Everywhere:\n" if layer == "." else escape_tags(f"In {layer}:\n")


def room_beside(room: int, *parts: object) -> int:
    """Returns how many bytes are left beside these parts, in a message of `room` bytes."""
    return room - byte_size(OPEN_TAG + CLOSE_TAG + "".join(map(str, parts)))


def left_out_note(count: int, command: str) -> str:
    """Says how many entries did not fit, and which command shows them."""
    more = plural(count, "more entry", "more entries")
    return f"Up to {more} did not fit: see `memsync {command}`.\n\n" if count else ""


def more_here_note(count: int) -> str:
    """Says how many entries of the folders were not sent, and how to ask for them."""
    return f"At least {count:,} more apply here: ask memory_search.\n\n" if count > 0 else ""
