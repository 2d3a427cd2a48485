"""sync, push, pull, remote, bundle, merge."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import file_named, text_of, workspace
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.team.results import Remote, Synced
from memsync.words import plural

_REMOTE = argument("REMOTE", required=False)


def _synced(done: Synced, *, sent: str = "", received: str = "") -> Reply:
    def render(screen: Screen) -> None:
        counts = [(sent, done.sent), (received, done.received)]
        said = ", ".join(f"{verb} {plural(count, 'change')}" for verb, count in counts if verb)
        clash = f"; {plural(done.conflicts, 'conflict')}: see `memsync conflicts`"
        screen.line(said, (clash if done.conflicts else "", "red"))

    return Reply(done, render)


@command("sync", _REMOTE, examples=["", "origin"])
def sync(remote: str | None) -> Reply:
    """Exchange changes with every remote, or with one."""
    return _synced(workspace().sync(remote), sent="sent", received="received")


@command("push", _REMOTE, examples=[""])
def push(remote: str | None) -> Reply:
    """Send the team's entries. Private ones never leave this machine."""
    return _synced(workspace().push(remote), sent="sent")


@command("pull", _REMOTE, option("--dry-run", "Say what would come."), examples=["", "--dry-run"])
def pull(remote: str | None, dry_run: bool) -> Reply:
    """Fetch and merge teammates' changes."""
    done = workspace().pull(remote, dry_run=dry_run)
    return _synced(done, received="would receive" if dry_run else "received")


def _remotes(remotes: list[Remote]) -> Reply:
    rows = ([r.name, present.when(r.last_sync) if r.last_sync else "never", r.url] for r in remotes)
    return Reply(remotes, lambda screen: screen.table(("NAME", "LAST SYNC", "URL"), rows))


@command("remote", examples=["", "add origin wss://relay.example.com"])
def remote() -> Reply:
    """List, add or remove the places to sync with."""
    return _remotes(workspace().remotes())


@command("remote list", examples=[""])
def remote_list() -> Reply:
    """List the remotes."""
    return _remotes(workspace().remotes())


@command(
    "remote add",
    argument("NAME"),
    argument("URL"),
    option("--secret SECRET", "The relay operator's secret; - reads standard input."),
    examples=[
        "origin wss://relay.example.com --secret -",
        "origin git+origin",
        "ben ws://ben.lan:8766",
    ],
)
def remote_add(name: str, url: str, secret: str | None) -> Reply:
    """Add a remote. Invites and tokens made from now on carry it.

    A ws:// or wss:// URL is a relay or a teammate's daemon. git+URL is a git repository, and
    git+origin is one of this clone's git remotes.
    """
    remotes = workspace().add_remote(name, url, secret=None if secret is None else text_of(secret))
    said = f"remote {name}: {next(each.url for each in remotes if each.name == name)}"
    return Reply(remotes, lambda screen: screen.line(("added ", "bold"), said))


@command("remote remove", argument("NAME"), examples=["origin"])
def remote_remove(name: str) -> Reply:
    """Stop syncing with a remote."""
    remotes = workspace().remove_remote(name)
    return Reply(remotes, lambda screen: screen.line(("removed ", "bold"), f"remote {name}"))


@command("bundle", argument("FILE"), examples=["team.bundle"])
def bundle(file: str) -> Reply:
    """Write the team's encrypted log to a file, to sync offline."""
    sent = workspace().bundle(file_named(file, "bundle"))
    said = f"{plural(sent, 'change')} to {file}"
    return Reply({"sent": sent}, lambda screen: screen.line(("wrote ", "bold"), said))


@command("merge", argument("FILE"), examples=["team.bundle", "../other-checkout"])
def merge(file: str) -> Reply:
    """Take in a bundle, or another checkout's changes."""
    return _synced(workspace().merge(file), received="received")
