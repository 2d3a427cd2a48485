"""Which folders a pnpm, npm, yarn, Cargo, Go or uv workspace file names and excludes."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
import zlib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system import caches
from memsync.system.files import read_text

_CACHE_FORMAT = b"1"  # raise it when the same text would give other globs
_MAX_FILE_BYTES = 1 << 20
_MAX_GLOB_LENGTH = 512
_MAX_BRACE_CHOICES = 64  # globs that one glob's braces stand for

Globs = tuple[list[str], list[str]]  # members and exclusions, as written
Segments = tuple[str, ...]


class WorkspaceFile:
    """A file that may define a workspace, `depth` folders below the root.

    It is parsed only when an answer depends on it. One that is malformed defines nothing.
    Its globs are kept in the folder `cache`, since importing a parser costs more than all the rest.
    """

    def __init__(self, path: Path, depth: int, cache: Path | None) -> None:
        self._path, self._depth, self._cache = path, depth, cache
        self.ecosystem, self._parse, self._marker = WORKSPACE_FILES[path.name]

    def lists(self, folder: Segments) -> bool:
        """Whether it lists `folder`. "**" matches every folder at any depth, so it lists none."""
        below = folder[self._depth :]
        if not below or not self._text:
            return False
        named = any("**" not in glob and _matches(glob, below) for glob in self._globs[0])
        return named and not self.excludes(folder)

    def excludes(self, folder: Segments) -> bool:
        below = folder[self._depth :]
        if not below or not self._text:
            return False
        members, exclusions = self._globs
        if self.ecosystem != "rust":
            return any(_matches(glob, below) for glob in exclusions)
        # Cargo excludes whole trees, but never a member that is spelled out.
        return below not in members and any(_matches((*glob, "**"), below) for glob in exclusions)

    @cached_property
    def _text(self) -> str:
        try:
            if self._cache is None:
                text = read_text(self._path, _MAX_FILE_BYTES)
            else:
                text = caches.read_text_cached(
                    self._path, _MAX_FILE_BYTES, self._path.name, self._cache
                )
        except MemsyncError:
            return ""
        return text if self._marker in text else ""

    @cached_property
    def _globs(self) -> tuple[Sequence[Segments], Sequence[Segments]]:
        if self._cache is None:
            return self._parsed()
        file = self._cache / "workspaces" / f"{zlib.crc32(bytes(self._path)):08x}"
        label = _CACHE_FORMAT + self._text.encode(errors="replace")
        if (globs := caches.load(file, label)) is None:
            caches.save(file, label, globs := self._parsed())
        members, exclusions = globs
        return members, exclusions

    def _parsed(self) -> tuple[list[Segments], list[Segments]]:
        try:
            members, exclusions = self._parse(self._text)
        except (ValueError, RecursionError):
            return [], []
        return _split(members), _split(exclusions)


def _split(globs: list[str]) -> list[Segments]:
    paths = (
        posixpath.normpath(choice.replace("\\", "/"))
        for glob in globs
        if len(glob) <= _MAX_GLOB_LENGTH
        for choice in _expand_braces(glob.strip())
    )
    return [tuple(path.split("/")) for path in paths]


def _expand_braces(glob: str) -> list[str]:
    """Expands `{apps,libs}/*` to `apps/*` and `libs/*`."""
    done, waiting = [], [glob]
    while waiting:
        head, closed, tail = waiting.pop().partition("}")
        start, opened, choices = head.rpartition("{")
        if opened and closed:
            waiting += [start + choice + tail for choice in choices.split(",")]
        else:
            done.append(head + closed + tail)
        if len(done) + len(waiting) > _MAX_BRACE_CHOICES:
            return []
    return done


def _matches(glob: Segments, folder: Segments) -> bool:
    # Every count of segments that the glob so far can cover is kept, so nothing backtracks.
    reached = {0}
    for piece in glob:
        if piece == "**":
            reached = set(range(min(reached), len(folder) + 1))
        else:
            reached = {
                n + 1 for n in reached if n < len(folder) and _matches_name(piece, folder[n])
            }
        if not reached:
            return False
    return len(folder) in reached


def _matches_name(piece: str, name: str) -> bool:
    if piece in ("*", name):
        return True
    return any(sign in piece for sign in "*?[") and fnmatchcase(name, piece)


def _get(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _split_negated(globs: list[str]) -> Globs:
    return [g for g in globs if not g.startswith("!")], [g[1:] for g in globs if g.startswith("!")]


def _package_json(text: str) -> Globs:
    workspaces = _get(json.loads(text), "workspaces")
    return _split_negated(_strings(_get(workspaces, "packages") or workspaces))


def _toml(text: str, *keys: str) -> Globs:
    table = _get(tomllib.loads(text), *keys)
    return _strings(_get(table, "members")), _strings(_get(table, "exclude"))


def _go_work(text: str) -> Globs:
    folders: list[str] = []
    block = None
    for line in text.split("\n"):
        words = re.findall(r'//.*|"[^"]*"|`[^`]*`|[()]|(?:(?!//)[^\s()])+', line)
        verb = block
        for word in words:
            if word in ("(", ")"):
                verb = block = verb if word == "(" else None
            elif word.startswith("//"):
                break
            elif verb is None:
                verb = word
            elif verb == "use":
                folders.append(word.strip('"`'))
    if block:
        raise ValueError("a block is not closed")
    return folders, []


def _pnpm(text: str) -> Globs:
    import yaml  # noqa: PLC0415 - slow, and only pnpm needs it

    try:
        workspace = yaml.load(text, yaml.BaseLoader)  # every value is text, even a folder `2024`
    except (yaml.YAMLError, OverflowError) as error:
        raise ValueError(error) from None
    globs = dict.fromkeys(_strings(_get(workspace, "packages")))  # aliases can repeat a huge one
    return _split_negated(list(globs))


# For each file: its ecosystem, its parser, and a word that any workspace in it must contain.
WORKSPACE_FILES: dict[str, tuple[str, Callable[[str], Globs], str]] = {
    "pnpm-workspace.yaml": ("node", _pnpm, "packages"),
    "package.json": ("node", _package_json, '"workspaces"'),
    "Cargo.toml": ("rust", lambda text: _toml(text, "workspace"), "workspace"),
    "pyproject.toml": ("python", lambda text: _toml(text, "tool", "uv", "workspace"), "workspace"),
    "go.work": ("go", _go_work, "use"),
}
