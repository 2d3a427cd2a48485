"""Decides which conventions the repository follows, and which packages follow others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

from memsync.agents.agent import AgentInput, Draft, Finding
from memsync.agents.conventions.counting import (
    Count,
    Counts,
    count_by_nearest_folder,
    sources,
    sum_counts,
)
from memsync.agents.conventions.rules import Convention, Side, parse_convention
from memsync.brain.layers import layers_above
from memsync.code.sources import Unindexable, read_source

MAJORITY = 0.85
MIN_CASES, ENOUGH_CASES = 3, 10  # needed in a tiny repository, and from 60 files up
_PRETTIER_SUFFIXES = ("", ".json", ".json5", ".yaml", ".yml", ".toml", ".js", ".cjs", ".mjs", ".ts")
_SCRIPT_FORMATTERS = {
    **{
        stem + end: b"" for stem in (".prettierrc", "prettier.config") for end in _PRETTIER_SUFFIXES
    },
    **dict.fromkeys(("biome.json", "biome.jsonc", "dprint.json", ".oxfmtrc.json"), b""),
    "package.json": rb'"(?:prettier|standard)"\s*:',
}
# The files that set up a formatter, and what they must hold.
_FORMATTERS = {
    "typescript": _SCRIPT_FORMATTERS,
    "javascript": _SCRIPT_FORMATTERS,
    "python": {
        "pyproject.toml": rb"\[tool\.(?:black|ruff\.format)\]",
        "ruff.toml": rb"\[format\]",
        ".ruff.toml": rb"\[format\]",
        ".pre-commit-config.yaml": rb"id: (?:black|ruff-format)",
    },
}


def run(inputs: AgentInput) -> Iterator[Finding]:
    conventions = [parse_convention(rule) for rule in inputs.rules]
    own = count_by_nearest_folder(inputs.code, conventions, [".", *inputs.packages()])
    sizes = Counter(language for _, language in sources(inputs.code))

    @cache
    def has_formatter(folder: str, language: str) -> bool:
        return any(
            _file_matches(inputs.code.root, f"{folder}/{name}", mark)
            for name, mark in _FORMATTERS.get(language, {}).items()
        )

    for each in conventions:
        needed = max(MIN_CASES, min(ENOUGH_CASES, sum(sizes[name] for name in each.languages) // 6))
        followed: dict[str, Side] = {}
        proposed: set[str] = set()
        for layer, side, counts in _clear_sides(each, own, needed):
            upwards = layers_above(layer)[::-1]
            above = next((folder for folder in upwards if folder in followed), None)
            if above and followed[above] is side:
                continue
            followed[layer] = side
            if each.formatted and any(
                has_formatter(folder, name) for folder in upwards for name in each.languages
            ):
                reason = "a formatter enforces it"
            elif side.usual and above not in proposed:
                reason = "it is the usual way"
            else:
                reason = ""
                proposed.add(layer)
            yield _finding(each, side, counts, layer, above, reason)


def _clear_sides(
    convention: Convention, own: Mapping[str, Counts], needed: int
) -> Iterator[tuple[str, Side, dict[str, Count]]]:
    """Yields each layer that clearly takes a side: the root, then packages, outer ones first."""
    counts = {folder: sum_counts(convention, [own[folder]]) for folder in own}
    # In a large repository, a habit of a few files does not make a package's convention.
    clear = {
        folder: side
        for folder in own
        for side in convention.sides
        if _is_clear(side, counts[folder], needed)
        and (needed < ENOUGH_CASES or counts[folder][side.name].files >= ENOUGH_CASES)
    }
    total = sum_counts(convention, own.values())

    def support(side: Side) -> tuple[int, bool, int]:
        votes = sum(other is side for other in clear.values())
        return votes, clear.get(".") is side, total[side.name].cases

    # The root takes the side that needs the fewest overrides, and counts all packages but those.
    for side in sorted(convention.sides, key=support, reverse=True):
        parts = (own[folder] for folder in own if folder == "." or clear.get(folder, side) is side)
        if _is_clear(side, rest := sum_counts(convention, parts), needed):
            yield ".", side, rest
            break
    yield from ((folder, side, counts[folder]) for folder, side in clear.items() if folder != ".")


def _is_clear(side: Side, counts: Mapping[str, Count], needed: int) -> bool:
    """Tells whether a side has enough cases, in enough files, and a large majority."""
    cases, files, *_ = counts[side.name]
    total = sum(count.cases for count in counts.values())
    return cases >= needed and files > needed // 4 and cases >= MAJORITY * total


def _finding(
    each: Convention,
    side: Side,
    counts: Mapping[str, Count],
    layer: str,
    above: str | None,
    reason: str,
) -> Finding:
    """Builds the finding. With a `reason` not to propose it, it has no draft."""
    ranked = sorted(counts.items(), key=lambda item: -item[1].cases)
    figures = ", ".join(f"{name} {count.cases}" for name, count in ranked)
    message = f"{side.text} ({'files' if each.per_file else 'cases'}: {figures})"
    if above:
        message = f"{layer} overrides {'the root' if above == '.' else above}: {message}"
    elif layer != ".":
        message = f"In {layer}: {message}"
    evidence = tuple(
        f"{name}: {cases}" + (f", such as {path}{f':{line}' if line else ''}" if cases else "")
        for name, (cases, _, path, line) in ranked
    )
    ours = counts[side.name]
    if reason:
        message = f"{message}; not proposed, as {reason}"
        return Finding(each.id, ours.path, ours.line, message, evidence=evidence)
    share = ours.cases / (sum(count.cases for count in counts.values()) + 2)
    finding_id = f"convention:{each.id}:{side.name}:{layer}"
    confidence = round(0.5 + 0.45 * share, 2)
    draft = Draft(finding_id, side.text, "pattern", layer, confidence, key=each.id)
    return Finding(each.id, ours.path, ours.line, message, evidence=evidence, draft=draft)


def _file_matches(root: str, path: str, mark: bytes) -> bool:
    try:
        return bool(re.search(mark, read_source(root, path)))
    except Unindexable:
        return False
