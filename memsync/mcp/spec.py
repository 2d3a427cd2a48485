"""Tools as data. Their schemas and the check of a call's arguments both come from these."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memsync.errors import MemsyncError

_SCHEMAS: dict[type, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    list: {"type": "array", "items": {"type": "string"}},
}


class Arg(NamedTuple):
    type: type = str
    help: str = ""
    required: bool = False
    choices: Sequence[str] = ()

    def schema(self) -> dict[str, Any]:
        more = {"description": self.help, "enum": list(self.choices)}
        return _SCHEMAS[self.type] | {name: value for name, value in more.items() if value}


class Tool(NamedTuple):
    run: Callable[..., str]
    args: Mapping[str, Arg]
    reads_only: bool

    def definition(self) -> dict[str, Any]:
        schema = {"type": "object", "properties": {n: a.schema() for n, a in self.args.items()}}
        required = [name for name, arg in self.args.items() if arg.required]
        return {
            "name": self.run.__name__,
            "description": " ".join((self.run.__doc__ or "").split()),
            "inputSchema": schema | ({"required": required} if required else {}),
            # Every write keeps what it replaces, and reaches only the team's memory. Codex asks
            # before it calls a tool that does not say both, and cancels where nobody can answer.
            "annotations": {"readOnlyHint": True}
            if self.reads_only
            else {"destructiveHint": False, "openWorldHint": False},
        }

    def checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Checks a call's arguments, and returns them with their declared types.

        Models fill what they do not need with null or "", give a single item where a list is
        wanted, and put other values in quotes. All of that is accepted.
        """
        values = {}
        for name, value in given.items():
            if (arg := self.args.get(name)) is None:
                raise self._usage_error(f"there is no argument {name[:50]!r}")
            if value is None or (value in ("", []) and not arg.required):
                continue
            if arg.type is not str and type(value) is str:
                value = _unquoted(value, arg.type)
            if arg.type is int and type(value) is float and value.is_integer():
                value = int(value)
            if type(value) is not arg.type:
                raise self._usage_error(f"{name} must be of type {_SCHEMAS[arg.type]['type']}")
            if arg.choices and str(value).strip().lower() not in arg.choices:
                hint = f"use one of: {', '.join(arg.choices)}"
                raise MemsyncError("usage", f"{name} cannot be {value!r:.50}", hint)
            values[name] = value
        for name, arg in self.args.items():
            if arg.required and name not in values:
                raise self._usage_error(f"{name} is missing")
        return values

    def _usage_error(self, message: str) -> MemsyncError:
        takes = ", ".join(name if arg.required else f"{name}?" for name, arg in self.args.items())
        return MemsyncError("usage", message, f"call {self.run.__name__}({takes})")


def _unquoted(text: str, wanted: type) -> Any:
    with suppress(ValueError, RecursionError):
        if type(value := json.loads(text)) is wanted:
            return value
    return [text] if wanted is list else text


TOOLS: dict[str, Tool] = {}


def tool(
    *, reads_only: bool = False, **args: Arg
) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Registers a function as a tool. The model reads its name and docstring in every session."""

    def define(run: Callable[..., str]) -> Callable[..., str]:
        TOOLS[run.__name__] = Tool(run, args, reads_only)
        return run

    return define
