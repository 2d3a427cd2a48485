"""Which line of work a checkout is on, read from the git folder: a hook cannot wait for git."""

from __future__ import annotations

import os
from pathlib import Path

from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.project.clone import git_folder

BRANCH, FOLDER = "branch:", "worktree:"
_LONGEST = 100  # of a tag


def place_of(checkout: Checkout) -> str:
    """`branch:NAME`; where there is no branch, a name for the worktree."""
    git = git_folder(checkout.root) if checkout.in_git else None
    if git is None:
        return FOLDER + "."
    # HEAD is detached during a rebase, which is still work on that branch.
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
        ref = _first_line(git / name).removeprefix("ref:").strip()
        if ref == "refs/heads/.invalid":  # refs are kept in a reftable, which only git reads
            ref = checkout.git("symbolic-ref", "--quiet", "HEAD")
        if ref.startswith("refs/heads/"):
            return tag(BRANCH, ref.removeprefix("refs/heads/"))
    return worktree_of(checkout)


def worktree_of(checkout: Checkout) -> str:
    git = git_folder(checkout.root) if checkout.in_git else None
    return tag(FOLDER, git.name if git and git.parent.name == "worktrees" else ".")


def clone_of(checkout: Checkout) -> str:
    """What a private entry notes as its `clone`, as a person's clones share their private log."""
    return os.fsencode(checkout.git_dir or checkout.root).decode(errors="replace")


def worktrees(checkout: Checkout) -> set[str]:
    """The places of all the worktrees of this clone."""
    linked = [f.name for f in checkout.git_dir.glob("worktrees/*")] if checkout.git_dir else []
    return {worktree_of(checkout), *(tag(FOLDER, name) for name in (".", *linked))}


def branches(checkout: Checkout) -> set[str]:
    """The places of all local branches; none if git cannot say."""
    names = checkout.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    return {tag(BRANCH, name) for name in names.split("\n") if name}


def tag(prefix: str, name: str) -> str:
    whole = prefix + name.encode(errors="replace").decode()
    if len(whole) <= _LONGEST:
        return whole
    return f"{whole[: _LONGEST - 9]}…{digest('tag', whole.encode(), 4).hex()}"


def _first_line(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return stream.readline(4096).decode(errors="replace")
    except OSError:
        return ""
