"""Drops the entries that do not apply: other layers', other files', and the overridden."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.layers import effective


class Recalled(NamedTuple):
    entry: Entry
    match: float  # how well it matches the task, as a share of the best match; 0 if it does not
    file: str  # a file at hand that it applies to, if any


def applicable(
    entries: Sequence[Entry],
    matches: Mapping[str, float],
    folders: Sequence[str],
    files: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Recalled]:
    """Those effective for one of the files or in the first folder, and matches in any folder.

    An entry with globs that name none of the files needs to match the task.
    """
    found: dict[str, Recalled] = {}
    for path in (*files, *folders):
        is_file = path in files
        for entry in effective(entries, path, is_file=is_file, aliases=aliases).entries:
            match = matches.get(entry.id, 0)
            applies = is_file or match or (path == folders[0] and not entry.files)
            if applies and entry.mode != "disable":
                found.setdefault(entry.id, Recalled(entry, match, path if is_file else ""))
    return list(found.values())
