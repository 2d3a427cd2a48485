"""Reads what a manifest depends on directly. Lock files and indirect dependencies are left out."""

from __future__ import annotations

import re
from typing import NamedTuple

from memsync.code.manifests.dependency import Dependency, canonical, lines_of
from memsync.code.manifests.formats import reader_of, requirements

ECOSYSTEMS = ("npm", "pypi", "go", "cargo", "gem", "maven", "composer", "image")

_NOT_RUNTIME = re.compile(r"dev|test|lint|doc|typ|build|local|bench|\bci\b|mypy|tox")


class Manifest(NamedTuple):
    ecosystem: str
    name: str  # of the package itself, or ""
    dependencies: list[Dependency]
    tools: list[Dependency]  # what it configures or is built with, such as `[tool.ruff]`


def is_manifest(path: str) -> bool:
    return reader_of(path) is not None


def read(path: str, text: str) -> Manifest | None:
    """Parses a manifest's decoded text, with LF line ends. Returns None if it does not parse."""
    reader = reader_of(path)
    if reader is None or "\n<<<<<<< " in f"\n{text}":
        return None
    ecosystem, parse = reader
    try:
        own, listed, tools = parse(text)
    except (ValueError, RecursionError):
        return None
    stem = path.lower().rpartition("requirements")
    is_aside = parse is requirements and _NOT_RUNTIME.search(stem[0].rpartition("/")[2] + stem[2])
    lines = lines_of(ecosystem, text)
    found: dict[str, Dependency] = {}
    for each in sorted(listed, key=lambda each: not each.runtime):
        name, runtime = canonical(ecosystem, each.name), each.runtime and not is_aside
        found.setdefault(
            name, Dependency(name, runtime, each.line or lines.get(name, 1), each.local)
        )
    named = (canonical(ecosystem, tool) for tool in tools)
    return Manifest(
        ecosystem,
        canonical(ecosystem, own) if isinstance(own, str) else "",
        sorted(found.values(), key=lambda each: each.line),
        [Dependency(name, False, lines.get(name, 1)) for name in named],
    )
