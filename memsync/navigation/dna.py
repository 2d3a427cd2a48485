"""`risk` and `dna` as the values that the API returns."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence

from memsync.brain.entry import Entry, headline
from memsync.brain.globs import matches
from memsync.brain.moves import is_within
from memsync.brain.value import Value
from memsync.code import graph, listing
from memsync.code import risk as factors
from memsync.code.dna import profile, type_coverage
from memsync.code.history import History
from memsync.code.risk import Issue
from memsync.code.view import CodeView
from memsync.errors import MemsyncError
from memsync.navigation.answers import affected


class Risk(Value):
    path: str
    score: float
    level: str  # low, medium or high
    reasons: tuple[str, ...]


class LanguageShare(Value):
    name: str
    files: int
    share: float
    type_coverage: float | None


class Architecture(Value):
    style: str
    evidence: tuple[str, ...]  # also for the other styles that fit


class Zone(Value):
    path: str
    files: int
    changes: int


class Area(Value):
    path: str
    files: int
    main: tuple[str, ...]


class Dna(Value):
    summary: str
    files: int
    languages: tuple[LanguageShare, ...]
    architecture: Architecture
    hot_zones: tuple[Zone, ...]
    stable_zones: tuple[Zone, ...]
    cycles: tuple[tuple[str, ...], ...]
    type_coverage: float | None  # None if no function is in a language where it can be told
    file_map: tuple[Area, ...]


def risk(view: CodeView, path: str, history: History, known: Sequence[Entry]) -> Risk:
    spellings = (path, unicodedata.normalize("NFD", path))
    if not (there := [p for p in spellings if os.path.lexists(os.path.join(view.root, p))]):
        raise MemsyncError("not_found", f"there is no file or folder {path}", "check the path")
    path = there[0]
    code = [each for each in view.paths if is_within(each, path)]
    files = [path]
    if os.path.isdir(os.path.join(view.root, path)) and known:
        files = [each for each in listing.every_file(view.root, ()) if is_within(each, path)]
    score, level, reasons = factors.judged(
        (
            factors.dependents(affected(view, code) if code else (), is_code=bool(code)),
            factors.churn(history.commits(), path),
            factors.complexity(view, code),
            factors.issues(list(_issues(known, path, files))),
        )
    )
    return Risk(path=path, score=score, level=level, reasons=reasons)


def _issues(known: Sequence[Entry], path: str, files: Sequence[str]) -> Iterator[Issue]:
    """An entry is about the files of its globs or, with none, those it names or its layer."""
    names = {*files, *(file.rpartition("/")[2] for file in files if "." in file)}
    for entry in known:
        is_above = is_within(path, entry.layer)
        if not is_above and not is_within(entry.layer, path):
            continue
        label = f"{entry.kind} {entry.id[:8]} “{headline(entry, 60)}”"
        if entry.files:
            if any(is_within(file, entry.layer) and matches(entry.files, file) for file in files):
                yield Issue(label, True)
            continue
        words = re.findall(r"[\w./@-]+", f"{entry.title or ''} {entry.text}")
        if is_within(entry.layer, path) or not names.isdisjoint(word.rstrip(".") for word in words):
            yield Issue(label, True)
        elif entry.layer != ".":
            yield Issue(label, False)


def dna(view: CodeView, history: History) -> Dna:
    found = profile(view, history.churn())
    typed = type_coverage(view, found.sources)
    total = len(view.paths)
    return Dna(
        summary=found.summary,
        files=total,
        languages=tuple(
            LanguageShare(
                name=name,
                files=files,
                share=round(files / total, 3),
                type_coverage=_share(*typed.get(name, (0, 0))),
            )
            for name, files in found.languages
        ),
        architecture=Architecture(
            style=found.styles[0].name if found.styles else "unknown",
            evidence=tuple(f"{each.name}: {each.evidence}" for each in found.styles),
        ),
        hot_zones=tuple(Zone(**each._asdict()) for each in found.hot),
        stable_zones=tuple(Zone(**each._asdict()) for each in found.stable),
        cycles=tuple(graph.cycles(view.dependencies())),
        type_coverage=_share(sum(n for n, _ in typed.values()), sum(n for _, n in typed.values())),
        file_map=tuple(Area(**each._asdict()) for each in found.areas),
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None
