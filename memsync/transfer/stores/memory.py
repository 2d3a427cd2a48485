"""The value that every tool's reader returns, and helpers for reading a record's fields."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from memsync.brain.globs import escaped
from memsync.brain.revision import section_id
from memsync.errors import MemsyncError

MAX_FILE_SIZE = 8 << 20
SOURCE_PREFIXES = ("memex:", "memix:", "ai-memory:", "basic-memory:")


class Memory(NamedTuple):
    """One entry as read from another tool's store. Nothing in it depends on where that lies."""

    source: str  # the tool, and the path within its store
    fields: dict[str, Any]  # of the entry, not checked yet
    created: object = None  # as the store wrote them
    updated: object = None
    part: str = ""  # tells apart several from one file
    successor: str | None = None

    @property
    def id(self) -> str:
        return id_of(self.source, self.part)


def id_of(source: str, part: str = "") -> str:
    name, part = (text.encode(errors="backslashreplace").decode() for text in (source, part))
    return section_id("team", name, (part,), 0)


def invalid(message: str) -> MemsyncError:
    return MemsyncError("invalid", message, "correct the file, and import it again")


def string(record: dict[str, Any], name: str, default: str | None = None) -> str:
    value = record.get(name)
    if value is None or value == "":
        if default is None:
            raise invalid(f"it has no {name}")
        return default
    if type(value) not in (str, int):
        raise invalid(f"its {name} is not a string")
    return str(value)


def strings(record: dict[str, Any], name: str) -> list[str]:
    """Reads a field as a list, which people also write as one value, or with commas."""
    value = record.get(name) or []
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        raise invalid(f"its {name} is not a list of strings")
    return [text for item in items if item is not None and (text := str(item).strip())]


def joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n").rstrip() for part in parts if part.strip())


def split_paths(paths: Iterable[str]) -> tuple[list[str], str]:
    """Returns globs for the paths inside a repository, and a line of text for the others."""
    globs, others = [], []
    for given in paths:
        path = given.replace("\\", "/").removeprefix("./")
        if path.startswith(("/", "~")) or path[1:2] == ":" or ".." in path.split("/"):
            others.append(given)
        else:
            globs.append(path if "*" in path else escaped(path))
    return globs, f"Related files: {', '.join(others)}" if others else ""
