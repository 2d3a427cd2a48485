"""The values that reading instruction files gives."""

from typing import NamedTuple

from memsync.brain.revision import section_id
from memsync.instructions.formats import ANY_TOOL

EDIT_THRESHOLD = 0.6  # the `likeness` from which one text is taken for an edit of another


class Section(NamedTuple):
    """One entry's worth of a file. `source`, `headings` and `ordinal` identify it for good."""

    source: str
    headings: tuple[str, ...]
    ordinal: int
    kind: str
    title: str | None
    text: str
    layer: str
    files: tuple[str, ...]
    tags: tuple[str, ...]
    status: str
    line: int
    personal: tuple[str, ...] = ()  # if its file is not the team's, the tools that it is for

    def is_for(self, tool: str) -> bool:
        return not self.personal or tool in self.personal or ANY_TOOL in self.personal

    def id_in(self, scope: str) -> str:
        source = self.source.encode(errors="backslashreplace").decode()
        return section_id(scope, source, self.headings, self.ordinal)


def word_overlap(one: str, other: str) -> float:
    """Returns the share of their words that two texts have in common, from 0 to 1."""
    ours, theirs = set(one.split()), set(other.split())
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


class Skipped(NamedTuple):
    """A file, or a part of one, that was left out."""

    path: str
    reason: str


class ReadResult(NamedTuple):
    """The result of reading files. `sources` lists them all, even those that gave no section."""

    sections: list[Section]
    skipped: list[Skipped]
    sources: list[str]
