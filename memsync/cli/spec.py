"""Commands as data. Parsing, help, completion and the reference all come from these."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from memsync.cli.output import Reply
from memsync.errors import MemsyncError

# In the order of `--help`: a heading, then each command and the module that defines it.
SECTIONS = {
    "Start here": {
        "init": "team",
        "install": "editors",
        "add": "changes",
        "search": "views",
        "context": "context",
        "sync": "remotes",
    },
    "Share with a team": {
        "remote": "remotes",
        "invite": "members",
        "join": "team",
        "members": "members",
        "daemon": "daemon",
        **dict.fromkeys(("log", "conflicts", "resolve"), "versions"),
        **dict.fromkeys(("push", "pull", "bundle", "merge"), "remotes"),
    },
    "Browse and change entries": {
        "ui": "dashboard",
        **dict.fromkeys(("list", "show"), "views"),
        **dict.fromkeys(("edit", "archive", "restore"), "changes"),
        **dict.fromkeys(("history", "revert"), "versions"),
    },
    "Layers": dict.fromkeys(("effective", "layers", "disable"), "layers"),
    "Keep it true": {
        "review": "review",
        "validate": "validate",
        "audit": "audit",
        "prune": "prune",
        **dict.fromkeys(("agents", "scan"), "agents"),
    },
    "Explore the code": {
        **dict.fromkeys(("outline", "callers", "callees", "impact", "graph", "index"), "code"),
        **dict.fromkeys(("risk", "dna"), "shape"),
    },
    "Editors and sessions": {
        **dict.fromkeys(("handoff", "run"), "handoffs"),
        "mcp": "serving",
        "hook": "hooks",
        "uninstall": "editors",
    },
    "Files in and out": {
        "import": "files",
        **dict.fromkeys(("export", "promote", "eject"), "exports"),
    },
    "Learn": {
        "stats": "context",
        **dict.fromkeys(("outcome", "learn"), "learning"),
        "profile": "personal",
        **dict.fromkeys(("extract", "consolidate"), "model"),
    },
    "Secrets and access": {"vault": "vault", "erase": "trust", "token": "members", "team": "trust"},
    "This installation": dict.fromkeys(("status", "doctor", "reindex", "completion"), "health"),
}
# The help of commands that do nothing without a subcommand.
GROUPS = {
    "agents": "List or run the local agents that watch the code.",
    "team": "Get the team's recovery key.",
}


class Param(NamedTuple):
    """An option if it has a `flag`, and otherwise an argument."""

    name: str
    flag: str = ""
    value: str = ""  # what help calls its value; an option without one is a switch
    help: str = ""
    many: bool = False
    required: bool = False
    number: bool = False
    choices: Sequence[str] = ()
    default: Any = None

    @property
    def absent(self) -> Any:
        return () if self.many else self.default if self.value else False


class Command(NamedTuple):
    path: tuple[str, ...]
    params: tuple[Param, ...]
    examples: tuple[str, ...]
    run: Callable[..., Reply]

    @property
    def help(self) -> str:
        return "\n".join(line.strip() for line in (self.run.__doc__ or "").strip().splitlines())


class Call(NamedTuple):
    command: Command
    values: dict[str, Any]
    folders: Sequence[str]
    as_json: bool


_defined: dict[tuple[str, ...], Command] = {}


def argument(value: str, *, required: bool = True, **more: Any) -> Param:
    return Param(more.pop("name", value.lower()), value=value, required=required, **more)


def option(usage: str, help: str, **more: Any) -> Param:
    """`usage` is the flag and the name of its value, such as `--layer DIR`."""
    flag, _, value = usage.partition(" ")
    return Param(more.pop("name", flag[2:].replace("-", "_")), flag, value, help, **more)


def command(
    path: str, *params: Param, examples: Sequence[str]
) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    def define(run: Callable[..., Reply]) -> Callable[..., Reply]:
        words = tuple(path.split())
        _defined[words] = Command(words, params, tuple(examples), run)
        return run

    return define


def commands_under(name: str) -> dict[tuple[str, ...], Command]:
    """A command and its subcommands. Only their module is imported."""
    for section in SECTIONS.values():
        if name in section:
            importlib.import_module(f"memsync.cli.commands.{section[name]}")
    return {path: found for path, found in _defined.items() if path[0] == name}


def usage_error(message: str, path: str) -> MemsyncError:
    return MemsyncError("usage", message, f"see `memsync {path} --help`")
