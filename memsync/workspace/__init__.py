"""Opens a checkout and wires the parts: the Python API, which every front end uses."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING

from memsync.brain.entry import Entry
from memsync.errors import MemsyncError
from memsync.workspace.checkout import locate
from memsync.workspace.project import Progress, silent

__all__ = ["Entry", "Workspace", "doctor", "init", "join", "open"]

if TYPE_CHECKING:
    from memsync.workspace.results import Check
    from memsync.workspace.whole import Workspace
else:

    def __getattr__(name: str) -> object:
        # On demand, so that a hook imports only the parts that it uses.
        if name != "Workspace":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memsync.workspace.whole import Workspace

        return Workspace


def open(
    path: str | PathLike[str] = ".", *, via: str = "cli", progress: Progress = silent
) -> Workspace:
    """The brain of the checkout that holds `path`. `via` is credited with what it writes."""
    from memsync.workspace.whole import Workspace

    checkout = locate(path)
    if checkout.token:
        from memsync.workspace.team.arrival import arrive_as_bot
        from memsync.workspace.team.syncing import as_for_a_bot

        try:
            checkout = arrive_as_bot(checkout, partial(Workspace, via=via, progress=progress))
        except MemsyncError as error:
            raise as_for_a_bot(error) from None
    workspace = Workspace(checkout, via=via, progress=progress)
    if checkout.token and workspace._lacks_keys():
        workspace.pull()  # which fails while it still does
    with suppress(MemsyncError):  # finish an erase that was cut short, if the disk allows
        workspace._scrub()
    return workspace


def doctor(
    path: str | PathLike[str] = ".", *, repair: bool = False, progress: Progress = silent
) -> list[Check]:
    """The same as `Workspace.doctor`, and works where a store is too damaged for `open`."""
    from memsync.workspace.upkeep.doctor import diagnose_path

    return diagnose_path(path, repair=repair, progress=progress)


def init(path: str | PathLike[str] = ".", *, name: str | None = None) -> Workspace:
    """Start a team of one in the checkout that holds `path`, unless it has a team."""
    from memsync.workspace.team.arrival import found_team

    if not (checkout := locate(path, is_joining=True)).token:
        found_team(checkout, name)
    return open(path)


def join(
    invite: str | None = None,
    path: str | PathLike[str] = ".",
    *,
    name: str | None = None,
    bundle: str | PathLike[str] | None = None,
    publish: bool = False,
    progress: Progress = silent,
) -> Workspace:
    """Join a team and fetch its entries, from its remotes or from `bundle`.

    A fresh clone of a repository whose team this user is on needs no invite. Entries written as
    a team of one become private, unless `publish` shares their current text.
    """
    from memsync.workspace.team.arrival import first_sync, join_team

    checkout = locate(path, is_joining=True)
    source = None if bundle is None else checkout.cwd / bundle
    if not checkout.token:
        join_team(checkout, invite, name, source)
    elif invite is not None:
        raise MemsyncError("invalid", "a bot cannot use an invite", "unset MEMSYNC_TOKEN")
    workspace = open(path, progress=progress)
    first_sync(workspace, source, publish=publish)
    return workspace
