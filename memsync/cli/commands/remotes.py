"""The `remote` command."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import current_project, text_of
from memsync.cli.output import Reply
from memsync.cli.spec import argument, command, option
from memsync.team.remote_list import add_remote, list_remotes, remove_remote
from memsync.team.results import Remote


def _remotes(remotes: list[Remote]) -> Reply:
    rows = ([r.name, present.when(r.last_sync) if r.last_sync else "never", r.url] for r in remotes)
    return Reply(remotes, lambda screen: screen.table(("NAME", "LAST SYNC", "URL"), rows))


@command("remote", examples=["", "add origin wss://relay.example.com"])
def remote() -> Reply:
    """List, add or remove the places to sync with."""
    return _remotes(list_remotes(current_project()))


@command("remote list", examples=[""])
def remote_list() -> Reply:
    """List the remotes."""
    return _remotes(list_remotes(current_project()))


@command(
    "remote add",
    argument("NAME"),
    argument("URL"),
    option("--secret SECRET", "The relay operator's secret; - reads standard input."),
    option("--branch NAME", "A new branch for the records, if the git host takes only branches."),
    examples=[
        "origin wss://relay.example.com --secret -",
        "origin git+origin",
        "strict git+origin --branch memsync",
        "ben ws://ben.lan:8766",
    ],
)
def remote_add(name: str, url: str, secret: str | None, branch: str | None) -> Reply:
    """Add a remote. Invites and tokens made from now on carry it.

    A ws:// or wss:// URL is a relay or a teammate's daemon. git+URL is a git repository, and
    git+origin is one of this clone's git remotes.
    """
    secret = None if secret is None else text_of(secret)
    remotes = add_remote(current_project(), name, url, secret=secret, branch=branch)
    said = f"remote {name}: {next(each.url for each in remotes if each.name == name)}"
    return Reply(remotes, lambda screen: screen.line(("added ", "bold"), said))


@command("remote remove", argument("NAME"), examples=["origin"])
def remote_remove(name: str) -> Reply:
    """Stop syncing with a remote."""
    remotes = remove_remote(current_project(), name)
    return Reply(remotes, lambda screen: screen.line(("removed ", "bold"), f"remote {name}"))
