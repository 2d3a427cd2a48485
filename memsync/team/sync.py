"""When a workspace exchanges records, and its duties around that. `exchange` moves them."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.project.project import Project
from memsync.sync import bundle, remotes
from memsync.team.duties import keep_up_membership
from memsync.team.exchange import exchange, is_behind, merge, preview, replica_of
from memsync.team.remote_list import remember_team, remote_urls
from memsync.team.results import Synced


def push_changes(project: Project, remote: str | None = None) -> Synced:
    return call_remotes(project, remote, send=True, receive=False)


def pull_changes(project: Project, remote: str | None = None, *, dry_run: bool = False) -> Synced:
    if dry_run:
        return preview(project, remote_urls(project, remote))
    return _fetch(project, remote, send=False)


def sync_changes(project: Project, remote: str | None = None) -> Synced:
    """Pull and push. If one remote fails, the others are still tried before it is raised."""
    return _fetch(project, remote, send=True)


def write_bundle(project: Project, file: str | os.PathLike[str]) -> int:
    """Write the team's whole log, still encrypted. Returns how many changes it holds."""

    if replica_of(project).has_unsent():  # they must not leave under a key that was given up
        with suppress(MemsyncError):  # a bundle is also for when no remote can be reached
            call_remotes(project, None, send=False, receive=False)
    keep_up_membership(project, has_pulled=False)
    with project.store.read() as txn:
        changes = Log(txn).last - len(Log(txn).membership())
    with project.saving(file) as stream:
        replica = replica_of(project)
        bundle.write(stream, replica.team, replica.batches())
    return changes


def merge_source(project: Project, source: str | os.PathLike[str]) -> Synced:
    """Take in a bundle, or the team's records in another checkout's folder."""

    return merge(project, source)


def _fetch(project: Project, remote: str | None, *, send: bool) -> Synced:
    done = call_remotes(project, remote, send=send, receive=True)
    if project.checkout.token and lacks_keys(project):  # nobody would read a bot's warning
        raise MemsyncError(
            "missing_keys",
            "the bot in MEMSYNC_TOKEN has not been given the key to some of the entries",
            "ask anyone on the team to run `memsync sync`, then run the job again",
        )
    return done


def call_remotes(project: Project, remote: str | None, *, send: bool, receive: bool) -> Synced:

    urls = remote_urls(project, remote)
    remember_team(project)
    try:
        return exchange(project, urls, send=send, receive=receive)
    except MemsyncError as error:
        if error.code in remotes.REMOVED_CODES:
            error.hint = f"{remotes.UNSHARED}; {error.hint}"
        raise (as_for_a_bot(error) if project.checkout.token else error) from None


def push_bot_changes(project: Project) -> None:
    """A bot's store is about to be thrown away, so its writes cannot wait."""
    if project.checkout.token and any(map(partial(is_behind, project), remote_urls(project, None))):
        try:
            call_remotes(project, None, send=True, receive=True)
        except MemsyncError as error:
            error.message = f"the change is saved only in this checkout: {error.message}"
            if error.code not in remotes.REMOVED_CODES:
                error.hint = "run `memsync push` before the checkout is thrown away"
            raise


def lacks_keys(project: Project) -> bool:
    """Whether some entries cannot be read for want of a key that teammates hold."""

    with project.reading_here() as views:
        log, unusable = views.team.log, views.team.unusable
        unread = [int.from_bytes(number) for number, counts in unusable.items() if counts]
        keys = {log.get(number).header.key or b"" for number in unread}
        return any(key in roster_of(log).sealed_to and not log.keys.get(key) for key in keys)


def as_for_a_bot(error: MemsyncError) -> MemsyncError:
    """A bot has no invite to ask for, and whoever reads its log may not know that it is one."""
    if error.code in remotes.REMOVED_CODES:
        error.message = "the bot in MEMSYNC_TOKEN is no longer on the team"
        error.hint = "ask an admin for a new token: `memsync token NAME`"
    elif error.code == "unknown_invite":
        error.message = "the team's remote has no record of the bot in MEMSYNC_TOKEN"
        error.hint = "ask the admin who made the token to run `memsync push`"
    elif error.code == "bad_token":
        error.message = error.message.replace("that is", "MEMSYNC_TOKEN is", 1)
    return error
