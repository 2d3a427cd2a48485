"""Opens a checkout and wires the parts: the Python API, which every front end uses."""

from __future__ import annotations

from contextlib import suppress
from os import PathLike

from memsync.brain.entry import Entry
from memsync.errors import MemsyncError
from memsync.workspace.checkout import locate
from memsync.workspace.compiling import Compiling
from memsync.workspace.handoffs import Handoffs
from memsync.workspace.health import Health
from memsync.workspace.project import Progress, silent
from memsync.workspace.proposing import Proposing
from memsync.workspace.reading import Reading
from memsync.workspace.syncing import as_for_a_bot
from memsync.workspace.transfer import Transfer
from memsync.workspace.trust import Trust

__all__ = ["Entry", "Workspace", "init", "join", "open"]


class Workspace(Proposing, Reading, Compiling, Transfer, Trust, Handoffs, Health):
    """The brain of one checkout. Get one from `open`, `init` or `join`.

    Paths and layers that you give are relative to the folder that it was opened in; those that
    you get back are relative to `root`. Each call is a transaction of its own and sees what
    other processes have written, so a workspace can stay open, and threads can share it.
    """


def open(
    path: str | PathLike[str] = ".", *, via: str = "cli", progress: Progress = silent
) -> Workspace:
    """The brain of the checkout that holds `path`. `via` is credited with what it writes."""
    checkout = locate(path)
    if checkout.token:
        from memsync.workspace.arrival import arrive_as_bot

        try:
            arrive_as_bot(checkout)
        except MemsyncError as error:
            raise as_for_a_bot(error) from None
    workspace = Workspace(checkout, via=via, progress=progress)
    if checkout.token:
        workspace._pull_once()
    with suppress(MemsyncError):  # finish an erase that was cut short, if the disk allows
        workspace._scrub()
    return workspace


def init(path: str | PathLike[str] = ".", *, name: str | None = None) -> Workspace:
    """Start a team of one in the checkout that holds `path`, unless it has a team."""
    from memsync.workspace.arrival import found_team

    if not (checkout := locate(path)).token:
        found_team(checkout, name)
    return open(path)


def join(
    invite: str | None = None,
    path: str | PathLike[str] = ".",
    *,
    name: str | None = None,
    bundle: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Workspace:
    """Join a team and fetch its entries, from its remotes or from `bundle`.

    A fresh clone of a repository whose team this user is on needs no invite.
    """
    from memsync.workspace.arrival import join_team

    checkout = locate(path)
    source = None if bundle is None else checkout.cwd / bundle
    if not checkout.token:
        join_team(checkout, invite, name, source)
    elif invite is not None:
        raise MemsyncError("invalid", "a bot cannot use an invite", "unset MEMSYNC_TOKEN")
    workspace = open(path, progress=progress)
    workspace._first_sync(source)
    return workspace
