"""Describes the whole project: languages, architecture, busy and stable folders, and a map."""

from __future__ import annotations

from memsync.brain.value import Value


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
