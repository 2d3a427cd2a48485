"""A project's style of architecture, from the names of its folders and where its manifests are."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from memsync.words import plural

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "composer.json")
_EDGE = "controllers controller routes routers handlers api resolvers"
_LOGIC = "services service usecases"
_DATA = "repositories repository repos dao db database store persistence models"
# A style needs one name of each of its groups, as a folder or a file.
_STYLES = {
    "hexagonal": ("domain", "adapters infrastructure infra", "ports application usecases"),
    "MVC": ("models model", "views view templates", "controllers controller urls"),
    "layered": (_EDGE, _LOGIC, _DATA),
    "component-based": ("components", "pages app hooks layouts views"),
}
_ENTRY_POINTS = frozenset({"main", "__main__", "cli", "server", "app", "manage"})
_FEW = 3


class Style(NamedTuple):
    name: str
    evidence: str


def styles(sources: Collection[str], configs: Collection[str]) -> list[Style]:
    """All that fit, the most telling first. Give neither tests nor examples."""
    if not sources:
        return []
    return [*_of_packages(configs), *_of_names(sources)] or [_plain(sources, configs)]


def _of_packages(configs: Collection[str]) -> Iterator[Style]:
    manifests = (path.rpartition("/") for path in configs)
    homes = sorted({folder for folder, _, name in manifests if folder and name in _MANIFESTS})
    if len(homes) > 1:
        yield Style("monorepo", f"{plural(len(homes), 'package')}: {_some(homes)}")
    if len(services := [home for home in homes if "services" in home.split("/")[:-1]]) > 1:
        yield Style("services", f"{plural(len(services), 'service')}: {_some(services)}")


def _of_names(sources: Collection[str]) -> Iterator[Style]:
    """The parts must lie side by side: a large repository has every name somewhere."""
    telling = {name for groups in _STYLES.values() for group in groups for name in group.split()}
    places: dict[str, dict[str, str]] = {}
    for path in sorted(sources):
        parts = path.split("/")
        for depth, part in enumerate(parts):
            name = part.partition(".")[0].lower()
            if name in telling and (name != "components" or depth + 1 < len(parts)):
                shown = "/".join(parts[: depth + 1]) + "/" * (depth + 1 < len(parts))
                places.setdefault("/".join(parts[:depth]), {}).setdefault(name, shown)
    nearest = sorted(places, key=lambda folder: (folder.count("/") + bool(folder), folder))
    for style, groups in _STYLES.items():
        for here in map(places.__getitem__, nearest):
            found = [next((here[n] for n in group.split() if n in here), "") for group in groups]
            if all(found):
                yield Style(style, ", ".join(found))
                break


def _plain(sources: Collection[str], configs: Collection[str]) -> Style:
    shallow = sorted((p for p in sources if p.count("/") <= 2), key=lambda p: (p.count("/"), p))
    starts = [p for p in shallow if p.rpartition("/")[2].partition(".")[0] in _ENTRY_POINTS]
    if starts:
        return Style("application", f"starts at {_some(starts)}")
    if manifests := [name for name in _MANIFESTS if name in configs]:
        return Style("library", f"{manifests[0]}, and no entry point")
    folders = len({path.rpartition("/")[0] for path in sources})
    size = f"{plural(len(sources), 'file')} in {plural(folders, 'folder')}"
    return Style("flat" if folders <= _FEW else "modular", size)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:_FEW]) + ", …" * (len(paths) > _FEW)
