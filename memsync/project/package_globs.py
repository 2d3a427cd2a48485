"""Which folders a pnpm, npm, yarn, Cargo, Go or uv workspace file names and excludes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system.files import read_text

_FILE_LIMIT = 1 << 20
_GLOB_LIMIT = 512  # characters in a glob
_CHOICE_LIMIT = 64  # globs that one glob's braces stand for

Globs = tuple[list[str], list[str]]  # members and exclusions, as written
Segments = tuple[str, ...]


class WorkspaceFile:
    """A file that may define a workspace, `depth` folders below the root.

    It is parsed only when an answer depends on it. One that is malformed defines nothing.
    """

    def __init__(self, path: Path, depth: int) -> None:
        self._path, self._depth = path, depth
        self.ecosystem, self._parse, self._marker, self._negation = WORKSPACE_FILES[path.name]

    def names(self, folder: Segments) -> bool:
        """Whether it lists `folder`. "**" fits every folder at any depth, so it names none."""
        below = folder[self._depth :]
        if not below or not self._text:
            return False
        named = any("**" not in glob and _fits(glob, below) for glob in self._globs[0])
        return named and not self.excludes(folder)

    def excludes(self, folder: Segments) -> bool:
        below = folder[self._depth :]
        if not below or not self._may_exclude:
            return False
        members, exclusions = self._globs
        if self.ecosystem != "rust":
            return any(_fits(glob, below) for glob in exclusions)
        # Cargo excludes whole trees, but never a member that is spelled out.
        return below not in members and any(_fits((*glob, "**"), below) for glob in exclusions)

    @cached_property
    def _text(self) -> str:
        try:
            text = read_text(self._path, _FILE_LIMIT)
        except MemsyncError:
            return ""
        return text if self._marker in text else ""

    @cached_property
    def _may_exclude(self) -> bool:
        # Importing a parser costs more than all the rest, so look for the words first. In TOML
        # they must be in one table: linters have an "exclude" too.
        tables = self._text.split("\n[") if self._path.suffix == ".toml" else [self._text]
        return any(self._marker in table and self._negation in table for table in tables)

    @cached_property
    def _globs(self) -> tuple[list[Segments], list[Segments]]:
        try:
            members, exclusions = self._parse(self._text)
        except (ValueError, RecursionError):
            return [], []
        return _split(members), _split(exclusions)


def _split(globs: list[str]) -> list[Segments]:
    paths = (
        posixpath.normpath(choice.replace("\\", "/"))
        for glob in globs
        if len(glob) <= _GLOB_LIMIT
        for choice in _without_braces(glob.strip())
    )
    return [tuple(path.split("/")) for path in paths]


def _without_braces(glob: str) -> list[str]:
    """`{apps,libs}/*` as `apps/*` and `libs/*`."""
    done, waiting = [], [glob]
    while waiting:
        head, closed, tail = waiting.pop().partition("}")
        start, opened, choices = head.rpartition("{")
        if opened and closed:
            waiting += [start + choice + tail for choice in choices.split(",")]
        else:
            done.append(head + closed + tail)
        if len(done) + len(waiting) > _CHOICE_LIMIT:
            return []
    return done


def _fits(glob: Segments, folder: Segments) -> bool:
    # Every count of segments that the glob so far can cover is kept, so nothing backtracks.
    reached = {0}
    for piece in glob:
        if piece == "**":
            reached = set(range(min(reached), len(folder) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(folder) and _fits_name(piece, folder[n])}
        if not reached:
            return False
    return len(folder) in reached


def _fits_name(piece: str, name: str) -> bool:
    if piece in ("*", name):
        return True
    return any(sign in piece for sign in "*?[") and fnmatchcase(name, piece)


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _by_negation(globs: list[str]) -> Globs:
    return [g for g in globs if not g.startswith("!")], [g[1:] for g in globs if g.startswith("!")]


def _package_json(text: str) -> Globs:
    import json

    workspaces = _at(json.loads(text), "workspaces")
    return _by_negation(_strings(_at(workspaces, "packages") or workspaces))


def _toml(text: str, *keys: str) -> Globs:
    import tomllib

    table = _at(tomllib.loads(text), *keys)
    return _strings(_at(table, "members")), _strings(_at(table, "exclude"))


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


_QUOTED = r"""'(?:[^'\n]|'')*+'|"(?:[^"\\\n]|\\.)*+\""""


def _pnpm(text: str) -> Globs:
    """The top-level `packages` list. No other part of the YAML is read."""
    lines = [line for line in text.split("\n") if line.strip()[:1] not in ("", "#", "%")]
    lines = [line for line in lines if not line.startswith("---")]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    for number, line in enumerate(lines):
        key, colon, rest = line[margin:].partition(":")
        if colon and key.rstrip() in ("packages", '"packages"', "'packages'"):
            rest = re.sub(r"^\s*+(?:&\S+\s*+)?(?:#.*)?", "", rest)  # an anchor, a comment
            value = "\n".join((rest, *lines[number + 1 :])).lstrip()
            return _by_negation(_flow_list(value) if value.startswith("[") else _block_list(value))
    return [], []


def _block_list(text: str) -> list[str]:
    items = []
    for line in text.split("\n"):
        item = re.match(rf"\s*+-(?:\s++|$)(?:({_QUOTED})|(.*))", line)
        if not item:
            break
        items.append(_scalar(item[1] or re.split(r"(?:^|\s)#", item[2], maxsplit=1)[0]))
    return items


def _flow_list(text: str) -> list[str]:
    items: list[str] = []
    for token in re.finditer(rf"#.*|\]|{_QUOTED}|[^\s,\]](?:(?!\s#)[^\n,\]])*+", text[1:]):
        if token[0] == "]":
            return items
        if not token[0].startswith("#"):
            items.append(_scalar(token[0]))
    raise ValueError("a list is not closed")


def _scalar(text: str) -> str:
    text = text.strip()
    if not text.startswith(("'", '"')):
        return text
    if not re.fullmatch(_QUOTED, text):
        raise ValueError("a quote is not closed")
    return text[1:-1].replace("''", "'") if text[0] == "'" else re.sub(r"\\(.)", r"\1", text[1:-1])


# For each file: its ecosystem, its parser, a word that any workspace in it must contain, and
# one that any exclusion must.
WORKSPACE_FILES: dict[str, tuple[str, Callable[[str], Globs], str, str]] = {
    "pnpm-workspace.yaml": ("node", _pnpm, "packages", "!"),
    "package.json": ("node", _package_json, '"workspaces"', '"!'),
    "Cargo.toml": ("rust", lambda text: _toml(text, "workspace"), "workspace", "exclude"),
    "pyproject.toml": (
        "python",
        lambda text: _toml(text, "tool", "uv", "workspace"),
        "workspace",
        "exclude",
    ),
    "go.work": ("go", _go_work, "use", "exclude"),
}
