"""Guesses a project's style of architecture from its folders' names and its manifests' places."""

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
_MAX_LISTED = 3
_MAX_FLAT_FOLDERS = 3


class Style(NamedTuple):
    name: str
    evidence: str


def styles(sources: Collection[str], configs: Collection[str]) -> list[Style]:
    """Returns every style that fits, the best evidence first. Pass no tests or examples."""
    if not sources:
        return []
    return [*_from_packages(configs), *_from_names(sources)] or [_fallback_style(sources, configs)]


def _from_packages(configs: Collection[str]) -> Iterator[Style]:
    manifests = (path.rpartition("/") for path in configs)
    homes = sorted({folder for folder, _, name in manifests if folder and name in _MANIFESTS})
    if len(homes) > 1:
        yield Style("monorepo", f"{plural(len(homes), 'package')}: {_first_few(homes)}")
    if len(services := [home for home in homes if "services" in home.split("/")[:-1]]) > 1:
        yield Style("services", f"{plural(len(services), 'service')}: {_first_few(services)}")


def _from_names(sources: Collection[str]) -> Iterator[Style]:
    """Yields the styles whose parts lie side by side: a large repository has every name."""
    style_names = {
        name for groups in _STYLES.values() for group in groups for name in group.split()
    }
    places: dict[str, dict[str, str]] = {}
    for path in sorted(sources):
        parts = path.split("/")
        for depth, part in enumerate(parts):
            name = part.partition(".")[0].lower()
            is_folder = depth + 1 < len(parts)
            if name in style_names and (name != "components" or is_folder):
                shown = "/".join(parts[: depth + 1]) + ("/" if is_folder else "")
                places.setdefault("/".join(parts[:depth]), {}).setdefault(name, shown)
    nearest = sorted(places, key=lambda folder: (folder.count("/") + bool(folder), folder))
    for style, groups in _STYLES.items():
        for here in map(places.__getitem__, nearest):
            found = [next((here[n] for n in group.split() if n in here), "") for group in groups]
            if all(found):
                yield Style(style, ", ".join(found))
                break


def _fallback_style(sources: Collection[str], configs: Collection[str]) -> Style:
    shallow = sorted((p for p in sources if p.count("/") <= 2), key=lambda p: (p.count("/"), p))
    starts = [p for p in shallow if p.rpartition("/")[2].partition(".")[0] in _ENTRY_POINTS]
    if starts:
        return Style("application", f"starts at {_first_few(starts)}")
    if manifests := [name for name in _MANIFESTS if name in configs]:
        return Style("library", f"{manifests[0]}, and no entry point")
    folders = len({path.rpartition("/")[0] for path in sources})
    size = f"{plural(len(sources), 'file')} in {plural(folders, 'folder')}"
    return Style("flat" if folders <= _MAX_FLAT_FOLDERS else "modular", size)


def _first_few(paths: list[str]) -> str:
    return ", ".join(paths[:_MAX_LISTED]) + (", …" if len(paths) > _MAX_LISTED else "")
