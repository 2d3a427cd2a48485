"""Reads git's own folder directly, for the few facts that commands need every time.

A `search` or a hook must not start a process, which would cost more than the rest of its work.
Everything else asks git, through `git.py`.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system import git

_MAX_SYMBOLIC_REFS = 5  # in one chain, as in git


def in_git(root: str) -> bool:
    """Whether `root` is the top of a worktree. Git would also answer for a repository above it."""
    return os.path.lexists(os.path.join(root, ".git"))


def find(root: Path) -> Path | None:
    """Returns the git folder of the worktree at `root`, or None if there is no worktree."""
    dot_git = root / ".git"
    if os.path.isdir(dot_git):
        return dot_git
    if not os.path.isfile(dot_git):
        return None
    target = _follow(dot_git)
    if target is None or not os.path.isdir(target):
        raise MemsyncError(
            "not_found",
            f"{dot_git} points to a git folder that is not there",
            "if the worktree or its repository was moved, run `git worktree repair`",
        )
    return target


def common(folder: Path) -> Path:
    """Returns the git folder that all worktrees share, given the git folder of one of them."""
    return _follow(folder / "commondir") or folder


def linked_worktree_roots(repository: Path) -> Iterator[Path]:
    """Yields where `git worktree add` put worktrees. `repository` is a main worktree, or bare."""
    for pattern in (".git/worktrees/*/gitdir", "worktrees/*/gitdir"):
        for pointer in repository.glob(pattern):
            if dot_git := _follow(pointer):
                yield dot_git.parent


def linked_worktree_names(common_folder: Path) -> list[str]:
    return [folder.name for folder in common_folder.glob("worktrees/*")]


def current_branch(root: Path) -> str | None:
    """Returns the name of the branch that is checked out or being rebased, if there is one."""
    if (folder := find(root)) is None:
        return None
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
        ref = os.fsencode(_read(folder / name)).decode(errors="replace").partition("\n")[0]
        ref = ref.removeprefix("ref:").strip()
        if ref == "refs/heads/.invalid":  # refs are kept in a reftable, which only git reads
            ref = git.run_text(root, "symbolic-ref", "--quiet", "HEAD")
        if ref.startswith("refs/heads/"):
            return ref.removeprefix("refs/heads/")
    return None


def is_shallow(common_folder: Path) -> bool:
    return (common_folder / "shallow").exists()


def head_stamp(root: Path) -> bytes:
    """Returns a cache key that changes whenever the history could have. It is empty outside git."""
    own = root / (_read(root / ".git").removeprefix("gitdir:").strip() or ".git")
    shared = own / _read(own / "commondir")
    parts: list[object] = [head := _read(own / "HEAD")]
    if not head:
        return b""
    while head.startswith("ref:") and len(parts) <= _MAX_SYMBOLIC_REFS:
        parts.append(head := _read(shared / head.removeprefix("ref:").strip()))
    parts += [_read(folder / "reftable" / "tables.list") for folder in (own, shared)]
    for file in (shared / "packed-refs", shared / "shallow", root / ".mailmap"):
        with suppress(OSError):
            status = file.stat()
            parts.append((file.name, status.st_ino, status.st_size, status.st_mtime_ns))
    return ascii(parts).encode()


def _follow(file: Path) -> Path | None:
    """Returns the path that one of git's pointer files holds."""
    with suppress(OSError, ValueError):
        if target := _read(file).removeprefix("gitdir:").strip():
            return Path(os.path.realpath(file.parent / target))
    return None


def _read(file: Path) -> str:
    """Returns the stripped text of a small file, or nothing if it cannot be read."""
    with suppress(OSError, ValueError):
        if file.is_file():  # opening a named pipe would wait for ever
            with file.open("rb") as stream:
                return os.fsdecode(stream.read(8192)).strip()
    return ""
