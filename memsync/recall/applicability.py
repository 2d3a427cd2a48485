"""Drops the entries that do not apply: other layers', other files', and the overridden."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.layers import effective
from memsync.brain.lifecycle import Standing


class Recalled(NamedTuple):
    entry: Entry
    match: float  # how well it matches the task, as a share of the best match; 0 if it does not
    file: str  # a file at hand that it applies to, if any
    is_standing: bool  # if not, it is for other files, and is here only for its match
    life: Standing = Standing()


def applicable(
    entries: Sequence[Entry],
    matches: Mapping[str, float],
    folders: Sequence[str],
    files: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Recalled]:
    """Those effective for one of the files or in the first folder, and matches in any folder.

    One with globs that name none of the files needs to match the task. One that is overridden
    for all of the files is dropped.
    """
    found: dict[str, Recalled] = {}
    overridden: Counter[str] = Counter()
    for path in (*files, *folders):
        is_file = path in files
        here = effective(entries, path, is_file=is_file, aliases=aliases)
        overridden.update(each.entry.id for each in here.hidden if is_file and each.by)
        for entry in here.entries:
            match = matches.get(entry.id, 0)
            is_standing = is_file or (path == folders[0] and not entry.files)
            is_replaced = bool(files) and overridden[entry.id] == len(files)
            if (is_standing or match) and not is_replaced and entry.mode != "disable":
                recalled = Recalled(entry, match, path if is_file else "", is_standing)
                found.setdefault(entry.id, recalled)
    return list(found.values())
