"""Which line of work a checkout is on, read from the git folder: a hook cannot wait for git."""

from __future__ import annotations

import os

from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.system import git, git_folder

BRANCH, FOLDER = "branch:", "worktree:"
_LONGEST = 100  # of a tag


def place_of(checkout: Checkout) -> str:
    """`branch:NAME`; where there is no branch, a name for the worktree."""
    branch = git_folder.current_branch(checkout.root) if checkout.in_git else None
    return worktree_of(checkout) if branch is None else tag(BRANCH, branch)


def worktree_of(checkout: Checkout) -> str:
    own = git_folder.find(checkout.root) if checkout.in_git else None
    return tag(FOLDER, own.name if own and own.parent.name == "worktrees" else ".")


def clone_of(checkout: Checkout) -> str:
    """What a private entry notes as its `clone`, as a person's clones share their private log."""
    return os.fsencode(checkout.git_dir or checkout.root).decode(errors="replace")


def worktrees(checkout: Checkout) -> set[str]:
    """The places of all the worktrees of this clone."""
    linked = git_folder.linked_worktree_names(checkout.git_dir) if checkout.git_dir else []
    return {worktree_of(checkout), *(tag(FOLDER, name) for name in (".", *linked))}


def branches(checkout: Checkout) -> set[str]:
    """The places of all local branches; none if git cannot say."""
    names = git.run_text(
        checkout.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"
    )
    return {tag(BRANCH, name) for name in names.split("\n") if name}


def tag(prefix: str, name: str) -> str:
    whole = prefix + name.encode(errors="replace").decode()
    if len(whole) <= _LONGEST:
        return whole
    return f"{whole[: _LONGEST - 9]}…{digest('tag', whole.encode(), 4).hex()}"
