"""Reads a repository's latest commits, and the files that each changed, for bounded work."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pygit2

from memsync.errors import MemsyncError
from memsync.system.files import read_text

MOST_COMMITS = 1000
MOST_WORK = 2_000_000  # in entries of trees compared
_WORK_OF_A_CHANGE = 40
_MOST_MERGES = 5000
_LONGEST_TEXT = 200

_UNREADABLE = (pygit2.GitError, KeyError, ValueError, OSError)
_ENTRY = re.compile(rb"[0-7]+ [^\0]+\0.{20}", re.DOTALL)
_FOLDER = b"40000 "
_EMPTY_FILE = bytes.fromhex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")


class Change(NamedTuple):
    """What one commit did, which never changes, and so is read only once."""

    work: int
    paths: tuple[str, ...]
    renames: tuple[tuple[str, str], ...]  # from, to


class Logged(NamedTuple):
    id: str
    time: int
    author: str
    summary: str
    change: Change | None  # None where a shallow or partial clone cannot tell


def latest(root: Path, known: Mapping[str, Change], boundary: Collection[str]) -> list[Logged]:
    """Newest first, without merges. `boundary` is where a shallow clone was cut."""
    try:
        repository = pygit2.Repository(root, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        head = repository.head.peel(pygit2.Commit)
    except _UNREADABLE:
        return []
    trees, mailmap = _Trees(repository), _mailmap(root)
    found: list[Logged] = []
    work = 0
    for commit in _walk(repository, head):
        name, change = str(commit.id), None
        if name not in boundary:
            with suppress(*_UNREADABLE):
                change = known.get(name) or trees.change(commit)
        found.append(Logged(name, commit.commit_time, *_words(commit, mailmap), change))
        work += change.work if change else 0
        if len(found) == MOST_COMMITS or work > MOST_WORK:
            break
    return found


def _walk(repository: pygit2.Repository, head: pygit2.Commit) -> Iterator[pygit2.Commit]:
    """libgit2's sorted walk reads the whole history before it gives the first commit."""
    order, seen, merges = count(), {head.id}, 0
    waiting = [(0, next(order), head)]
    while waiting and merges < _MOST_MERGES:
        commit = heapq.heappop(waiting)[2]
        if len(commit.parent_ids) > 1:
            merges += 1
        else:
            yield commit
        for name in commit.parent_ids:
            if name not in seen:
                seen.add(name)
                with suppress(*_UNREADABLE):
                    parent = repository[name].peel(pygit2.Commit)
                    heapq.heappush(waiting, (-parent.commit_time, next(order), parent))


class _Trees:
    """Compares only the folders that differ; libgit2's diff visits every file of both trees."""

    def __init__(self, repository: pygit2.Repository) -> None:
        self._objects = repository.odb
        self._entries = lru_cache(256)(self._read)  # one commit's old tree is the next one's new

    def change(self, commit: pygit2.Commit) -> Change:
        before: dict[str, bytes] = {}
        after: dict[str, bytes] = {}
        old_root = commit.parents[0].tree_id.raw if commit.parent_ids else b""
        folders, work = [("", old_root, commit.tree_id.raw)], 0
        while folders:
            folder, *names = folders.pop()
            old, new = map(self._entries, names)
            inside: dict[str, list[bytes]] = {}
            for side, (entries, files) in enumerate(((old - new, before), (new - old, after))):
                for entry in entries:
                    path = folder + os.fsdecode(entry[entry.index(b" ") + 1 : -21])
                    if entry.startswith(_FOLDER):
                        inside.setdefault(path, [b"", b""])[side] = entry[-20:]
                    else:
                        files[path] = entry[-20:]
            folders += [(f"{path}/", was, now) for path, (was, now) in inside.items()]
            work += 1 + max(len(old), len(new))
            spent = work + _WORK_OF_A_CHANGE * max(len(before), len(after))
            if spent > MOST_WORK // 2:  # too sweeping to say anything of one file
                return Change(MOST_WORK // 2, (), ())
        renames = _renames(before, after)
        paths = (before.keys() - renames.keys()) | after.keys()
        return Change(spent, tuple(sorted(paths)), tuple(sorted(renames.items())))

    def _read(self, name: bytes) -> frozenset[bytes]:
        data = self._objects.read(pygit2.Oid(raw=name))[1] if name else b""
        return frozenset(_ENTRY.findall(data))


def _renames(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> dict[str, str]:
    """Files that went and came with the same content. Among twins, like names pair first."""
    renames: dict[str, str] = {}
    came = after.keys() - before.keys()
    for by_name in (True, False):
        went: dict[tuple[bytes, str], list[str]] = {}
        for path in sorted(before.keys() - after.keys() - renames.keys(), reverse=True):
            if by_name or before[path] != _EMPTY_FILE:
                went.setdefault((before[path], path.rpartition("/")[2] * by_name), []).append(path)
        for path in sorted(came.difference(renames.values())):
            if twins := went.get((after[path], path.rpartition("/")[2] * by_name)):
                renames[twins.pop()] = path
    return renames


def _mailmap(root: Path) -> pygit2.Mailmap:
    try:
        text = read_text(root / ".mailmap", 1 << 22)
        # git ignores the letter case of an address, and libgit2 does not.
        return pygit2.Mailmap.from_buffer(re.sub("<[^<>]*>", lambda found: found[0].lower(), text))
    except (MemsyncError, *_UNREADABLE):
        return pygit2.Mailmap()


def _words(commit: pygit2.Commit, mailmap: pygit2.Mailmap) -> tuple[str, str]:
    """Its author and its first line."""
    author, encoding = "", "utf-8"
    with suppress(*_UNREADABLE):
        encoding = commit.message_encoding or encoding
        name, email = (
            _text(raw, encoding) for raw in (commit.author.raw_name, commit.author.raw_email)
        )
        author = mailmap.resolve(name, email.lower())[0]
    return author, _text(commit.raw_message.lstrip().partition(b"\n")[0], encoding)


def _text(raw: bytes, encoding: str) -> str:
    raw = raw[: 4 * _LONGEST_TEXT]
    try:
        text = raw.decode(encoding, "replace")
    except (LookupError, ValueError):
        text = raw.decode(errors="replace")
    return text[:_LONGEST_TEXT].strip()
