"""Which files of a worktree belong in the index."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memsync import ignores
from memsync.brain.globs import matches, matches_itself
from memsync.code.languages import language_of
from memsync.code.modules import is_config
from memsync.errors import MemsyncError
from memsync.files import read_text

_RULES_LIMIT = 1 << 20
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta/history")  # installed code that nobody ignored

Rule = tuple[int, str, bool]  # the length of its folder's path, the glob, and whether it ignores


def listed(root: str, ignore: Sequence[str]) -> tuple[set[str], set[str]]:
    """The source files, and the files that say how imports resolve. Some may be gone by now."""
    paths = ignores.kept(root)
    if paths is None:
        paths = list(_walked(root))
    foreign = tuple(
        path.removesuffix(mark)
        for path in paths
        if path.endswith(_ENVIRONMENTS)
        for mark in _ENVIRONMENTS
        if path.endswith("/" + mark)
    )
    ours = [p for p in paths if not p.startswith(foreign) and "/node_modules/" not in "/" + p]
    sources = set(filter(language_of, ours))
    if any(not glob.startswith("!") for glob in ignore):
        sources = {path for path in sources if not matches(ignore, path)}
    return sources, set(filter(is_config, ours))


def _walked(root: str) -> Iterator[str]:
    """Outside git, each `.gitignore` is followed all the same."""
    waiting: list[tuple[str, list[Rule]]] = [("", [])]
    while waiting:
        folder, rules = waiting.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as found:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
        except OSError:
            continue
        if ".gitignore" in entries:
            rules = [*rules, *_rules(root, folder)]
        for name, is_folder in entries.items():
            usual = is_folder and name in ignores.USUALLY_IGNORED
            if name in ignores.NEVER_ENTERED or _is_ignored(folder + name, is_folder, rules, usual):
                continue
            if is_folder:
                waiting.append((f"{folder}{name}/", rules))
            else:
                yield folder + name


def _rules(root: str, folder: str) -> Iterator[Rule]:
    try:
        text = read_text(Path(root, folder, ".gitignore"), _RULES_LIMIT)
    except MemsyncError:
        return
    for line in text.split("\n"):
        if (glob := line.rstrip(" ")) and not glob.startswith("#"):
            yield len(folder), glob.removeprefix("!"), not glob.startswith("!")


def _is_ignored(path: str, is_folder: bool, rules: list[Rule], otherwise: bool) -> bool:
    verdicts = (
        ignoring
        for start, glob, ignoring in reversed(rules)
        if matches_itself(glob, path[start:], is_folder)
    )
    return next(verdicts, otherwise)
