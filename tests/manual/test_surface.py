"""The public surface, against surface.txt. What is listed there stays for ever."""

import ast
import importlib
import inspect
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest import mock

import memsync
from memsync.brain.value import Value
from memsync.cli.spec import SECTIONS, commands_under
from memsync.dashboard import routes
from memsync.mcp import server
from memsync.mcp.spec import TOOLS
from memsync.project.settings import SETTINGS
from tests.kit import BIN
from tests.manual.answers import outputs, responses

SNAPSHOT = Path(__file__).with_name("surface.txt")
HEADER = """\
# The public surface, written by test_surface.py. A removal is a break.
# ! is required, = takes a value, ... repeats, 1: is a position, and <Entry> is an entry's fields.
"""


def words(function):
    """Its parameters, with the places of those that can be given by position."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(given, 1):
        default = "" if each.default is each.empty else f"={each.default!r}"
        default = "=function" if default.startswith("=<function") else default
        yield f"{place}:" * (each.kind != each.KEYWORD_ONLY) + each.name + default


@cache
def imported(module):
    """Where its names come from, including those that it imports only for mypy."""
    nodes = ast.walk(ast.parse(inspect.getsource(sys.modules[module])))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return {each.asname or each.name: (n.module, each.name) for n in imports for each in n.names}


def values_named(annotation, module):
    for name in re.findall(r"\b[A-Z]\w+", str(annotation)):
        home, name = imported(module).get(name, (module, name))
        found = getattr(importlib.import_module(home), name, None)
        if isinstance(found, type) and issubclass(found, Value):
            yield found


def attributes(annotation, module, prefix=""):
    """Fields by their path, since the names of classes are not public."""
    for value in values_named(annotation, module):
        fields = {
            name: (kind, owner.__module__)
            for owner in reversed(value.__mro__)
            for name, kind in vars(owner).get("__annotations__", {}).items()
            if name in value._fields
        }
        if issubclass(value, memsync.Entry):
            yield prefix + "<Entry>"
            fields = {k: v for k, v in fields.items() if k not in memsync.Entry._fields}
        for name, where in fields.items():
            yield prefix + name
            yield from attributes(*where, f"{prefix}{name}.")


def python():
    yield "memsync", memsync.__all__
    yield "Entry", memsync.Entry._fields
    yield "MemsyncError", vars(memsync.MemsyncError("", "", ""))
    members = {name: getattr(memsync, name) for name in ("init", "join", "open")}
    public = [name for name in dir(memsync.Workspace) if not name.startswith("_")]
    yield "Workspace", public
    members |= {f"Workspace.{name}": getattr(memsync.Workspace, name) for name in public}
    for name, member in members.items():
        if callable(member):
            yield f"{name} takes", words(member)
            gives = member.__annotations__["return"]
            yield f"{name} gives", list(attributes(gives, inspect.unwrap(member).__module__))


def commands():
    for name in sorted(name for names in SECTIONS.values() for name in names):
        for path, command in sorted(commands_under(name).items()):
            parts = ["--json"]
            for param in command.params:
                shown = param.flag + "=" * bool(param.value) if param.flag else param.value
                parts.append(shown + "..." * param.many + "!" * param.required)
                parts += (f"{shown.rstrip('=')}={choice}" for choice in param.choices)
            yield " ".join(path), parts
    for name in ("", "list", "backup", "drop"):
        said = subprocess.check_output([BIN / "memsync-relay", *name.split(), "--help"], text=True)
        yield f"memsync-relay {name}".strip(), re.findall(r"^  (?:-h, )?(--[a-z-]+)", said, re.M)


def tools():
    assert server  # importing it defines them
    yield "tools", sorted(TOOLS)
    for name, tool in sorted(TOOLS.items()):
        args = tool.args.items()
        yield name, [f"{arg}:{how.type.__name__}" + "!" * how.required for arg, how in args]
        yield name, [f"{arg}={choice}" for arg, how in args for choice in how.choices]


def http(scene):
    with scene.ana.acting():
        served = routes.application(mock.Mock(), mock.Mock()).routes
    yield "paths", [route.path for route in served]
    yield "GET events", ["answers"]
    for name, (_, fields) in routes.route_table(mock.Mock()).items():
        yield name, ["answers", *(f"{field}:{kind.__name__}" for field, kind in fields.items())]
    for name, fields in responses(scene):
        yield f"{name} gives", fields


def settings():
    for name, setting in SETTINGS.items():
        yield name, [setting.type.__name__, "user", *["team"] * setting.team]


def facts(text):
    rows = (line.split(": ", 1) for line in text.splitlines() if line and line[0] != "#")
    return {f"{subject}: {part}" for subject, parts in rows for part in parts.split()}


def unrecorded(text):
    """The commands and routes whose answers have no fields in the snapshot."""
    subjects = {line.partition(": ")[0] for line in text.splitlines()}
    with_json = re.findall(r"^command (.*?):.* --json", text, re.M)
    needed = {f"json {name}" for name in with_json if name != "mcp"}  # it speaks only MCP
    needed |= {f"{name} gives" for name in re.findall(r"^(http [A-Z]+ \S+):", text, re.M)}
    return sorted(needed - subjects)


def test_the_public_surface_is_as_it_was_released(scene, other_scene):
    areas = {"command": commands(), "json": outputs(scene), "python": python()}
    areas |= {"mcp": tools(), "http": http(other_scene), "setting": settings()}
    now = HEADER
    for area, rows in areas.items():
        merged = {}
        for subject, parts in rows:
            merged.setdefault(subject, {}).update(dict.fromkeys(parts))
        now += "\n" + "".join(f"{area} {k}: {' '.join(v)}\n" for k, v in merged.items() if v)
    assert not unrecorded(now), "Run these in answers.py, so that their fields are recorded."
    before = facts(SNAPSHOT.read_text(encoding="utf-8"))
    gone, new = sorted(before - facts(now)), sorted(facts(now) - before)
    assert not gone, "This breaks users. Put these back:\n" + "\n".join(gone)
    if os.environ.get("MEMSYNC_UPDATE_SURFACE"):
        SNAPSHOT.write_text(now, encoding="utf-8")
        return
    assert not new, (
        "These would be public for ever. If you mean that, update surface.txt by running this "
        "test with MEMSYNC_UPDATE_SURFACE=1:\n" + "\n".join(new)
    )
