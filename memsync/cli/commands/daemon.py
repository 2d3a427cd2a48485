"""The `daemon` command."""

from __future__ import annotations

import sys
from contextlib import suppress

from memsync.cli import present
from memsync.cli.output import Reply, Rows, Screen, wants_json
from memsync.cli.spec import command, option
from memsync.daemon import control, service
from memsync.daemon.clones import open_main_worktree
from memsync.errors import MemsyncError
from memsync.sync.addresses import parse_listen
from memsync.words import plural

_LISTEN = option("--listen HOST:PORT", "Also let teammates sync with this machine directly.")
_MODEL = {"ready": "is ready", "missing": "is not there yet", "off": "is switched off"}


def _show_indexing(screen: Screen, found: control.DaemonStatus) -> None:
    if found.watch_error:
        screen.line(("cannot watch the code: ", "red"), found.watch_error)
    for each in found.watched:
        if each.folders:
            count = plural(each.folders, "folder")
            when = f", indexed {present.when(each.last_indexed)}" if each.last_indexed else ""
            screen.line(f"watching {each.root}", (f" ({count}{when})", "dim"))
        if each.last_error:
            screen.line((f"cannot index {each.root}: ", "red"), each.last_error)
    screen.line(f"the model for search by meaning {_MODEL[found.model_state]}")
    if found.model_error:
        screen.line(("last error on the model: ", "red"), found.model_error)


def _status_reply(found: control.DaemonStatus, *, remotes: bool = False) -> Reply:
    def render(screen: Screen) -> None:
        if found.running:
            where = f", listening on {found.listening}" if found.listening else ""
            screen.line(("running ", "green"), f"as process {found.pid}{where}")
        else:
            screen.line(("not running", "dim"))
        if remotes and found.running:
            _show_indexing(screen, found)
        rows: Rows = (
            [
                each.name,
                (each.state, "red" if each.state == "retrying" else ""),
                f"{each.lag:,} for {each.lag_seconds:,} s" if each.lag else "none",
                present.when(each.last_sync) if each.last_sync else "never",
                each.url,
            ]
            for each in found.remotes
        )
        if not found.remotes and not found.listening and (remotes or found.running):
            screen.line(("there is no remote to sync with: see `memsync remote add --help`", "dim"))
        elif remotes and found.remotes:
            screen.table(("REMOTE", "STATE", "LAG", "LAST SYNC", "URL"), rows)
            for each in found.remotes:
                if each.last_error and each.last_error_time:
                    lead = f"last error on {each.name}, {present.when(each.last_error_time)}: "
                    screen.line(
                        (lead, "red" if each.state == "retrying" else "dim"), each.last_error
                    )

    return Reply(found, render)


@command("daemon", examples=["start", "status"])
def daemon() -> Reply:
    """Keep this team in sync in the background, for all your clones."""
    return _status_reply(control.status(open_main_worktree()), remotes=True)


@command("daemon start", _LISTEN, examples=["", "--listen 0.0.0.0:8766"])
def start(listen: str | None) -> Reply:
    """Start the daemon in the background. It is safe to repeat.

    It pushes every write at once, holds a live connection to each relay or peer, and polls git
    remotes. Nothing else depends on it.
    """
    return _status_reply(control.start(open_main_worktree(), listen))


@command("daemon stop", examples=[""])
def stop() -> Reply:
    """Stop the daemon."""
    stopped = control.stop(open_main_worktree())
    return Reply(stopped, lambda screen: screen.line("the daemon is stopped"))


@command("daemon status", examples=[""])
def status() -> Reply:
    """Show each remote, how many records it lags by, and its last error."""
    return daemon()


@command("daemon run", _LISTEN, examples=["", "--listen 0.0.0.0:8766"])
def run(listen: str | None) -> Reply:
    """Run the daemon in the foreground."""
    from memsync.daemon.run import run  # noqa: PLC0415 - loads websockets and asyncio

    def announce(line: str) -> None:
        stream = sys.stderr if wants_json() else sys.stdout
        Screen(stream).line(line)
        stream.flush()

    project = open_main_worktree()
    last = control.status(project, state={})  # now: its store may be gone when it ends
    run(project, listen, announce)
    with suppress(MemsyncError):
        last = control.status(project, state={})
    return Reply(last, lambda _: None)


@command("daemon install", _LISTEN, examples=[""])
def install(listen: str | None) -> Reply:
    """Write a systemd user unit or a launchd agent that runs the daemon at login."""
    if listen is not None:
        parse_listen(listen)
    project = open_main_worktree()
    made = service.describe(project, listen)
    for other in service.of_other_clones(project):
        service.uninstall(other)
    service.install(made)

    def render(screen: Screen) -> None:
        screen.line(("wrote ", "bold"), str(made.path))
        screen.line("switch it on with: ", (made.enable, "cyan"))

    return Reply({"path": str(made.path), "enable": made.enable}, render)


@command("daemon uninstall", examples=[""])
def uninstall() -> Reply:
    """Stop the daemon, and delete what `daemon install` wrote."""
    project = open_main_worktree()
    services = [service.describe(project, None), *service.of_other_clones(project)]
    control.stop(project)
    gone = [each for each in services if service.uninstall(each)]
    made, removed = (gone or services)[0], bool(gone)
    said = f"removed {made.path}" if removed else "it was not installed"
    return Reply({"path": str(made.path), "removed": removed}, lambda screen: screen.line(said))
