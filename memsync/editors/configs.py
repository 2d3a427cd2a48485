"""Our entries in the text of one config: finding, adding and removing them. No I/O.

Removing also drops the containers that it empties, and a file that holds nothing else. Those
that the user already had cannot be told from ours afterwards, so adding lists them in `Had`.
Malformed text raises ValueError.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from memsync.editors import jsonc
from memsync.editors.catalog import Editor, Hooks, hook_command
from memsync.editors.jsonc import Route

Had = dict[str, str]  # a container's route, and its inside if blank; "file", "blank", "version"

_TIMEOUTS = ("timeout", "startup_timeout_sec")
_HEADER = re.compile(
    r"""^[ \t]*+\[[ \t]*+(["']?)mcp_servers\1[ \t]*+\.[ \t]*+(["']?)memsync\2[ \t]*+\]"""
    r"[^\r\n]*+(?:\r?\n[ \t]*+[^\s#\[][^\r\n]*+)*+",
    re.MULTILINE,
)


class Want(NamedTuple):
    """The server's entry, or the hook for one of our events."""

    route: tuple[str, ...]  # of the container that holds it
    value: Mapping[str, Any]
    event: str = ""
    hooks: Hooks | None = None

    @property
    def label(self) -> str:
        return f"the {self.route[-1]} hook" if self.hooks else "the MCP server"


class Found(NamedTuple):
    route: Route
    ours: bool  # otherwise the user has customised it


def server_want(editor: Editor) -> Want:
    return Want((editor.key,), editor.server)


def hook_wants(editor: Editor, hooks: Hooks) -> Iterator[Want]:
    for event, theirs in hooks.events.items():
        seconds = 3 if event == "session-end" else 10  # Codex allows no more at the end
        handler = {"command": hook_command(event, editor.name), "timeout": seconds * hooks.ticks}
        value = {"type": "command", **handler} if hooks.typed else handler
        yield Want(("hooks", theirs), value, event, hooks)


def load(text: str, toml: bool) -> Any:
    if not toml:
        return {} if jsonc.is_blank(text) else jsonc.parse(text).value

    try:
        return tomllib.loads(text, parse_float=str)  # or a nan would differ from itself
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def find(data: Any, want: Want) -> list[Found]:
    held = _container(data, want)
    if not want.hooks:
        entry = held.get("memsync") if held else None
        present = held and "memsync" in held
        return [Found((*want.route, "memsync"), _same(entry, want.value))] if present else []
    handlers: list[tuple[Route, Any]] = []
    for number, each in enumerate(held or ()):
        if not want.hooks.grouped:
            handlers.append(((number,), each))
        elif isinstance(each, dict) and isinstance(each.get("hooks"), list):
            handlers += [((number, "hooks", n), one) for n, one in enumerate(each["hooks"])]
    return [
        Found((*want.route, *route), _same(handler, want.value))
        for route, handler in handlers
        if isinstance(handler, dict) and _calls(str(handler.get("command")), want.event)
    ]


def add(text: str | None, wants: Sequence[Want], toml: bool, had: Had) -> str:
    data = load(text or "", toml)
    missing = [want for want in wants if not find(data, want)]
    if len(missing) == len(wants):
        had.clear()  # notes of an install that was undone by other means
        if text is not None:
            routes = {want.route[:depth] for want in wants for depth in (1, 2)}
            had |= {"file": "", **{_name(route): "" for route in routes if _has(data, route)}}
    text = text or ""
    if toml:
        return _add_toml(text, missing[0]) if missing else text
    if jsonc.is_blank(text):
        newline = jsonc.line_end(text)
        ending = newline * bool(text.rpartition("\n")[2]) + "{}" + newline
        text += ending
        if "file" in had:
            had["blank"] = ending
    if _versioned(wants) and not any(data.get("hooks", {}).values()):
        if "version" in data:
            had["version"] = ""
        else:
            text = _append(text, (), "version", 1, had)
    for want in missing:
        value: Any = dict(want.value)
        if want.hooks and want.hooks.grouped:
            value = {"hooks": [value]}
        route, held = list(want.route), load(text, False)
        key = None if want.hooks else "memsync"
        while route and not _has(held, route):
            value = [value] if key is None else {key: value}
            key = route.pop()
        text = _append(text, route, key, value, had)
    return text


def take_out(text: str, wants: Sequence[Want], toml: bool, had: Had) -> str | None:
    """None: nothing is left of the file that is the user's."""
    before = text
    for want in wants:
        while ours := [each for each in find(load(text, toml), want) if each.ours]:
            text = _remove_toml(text, want) if toml else _remove(text, ours[-1].route, had)
    if text == before:
        return text
    if _versioned(wants) and "version" not in had:
        data = load(text, toml)
        if data.get("version") == 1 and not any(data.get("hooks", {}).values()):
            text = _remove(text, ("version",), had)
    if "file" in had:
        return text if load(text, toml) else text.removesuffix(had.get("blank", ""))
    return None if text.strip() in ("", "{}") else text


def _container(data: Any, want: Want) -> Any:
    """None if it is absent."""
    if not isinstance(data, dict):
        raise ValueError("it does not hold an object")
    for depth, key in enumerate(want.route, 1):
        if key not in data:
            return None
        data = data[key]
        sort, name = (list, "a list") if depth == 2 else (dict, "an object")
        if not isinstance(data, sort):
            raise ValueError(f"{'.'.join(want.route[:depth])} is not {name}")
    return data


def _has(data: Any, route: Sequence[str]) -> bool:
    return not route or (route[0] in data and _has(data[route[0]], route[1:]))


def _same(entry: Any, ours: Mapping[str, Any]) -> bool:
    """Editors add empty fields when they save, and another timeout makes it no less ours."""

    def essence(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in fields.items() if v not in ({}, []) and k not in _TIMEOUTS}

    return isinstance(entry, dict) and essence(entry) == essence(ours)


def _calls(command: str, event: str) -> bool:
    words = (word.strip("\"';") for word in command.partition("memsync")[2].split())
    return ("hook", event) in pairwise(words)


def _versioned(wants: Sequence[Want]) -> bool:
    return any(want.hooks and want.hooks.versioned for want in wants)


def _name(route: Route) -> str:
    return "/" + "/".join(map(str, route))


def _append(text: str, route: Route, key: str | None, value: Any, had: Had) -> str:
    if (route or "file" in had) and not jsonc.parse(text).at(route).items:
        inner = jsonc.inside(text, route)
        had[_name(route)] = "" if inner.strip() else inner
    return jsonc.append(text, route, key, value)


def _remove(text: str, route: Route, had: Had) -> str:
    text, parent = jsonc.remove(text, route), route[:-1]
    if jsonc.inside(text, parent).strip():
        return text
    if not parent or _name(parent) in had:
        return jsonc.refill(text, parent, had.get(_name(parent), ""))
    in_group = len(parent) == 4  # which goes with its last handler, whatever its matcher
    return _remove(text, parent[:-1] if in_group else parent, had)


def _add_toml(text: str, want: Want) -> str:
    import tomlkit  # noqa: PLC0415 - slow to import

    (key,), entry = want.route, dict(want.value)
    data = load(text, True)
    expected = {**data, key: {**data.get(key, {}), "memsync": entry}}
    # Appending leaves the rest untouched, where a parsed document may regroup split tables.
    newline = "\r\n" if text[: text.rfind("\n") + 1].endswith("\r\n") else "\n"
    table = tomlkit.dumps({key: {"memsync": entry}}).strip().replace("\n", newline)
    body = text.removesuffix(newline)
    result = body + newline * 2 + table + text[len(body) :] if text else table + newline
    if not _holds(result, expected):  # the servers are an inline table
        document: Any = tomlkit.parse(text)
        document[key]["memsync"] = entry
        result = tomlkit.dumps(document)
        if not _holds(result, expected) or _remove_toml(result, want) != text:
            raise ValueError(f"{key} is an inline table; write each server as [{key}.NAME]")
    return result


def _remove_toml(text: str, want: Want) -> str:
    (key,), data = want.route, load(text, True)
    del data[key]["memsync"]
    either = [data] if data[key] else [data, {k: v for k, v in data.items() if k != key}]
    # By lines if possible: to tomlkit, the comments above the next table are part of ours.
    if found := _HEADER.search(text):
        head, tail = text[: found.start()], text[found.end() :]
        if gap := re.search(r"(\r?\n){2}\Z", head[-4:]):
            result = head.removesuffix(gap[0]) + tail
        else:
            result = head + tail.removeprefix("\r").removeprefix("\n")
        if _holds(result, *either):
            return result
    import tomlkit  # noqa: PLC0415 - slow to import

    document: Any = tomlkit.parse(text)
    del document[key]["memsync"]
    if not _holds(result := tomlkit.dumps(document), *either):
        raise ValueError(f"{key}.memsync cannot be taken out without changing the rest")
    return result


def _holds(text: str, *expected: Any) -> bool:
    try:
        return load(text, True) in expected
    except ValueError:
        return False
