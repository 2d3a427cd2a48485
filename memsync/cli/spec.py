"""Commands as data. Parsing, help, completion and the reference all come from these."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from memsync.errors import MemsyncError

if TYPE_CHECKING:
    from memsync.cli.output import Reply

# In the order of `--help`: a heading, then each command and the module that defines it.
SECTIONS = {
    "Start": {"init": "team", "join": "team", "import": "files"},
    "Remember and recall": {
        "add": "changes",
        "search": "views",
        "effective": "layers",
        "list": "views",
        "show": "views",
    },
    "Code and context": {
        "context": "context",
        **dict.fromkeys(("outline", "callers", "callees", "impact", "graph", "index"), "code"),
        "stats": "context",
    },
    "Editors": {
        **dict.fromkeys(("install", "uninstall"), "editors"),
        "mcp": "serving",
        "hook": "hooks",
        **dict.fromkeys(("handoff", "run"), "handoffs"),
        **dict.fromkeys(("export", "promote", "eject"), "exports"),
    },
    "Keep it true": {
        "review": "review",
        **dict.fromkeys(("agents", "scan"), "agents"),
        "audit": "audit",
        "validate": "validate",
        "prune": "prune",
        **dict.fromkeys(("risk", "dna"), "shape"),
    },
    "Learn and look": {
        "ui": "dashboard",
        **dict.fromkeys(("outcome", "learn"), "learning"),
        "profile": "personal",
        **dict.fromkeys(("extract", "consolidate"), "model"),
        "vault": "vault",
    },
    "Change": {
        **dict.fromkeys(("edit", "archive", "restore"), "changes"),
        **dict.fromkeys(("history", "revert"), "versions"),
        **dict.fromkeys(("disable", "layers"), "layers"),
    },
    "Share": {
        **dict.fromkeys(("sync", "push", "pull", "remote", "bundle", "merge"), "remotes"),
        "daemon": "daemon",
        **dict.fromkeys(("conflicts", "resolve", "log"), "versions"),
    },
    "The team": {
        **dict.fromkeys(("invite", "members", "token"), "team"),
        **dict.fromkeys(("team", "erase"), "trust"),
    },
    "Upkeep": {
        "status": "health",
        **dict.fromkeys(("doctor", "reindex", "completion"), "health"),
    },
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
