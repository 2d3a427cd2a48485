"""Warns of an entry that was written as asked, but will probably not do what was meant."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.brain.entry import Entry
from memsync.project.project import Project


def entry_warnings(project: Project, entry: Entry) -> Iterator[str]:
    folder = project.root / entry.layer
    if not folder.is_dir():
        yield f"this checkout has no folder {entry.layer}"
    for glob in entry.files:
        if _misses_layer(glob, entry.layer):
            yield f"{glob} matches nothing in {entry.layer}: globs start at the repository root"
    if entry.mode == "extend":
        from memsync.entries.effective import effective_entries  # noqa: PLC0415 - slows every `add`

        others = (
            each for each in effective_entries(project, folder).entries if each.id != entry.id
        )
        if not any(entry.key in (each.key, each.id) for each in others):
            yield f"nothing that applies here has the key {entry.key}, so it extends nothing yet"


def _misses_layer(glob: str, layer: str) -> bool:
    """Whether the folders that a glob spells out lead away from the layer."""
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    if ".." in parts:
        return True
    if glob.startswith("!") or "/" not in glob.rstrip("/") or layer == ".":
        return False
    for part, folder in zip(parts, layer.split("/"), strict=False):
        if any(char in part for char in "*?[\\"):
            break
        if part != folder:
            return True
    return False
