"""Drops the entries that do not apply: other layers', other files', and the overridden."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.layers import effective
from memsync.brain.lifecycle import Standing


class Recalled(NamedTuple):
    """An entry that applies to a task's place, or that matches its words."""

    entry: Entry
    match: float  # how well it matches the task, as a share of the best match; 0 if it does not
    file: str  # one of the task's likely files to which it applies, if any
    applies_here: bool  # if not, it is for other files, and is here only for its match
    life: Standing = Standing()  # its tier, and its weight after decay


def applicable(
    entries: Sequence[Entry],
    matches: Mapping[str, float],
    folders: Sequence[str],
    files: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Recalled]:
    """Returns the entries in effect for a file or the first folder, and matches in any folder.

    An entry whose globs name none of the files must match the task. One that is overridden for all
    of the files is dropped.
    """
    found: dict[str, Recalled] = {}
    overridden: Counter[str] = Counter()
    for path in (*files, *folders):
        is_file = path in files
        here = effective(entries, path, is_file=is_file, aliases=aliases)
        overridden.update(each.entry.id for each in here.hidden if is_file and each.by)
        for entry in here.entries:
            match = matches.get(entry.id, 0)
            applies_here = is_file or (path == folders[0] and not entry.files)
            is_replaced = bool(files) and overridden[entry.id] == len(files)
            if (applies_here or match) and not is_replaced and entry.mode != "disable":
                recalled = Recalled(entry, match, path if is_file else "", applies_here)
                found.setdefault(entry.id, recalled)
    return list(found.values())
