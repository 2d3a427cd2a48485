"""A project at a glance. Only `type_coverage` reads symbols, so the rest is cheap for a packet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest
from statistics import median
from typing import NamedTuple

from memsync.code.architecture import Style, styles
from memsync.code.facts import Symbol
from memsync.code.languages import language_of
from memsync.code.roles import is_aside, is_test
from memsync.code.view import CodeView
from memsync.words import plural

_MOST_AREAS, _MOST_ZONES, _FEW = 24, 5, 3
_LEAST_SHARE = 0.02
_ENOUGH_FOLDERS = 6  # with fewer, zones are files
_ALWAYS_TYPED = "go rust java c cpp csharp swift kotlin"


class Area(NamedTuple):
    path: str
    files: int
    main: tuple[str, ...]  # its weightiest files, from the area


class Zone(NamedTuple):
    path: str
    files: int
    changes: int  # summed over its files, in the latest commits


class Profile(NamedTuple):
    sources: list[str]  # without tests and examples, unless they are all there is
    tests: int
    languages: list[tuple[str, int]]  # and their files, the commonest first
    styles: list[Style]
    hot: list[Zone]
    stable: list[Zone]
    areas: list[Area]

    @property
    def summary(self) -> str:
        if not (total := sum(files for _, files in self.languages)):
            return "No source files."
        shares = [(name, files / total) for name, files in self.languages[:_FEW]]
        main = (f"{name} {share:.0%}" for name, share in shares if share >= _LEAST_SHARE)
        tests = f", {self.tests:,} of them tests" * bool(self.tests)
        lines = [
            f"{plural(total, 'source file')}{tests}: {', '.join(main)}.",
            f"Architecture: {'; '.join(f'{s.name} ({s.evidence})' for s in self.styles[:2])}.",
        ]
        for label, zones in (("Changes most", self.hot), ("Stable", self.stable)):
            if zones:
                lines.append(f"{label}: {', '.join(zone.path for zone in zones[:_FEW])}.")
        return " ".join(lines)


def profile(view: CodeView, churn: Mapping[str, int]) -> Profile:
    tests = set(filter(is_test, view.paths))
    sources = [p for p in view.paths if p not in tests and p[0] != "." and not is_aside(p)]
    sources = sources or list(view.paths)
    configs = [path for path in view.configs if not is_test(path) and not is_aside(path)]
    groups = _grouped(sources)
    areas = [_area(view, folder, files) for folder, files in groups.items()]
    others = Counter(_first_folder_apart(path) for path in view.paths.keys() - set(sources))
    apart = sorted(others.keys() - groups.keys(), key=lambda folder: (-others[folder], folder))
    areas += [Area(name, others[name], ()) for name in filter(None, apart)][:_FEW]
    units = groups if len(groups) >= _ENOUGH_FOLDERS else {path: [path] for path in sources}
    return Profile(
        sources,
        len(tests),
        Counter(map(_language, view.paths)).most_common(),
        styles(sources, configs),
        *_zones(units, churn),
        areas,
    )


def type_coverage(view: CodeView, sources: Sequence[str]) -> dict[str, tuple[int, int]]:
    """By language, how many functions declare types, and how many there are."""
    found: dict[str, tuple[int, int]] = {}
    for path in sources:
        language = _language(path)
        if language in ("python", "typescript", "javascript", *_ALWAYS_TYPED.split()):
            functions = [s for s in view.symbols(path) if s.kind in ("function", "method")]
            typed, total = found.get(language, (0, 0))
            typed += sum(_is_typed(each, language) for each in functions)
            found[language] = typed, total + len(functions)
            view.forget()
    return {language: counts for language, counts in found.items() if counts[1]}


def _is_typed(function: Symbol, language: str) -> bool:
    if language == "python":
        return bool(function.returns or re.search(r"[(,] ?\*{0,2}\w+ ?:", function.signature))
    if language == "typescript":  # what is not written is inferred
        return not re.search(r"[:>] ?any\b", function.signature)
    return language != "javascript"


def _language(path: str) -> str:
    language = language_of(path)
    assert language
    return "typescript" if language.name == "tsx" else language.name


def _grouped(paths: list[str]) -> dict[str, list[str]]:
    """Opens the largest folder, again and again, while the map stays short."""
    closed: dict[str, list[str]] = {}
    waiting = {"": paths}
    while waiting:
        folder = max(waiting, key=lambda each: len(waiting[each]))
        files, parts = waiting.pop(folder), dict[str, list[str]]()
        for path in files:
            parts.setdefault(path[: path.find("/", len(folder)) + 1] or folder, []).append(path)
        if folder and len(closed) + len(waiting) + len(parts) > _MOST_AREAS:
            closed[folder] = files
            continue
        if folder in parts:
            closed[folder] = parts.pop(folder)
        waiting |= parts
    return {folder or "./": closed[folder] for folder in sorted(closed)}


def _area(view: CodeView, folder: str, files: list[str]) -> Area:
    def weight(path: str) -> float:
        """Much depends on a small file of helpers, but it says little of its folder."""
        return view.centrality[path] * view.roster.symbols(path)

    main = nlargest(_FEW, files, key=weight)
    return Area(folder, len(files), tuple(path.removeprefix(folder) for path in main))


def _first_folder_apart(path: str) -> str:
    """`api/tests/` for api/tests/unit/a.py, and nothing for a test that lies beside its code."""
    ends = (found.end() for found in re.finditer("/", path))
    return next((path[:end] for end in ends if is_test(path[:end]) or is_aside(path[:end])), "")


def _zones(
    units: Mapping[str, list[str]], churn: Mapping[str, int]
) -> tuple[list[Zone], list[Zone]]:
    """By changes a file. A file's first commit is no sign of heat."""
    zones = [Zone(at, len(fs), sum(churn.get(f, 0) for f in fs)) for at, fs in units.items()]
    rates = {zone: zone.changes / zone.files for zone in zones}
    if max(rates.values(), default=0) <= 1:
        return [], []
    middle = median(rates.values())
    hot = [zone for zone in zones if rates[zone] > 1 and rates[zone] >= middle]
    stable = [zone for zone in zones if rates[zone] <= 1 or rates[zone] <= middle / 2]
    return (
        nlargest(_MOST_ZONES, hot, key=lambda zone: zone.changes),
        nlargest(_MOST_ZONES, stable, key=lambda zone: (-round(rates[zone]), zone.files)),
    )
