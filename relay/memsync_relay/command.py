"""The `memsync-relay` command. It uses argparse, so that a server needs only five packages."""

from __future__ import annotations

import argparse
import errno
import json
import re
import sys
from pathlib import Path
from typing import NoReturn

from memsync import __version__
from memsync.errors import MemsyncError
from memsync.system.files import disk_error
from memsync.words import size_name
from memsync_relay.quotas import Quotas
from memsync_relay.serve import serve
from memsync_relay.teams import Teams

_Facts = dict[str, object]

_EXAMPLES = """\
examples:
  memsync-relay --data ./relay-data
  memsync-relay --data /srv/relay --listen 0.0.0.0:443 --tls-cert fullchain.pem --tls-key key.pem
  memsync-relay --data /srv/relay list
  memsync-relay --data /srv/relay backup /backups/monday
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MemsyncError("usage", message, "see `memsync-relay --help`")


def _amount(text: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,14}) ?(?:([kmgt])(?:i?b)?)?", text.strip().lower())
    if found is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount such as 5000 or 2GiB")
    return int(found[1]) << 10 * " kmgt".index(found[2] or " ")


def parser() -> argparse.ArgumentParser:
    result = _Parser(
        prog="memsync-relay",
        description="Carry teams' encrypted records between their devices.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, defaults = result.add_argument, Quotas()
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add("--data", type=Path, metavar="DIR", help="where records go (required)")
    add(
        "--listen",
        default="127.0.0.1:8765",
        metavar="HOST:PORT",
        help="port 0 picks a free one (default: %(default)s)",
    )
    add("--tls-cert", type=Path, metavar="FILE", help="serve wss:// with this PEM chain")
    add("--tls-key", type=Path, metavar="FILE", help="its key, unless that is in the same file")
    add(
        "--secret-file",
        type=Path,
        metavar="FILE",
        help="the secret that creating a team takes (default: $MEMSYNC_RELAY_SECRET, "
        "or else DIR/secret, which is asked for only off loopback or behind a proxy)",
    )
    for name, about in (
        ("team_bytes", f"one team's store (default: {size_name(defaults.team_bytes)})"),
        ("team_connections", "one team's connections (default: %(default)s)"),
        ("connections", "all connections (default: %(default)s)"),
        ("rate", "one team's records and connections a minute (default: %(default)s)"),
    ):
        flag = "--max-" + name.replace("_", "-")
        add(flag, dest=name, type=_amount, default=getattr(defaults, name), metavar="N", help=about)
    tasks = result.add_subparsers(dest="task", title="instead of serving; safe while a relay runs")
    listing = tasks.add_parser("list", help="list the teams")
    backup = tasks.add_parser("backup", help="copy teams into a folder that works as --data")
    backup.add_argument("folder", type=Path, metavar="FOLDER")
    backup.add_argument("teams", nargs="*", metavar="TEAM", help="default: all")
    drop = tasks.add_parser("drop", help="delete a team's records, which its members can resend")
    drop.add_argument("team", metavar="TEAM", help="its id, or any unique start of it")
    drop.add_argument("--yes", action="store_true", help="confirm")
    drop.add_argument("--block", action="store_true", help="and refuse it from now on")
    for task in (listing, backup, drop):
        task.add_argument("--data", type=Path, metavar="DIR", default=argparse.SUPPRESS)
        task.add_argument("--json", action="store_true", help="print the result as JSON")
    return result


def _list(teams: Teams, options: argparse.Namespace) -> list[_Facts]:
    return [_described(teams, team) for team in teams.ids()]


def _backup(teams: Teams, options: argparse.Namespace) -> list[_Facts]:
    chosen = list(dict.fromkeys(map(teams.find, options.teams))) or teams.ids()
    if options.folder.exists() and options.folder.samefile(teams.folder):
        raise MemsyncError("usage", "that is the data folder itself", "give another FOLDER")
    target, found, failures = Teams(options.folder), [], []
    with target.claimed():
        teams.back_up_settings(target)
        for team in chosen:
            try:
                teams.back_up(team, target)
                found.append(target.describe(team))
            except MemsyncError as error:  # one damaged store must not cost the rest their backup
                failures.append(f"{team.hex()} ({error.message})")
    if failures:
        message = f"copied {len(found)} of {len(chosen)} teams, but not {', '.join(failures)}"
        hint = "earlier copies of those were kept; `drop` a damaged team, and its members refill it"
        raise MemsyncError("backup_failed", message, hint)
    return found


def _drop(teams: Teams, options: argparse.Namespace) -> list[_Facts]:
    team = teams.find(options.team)
    if not options.yes:
        raise MemsyncError(
            "unconfirmed",
            f"this would delete the relay's copy of team {team.hex()}",
            "add --yes. Its members keep their copies and send them again, unless you add --block",
        )
    facts = _described(teams, team)
    teams.drop(team, block=options.block)
    return [facts | {"blocked_by": str(teams.block_file(team))} if options.block else facts]


_TASKS = {"list": (_list, ""), "backup": (_backup, "copied "), "drop": (_drop, "dropped ")}


def _described(teams: Teams, team: bytes) -> _Facts:
    try:
        return teams.describe(team)
    except MemsyncError as error:  # one damaged store must not hide the rest, or resist dropping
        return {"team": team.hex(), "warning": error.message}


def _run() -> None:
    options = parser().parse_args()
    if options.data is None:
        raise MemsyncError("usage", "--data is missing", "say where records go: --data DIR")
    try:
        if options.task is None:
            serve(options)
            return
        if not options.data.is_dir():
            raise disk_error(errno.ENOTDIR if options.data.exists() else errno.ENOENT, options.data)
        task, verb = _TASKS[options.task]
        found = task(Teams(options.data), options)
    except OSError as error:
        raise disk_error(error.errno or 0, error.filename or options.data) from None
    if options.json:
        sys.stdout.write(json.dumps(found) + "\n")
        return
    if not found:
        sys.stderr.write(f"there are no teams in {options.data}\n")
    for facts in found:
        details = (f"{name}={value}" for name, value in facts.items() if name != "team")
        sys.stdout.write(f"{verb}{facts['team']}  {'  '.join(details)}\n")


def main() -> int:
    try:
        _run()
    except MemsyncError as error:
        sys.stderr.write(f"error: {error.message}\nhint: {error.hint}\n")
        if "--json" in sys.argv:
            facts = {"code": error.code, "message": error.message, "hint": error.hint}
            sys.stdout.write(json.dumps({"error": facts}) + "\n")
        return 2 if error.code == "usage" else 1
    except KeyboardInterrupt:
        return 130
    return 0
