"""What git's latest commits say of each file, for a few stats when HEAD has not moved."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from memsync.files import make_private, replacing

# Raise this whenever the same commits would be read differently, or the cache's shape changes.
_CACHE_FORMAT = 1
_SWEEPING = 30  # files in one commit, beyond which they did not change for each other's sake
_FEW = 5


class Commit(NamedTuple):
    id: str
    time: int  # when it was committed, in seconds since 1970
    author: str
    summary: str
    paths: tuple[str, ...]  # as they are called today


class Summary(NamedTuple):
    id: str  # short
    time: int
    text: str


class FileHistory(NamedTuple):
    commits: int
    authors: tuple[str, ...]  # the most recent first
    summaries: tuple[Summary, ...]  # the latest few
    changes_with: tuple[tuple[str, int], ...]  # the few files most often in the same commit


class History:
    """Answers are as of the latest refresh. What git cannot tell is an empty history.

    The cache is the file `history` in the folder `cache`. It is replaced whole and checked when
    read, so processes need no lock. Each of its parts is unpacked only when it is asked for.
    """

    def __init__(self, root: Path, cache: Path) -> None:
        self._root = Path(os.path.realpath(root))
        self._file = cache / "history"
        self._packed: dict[str, bytes] = {}
        self._churn: Mapping[str, int] | None = None
        self._commits: Sequence[Commit] | None = None

    def refresh(self) -> None:
        stamp = head_stamp(self._root)
        if self._packed.get("stamp") == stamp:
            return
        self._packed = self._load() or self._packed
        self._churn = self._commits = None
        if self._packed.get("stamp") != stamp:
            self._packed = self._read() if stamp else {}
            # If HEAD moved meanwhile, there is no telling which was read.
            if head_stamp(self._root) == stamp:
                self._packed["stamp"] = stamp
                if stamp:
                    self._save()

    def churn(self) -> Mapping[str, int]:
        """In how many of the latest commits each file changed."""
        if self._churn is None:
            self._churn = self._part("churn") or {}
        return self._churn

    def commits(self) -> Sequence[Commit]:
        """Newest first, without merges."""
        if self._commits is None:
            name = list(self.churn()).__getitem__
            self._commits = [
                Commit(commit, time, author, summary, tuple(map(name, numbers)))
                for commit, time, author, summary, numbers in self._part("commits") or ()
            ]
        return self._commits

    def touched(self) -> Mapping[str, Sequence[str]]:
        """By commit, newest first: the files that it changed, under the names they had then."""
        return {name: paths for name, (_, paths, _) in (self._part("changes") or {}).items()}

    def renames(self) -> Mapping[str, str]:
        """Where each file last went."""
        changes = reversed((self._part("changes") or {}).values())
        return {old: new for _, _, renames in changes for old, new in renames}

    def of(self, path: str) -> FileHistory:
        commits = [commit for commit in self.commits() if path in commit.paths]
        partners = Counter(
            other
            for commit in commits
            if len(commit.paths) <= _SWEEPING
            for other in commit.paths
            if other != path
        )
        return FileHistory(
            len(commits),
            tuple(dict.fromkeys(commit.author for commit in commits if commit.author)),
            tuple(Summary(commit.id[:8], commit.time, commit.summary) for commit in commits[:_FEW]),
            tuple(partners.most_common(_FEW)),
        )

    def _part(self, name: str) -> Any:
        if not self._packed:
            self.refresh()
        return _unpack(self._packed[name]) if name in self._packed else None

    def _read(self) -> dict[str, bytes]:
        from memsync.code.commits import Change, latest

        stored = _unpack(self._packed["changes"]) if "changes" in self._packed else {}
        known = {name: Change(*row) for name, row in stored.items()}
        boundary = set(_line(_git_folders(self._root)[1] / "shallow", 1 << 24).split())
        log = latest(self._root, known, boundary)
        today: dict[str, str] = {}
        numbers: dict[str, int] = {}
        churn: Counter[str] = Counter()
        rows = []
        for *facts, change in log:
            _, changed, renames = change or (0, (), ())
            paths = sorted({today.get(path, path) for path in changed})
            today |= {old: today.get(new, new) for old, new in renames}
            churn.update(paths)
            rows.append((*facts, [numbers.setdefault(path, len(numbers)) for path in paths]))
        changes = {commit.id: commit.change for commit in log if commit.change}
        return {"churn": _pack(churn), "commits": _pack(rows), "changes": _pack(changes)}

    def _load(self) -> Any:
        with suppress(OSError):
            data = self._file.read_bytes()
            if len(data) > 4 and data[:4] == _seal(body := data[4:]):
                return _unpack(body)
        return None

    def _save(self) -> None:
        body = _pack(self._packed)
        with suppress(OSError):
            make_private(self._file.parent)
            with replacing(self._file, durable=False) as stream:
                stream.write(_seal(body) + body)


def head_stamp(root: Path) -> bytes:
    """Changes whenever the history could have, and is empty outside git."""
    own, common = _git_folders(root)
    marks: list[object] = [head := _line(own / "HEAD")]
    if not head:
        return b""
    while head.startswith("ref:") and len(marks) < 6:
        marks.append(head := _line(common / head.removeprefix("ref:").strip()))
    marks += [_line(folder / "reftable" / "tables.list") for folder in (own, common)]
    for file in (common / "packed-refs", common / "shallow", root / ".mailmap"):
        with suppress(OSError):
            status = file.stat()
            marks.append((file.name, status.st_ino, status.st_size, status.st_mtime_ns))
    return ascii(marks).encode()


def _git_folders(root: Path) -> tuple[Path, Path]:
    """This worktree's own, and the one that all worktrees share."""
    own = root / (_line(root / ".git").removeprefix("gitdir:").strip() or ".git")
    return own, own / _line(own / "commondir")


def _line(file: Path, limit: int = 8192) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():  # opening a named pipe would wait for ever
            with file.open("rb") as stream:
                return os.fsdecode(stream.read(limit)).strip()
    return ""


def _seal(body: bytes) -> bytes:
    return zlib.crc32(body, _CACHE_FORMAT).to_bytes(4)


# A file's name need not be UTF-8.
def _pack(value: object) -> bytes:
    return bytes(msgpack.packb(value, unicode_errors="surrogatepass"))


def _unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, use_list=False, unicode_errors="surrogatepass")
