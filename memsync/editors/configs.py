"""Finds, adds and removes memsync's server and hooks in the text of one config. It does no I/O.

Removing also drops the containers that it empties, and a file that holds nothing else. Those that
the user already had cannot be told from ours afterwards, so adding lists them in a `PriorState`.
Malformed text raises ValueError.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from memsync.editors import jsonc
from memsync.editors.catalog import Editor, Hooks, bare_command, hook_command
from memsync.editors.jsonc import KeyPath

# What was there before an install. A container's path maps to its whitespace, if it held no more.
# "file" and "version" say that those existed; "blank" is what we appended to a file with no JSON.
PriorState = dict[str, str]

_TIMEOUTS = ("timeout", "startup_timeout_sec")
_HEADER = re.compile(
    r"""^[ \t]*+\[[ \t]*+(["']?)mcp_servers\1[ \t]*+\.[ \t]*+(["']?)memsync\2[ \t]*+\]"""
    r"[^\r\n]*+(?:\r?\n[ \t]*+[^\s#\[][^\r\n]*+)*+",
    re.MULTILINE,
)


class Addition(NamedTuple):
    """One thing that memsync adds to a config: the MCP server, or the hook for one event."""

    keys: tuple[str, ...]  # of the container that holds it
    value: Mapping[str, Any]
    earlier: Mapping[str, Any]  # the value that the first release wrote
    event: str = ""
    hooks: Hooks | None = None
    matcher: str = ""  # of the group that holds a hook

    @property
    def label(self) -> str:
        return f"the {self.keys[-1]} hook" if self.hooks else "the MCP server"


class Match(NamedTuple):
    """Where an addition was found in a config."""

    keys: KeyPath
    ours: bool  # otherwise the user has customised it
    outdated: bool  # it is ours, in the earlier form


def server_addition(editor: Editor) -> Addition:
    earlier = {k: v for k, v in editor.server.items() if k not in editor.newer_fields}
    return Addition((editor.key,), editor.server, earlier)


def hook_additions(editor: Editor, hooks: Hooks) -> Iterator[Addition]:
    for theirs, event, matcher in hooks.triggers:
        seconds = 3 if event == "session-end" else 10  # Codex allows no more at the end
        handler = {
            "command": hook_command(event, editor.name, hooks),
            "timeout": seconds * hooks.timeout_scale,
        }
        value = {"type": "command", **handler} if hooks.typed else handler
        if matcher and not hooks.grouped:
            value["matcher"] = matcher
        earlier = {**value, "command": bare_command(event, editor.name)}
        yield Addition(("hooks", theirs), value, earlier, event, hooks, matcher)


def load(text: str, toml: bool) -> Any:
    """Parses a config's text, as TOML or as JSON with comments."""
    if not toml:
        return {} if jsonc.is_blank(text) else jsonc.parse(text).value

    try:
        return tomllib.loads(text, parse_float=str)  # or a nan would differ from itself
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def find(data: Any, addition: Addition) -> list[Match]:
    """Finds the addition in a parsed config, whether or not the user has customised it."""
    container = _container(data, addition)
    if not addition.hooks:
        entry = container.get("memsync") if container else None
        present = container and "memsync" in container
        return [_match(("memsync",), entry, addition)] if present else []
    handlers: list[tuple[KeyPath, Any]] = []
    for number, each in enumerate(container or ()):
        if not addition.hooks.grouped:
            handlers.append(((number,), each))
        elif isinstance(each, dict) and isinstance(each.get("hooks"), list):
            handlers += [((number, "hooks", n), one) for n, one in enumerate(each["hooks"])]
    return [
        _match(keys, handler, addition)
        for keys, handler in handlers
        if isinstance(handler, dict) and _runs_hook(str(handler.get("command")), addition.event)
    ]


def add(text: str | None, additions: Sequence[Addition], toml: bool, prior: PriorState) -> str:
    """Returns the text with every addition up to date, and notes in `prior` what was there."""
    data = load(text or "", toml)
    missing = [addition for addition in additions if not find(data, addition)]
    if len(missing) == len(additions):
        prior.clear()  # it is from an install that was undone by other means
        if text is not None:
            containers = {addition.keys[:depth] for addition in additions for depth in (1, 2)}
            prior |= {
                "file": "",
                **{_prior_key(keys): "" for keys in containers if _has(data, keys)},
            }
    text = text or ""
    for addition in additions:
        for match in find(data, addition):
            if match.outdated:
                text = _upgrade_toml(text, addition) if toml else _upgrade(text, match, addition)
    if toml:
        return _add_toml(text, missing[0]) if missing else text
    if jsonc.is_blank(text):
        newline = jsonc.line_end(text)
        ending = "{}" + newline
        if text and not text.endswith("\n"):
            ending = newline + ending
        text += ending
        if "file" in prior:
            prior["blank"] = ending
    if _versioned(additions) and not any(data.get("hooks", {}).values()):
        if "version" in data:
            prior["version"] = ""
        else:
            text = _append(text, (), "version", 1, prior)
    for addition in missing:
        value: Any = dict(addition.value)
        if addition.hooks and addition.hooks.grouped:
            matcher = {"matcher": addition.matcher} if addition.matcher else {}
            value = {**matcher, "hooks": [value]}
        keys, container = list(addition.keys), load(text, False)
        key = None if addition.hooks else "memsync"
        while keys and not _has(container, keys):
            value = [value] if key is None else {key: value}
            key = keys.pop()
        text = _append(text, keys, key, value, prior)
    return text


def remove(text: str, additions: Sequence[Addition], toml: bool, prior: PriorState) -> str | None:
    """Returns the text without our additions, or None if nothing of the user's is left."""
    before = text
    for addition in additions:
        while ours := [each for each in find(load(text, toml), addition) if each.ours]:
            text = _remove_toml(text, addition) if toml else _remove(text, ours[-1].keys, prior)
    if text == before:
        return text
    if _versioned(additions) and "version" not in prior:
        data = load(text, toml)
        if data.get("version") == 1 and not any(data.get("hooks", {}).values()):
            text = _remove(text, ("version",), prior)
    if "file" in prior:
        return text if load(text, toml) else text.removesuffix(prior.get("blank", ""))
    return None if text.strip() in ("", "{}") else text


def _container(data: Any, addition: Addition) -> Any:
    """Returns the object or list in which the addition belongs, or None if it is absent."""
    if not isinstance(data, dict):
        raise ValueError("it does not hold an object")
    for depth, key in enumerate(addition.keys, 1):
        if key not in data:
            return None
        data = data[key]
        expected, name = (list, "a list") if depth == 2 else (dict, "an object")
        if not isinstance(data, expected):
            raise ValueError(f"{'.'.join(addition.keys[:depth])} is not {name}")
    return data


def _has(data: Any, keys: Sequence[str]) -> bool:
    return not keys or (keys[0] in data and _has(data[keys[0]], keys[1:]))


def _match(keys: KeyPath, entry: Any, addition: Addition) -> Match:
    current, earlier = _is_ours(entry, addition.value), _is_ours(entry, addition.earlier)
    return Match((*addition.keys, *keys), current or earlier, earlier and not current)


def _is_ours(entry: Any, ours: Mapping[str, Any]) -> bool:
    """Compares with what we write, ignoring timeouts and the empty fields that editors add."""

    def significant(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in fields.items() if v not in ({}, []) and k not in _TIMEOUTS}

    return isinstance(entry, dict) and significant(entry) == significant(ours)


def _runs_hook(command: str, event: str) -> bool:
    words = (word.strip("\"';") for word in command.partition("memsync")[2].split())
    return ("hook", event) in pairwise(words)


def _versioned(additions: Sequence[Addition]) -> bool:
    return any(addition.hooks and addition.hooks.versioned for addition in additions)


def _prior_key(keys: KeyPath) -> str:
    return "/" + "/".join(map(str, keys))


def _append(text: str, keys: KeyPath, key: str | None, value: Any, prior: PriorState) -> str:
    if (keys or "file" in prior) and not jsonc.parse(text).at(keys).items:
        inner = jsonc.inside(text, keys)
        prior[_prior_key(keys)] = "" if inner.strip() else inner
    return jsonc.append(text, keys, key, value)


def _remove(text: str, keys: KeyPath, prior: PriorState) -> str:
    text, parent = jsonc.remove(text, keys), keys[:-1]
    if jsonc.inside(text, parent).strip():
        return text
    if not parent or _prior_key(parent) in prior:
        return jsonc.refill(text, parent, prior.get(_prior_key(parent), ""))
    in_group = len(parent) == 4  # which goes with its last handler, whatever its matcher
    return _remove(text, parent[:-1] if in_group else parent, prior)


def _upgrade(text: str, match: Match, addition: Addition) -> str:
    """Gives a hook today's command. Its place and its timeout stay."""
    return jsonc.replace(text, (*match.keys, "command"), addition.value["command"])


def _upgrade_toml(text: str, addition: Addition) -> str:
    """Writes the server's entry again with today's fields. Its timeout stays."""
    entry = {**addition.value, **tomllib.loads(text)[addition.keys[0]]["memsync"]}
    return _add_toml(_remove_toml(text, addition), addition._replace(value=entry))


def _add_toml(text: str, addition: Addition) -> str:
    import tomlkit  # noqa: PLC0415 - slow to import

    (key,), entry = addition.keys, dict(addition.value)
    data = load(text, True)
    expected = {**data, key: {**data.get(key, {}), "memsync": entry}}
    # Appending leaves the rest untouched, where a parsed document may regroup split tables.
    newline = "\r\n" if text[: text.rfind("\n") + 1].endswith("\r\n") else "\n"
    table = tomlkit.dumps({key: {"memsync": entry}}).strip().replace("\n", newline)
    body = text.removesuffix(newline)
    result = body + newline * 2 + table + text[len(body) :] if text else table + newline
    if not _parses_to(result, expected):  # the servers are an inline table
        document: Any = tomlkit.parse(text)
        document[key]["memsync"] = entry
        result = tomlkit.dumps(document)
        if not _parses_to(result, expected) or _remove_toml(result, addition) != text:
            raise ValueError(f"{key} is an inline table; write each server as [{key}.NAME]")
    return result


def _remove_toml(text: str, addition: Addition) -> str:
    (key,), data = addition.keys, load(text, True)
    del data[key]["memsync"]
    either = [data] if data[key] else [data, {k: v for k, v in data.items() if k != key}]
    # By lines if possible: to tomlkit, the comments above the next table are part of ours.
    if found := _HEADER.search(text):
        head, tail = text[: found.start()], text[found.end() :]
        if gap := re.search(r"(\r?\n){2}\Z", head[-4:]):
            result = head.removesuffix(gap[0]) + tail
        else:
            result = head + tail.removeprefix("\r").removeprefix("\n")
        if _parses_to(result, *either):
            return result
    import tomlkit  # noqa: PLC0415 - slow to import

    document: Any = tomlkit.parse(text)
    del document[key]["memsync"]
    if not _parses_to(result := tomlkit.dumps(document), *either):
        raise ValueError(f"{key}.memsync cannot be taken out without changing the rest")
    return result


def _parses_to(text: str, *expected: Any) -> bool:
    try:
        return load(text, True) in expected
    except ValueError:
        return False
