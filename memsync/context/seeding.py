"""The second seeding pass: what the active file or folder adds to the task's matches."""

from __future__ import annotations

from collections.abc import Mapping

from memsync.code.codebase import Codebase
from memsync.context.candidates import (
    WHOLE_FILE,
    Candidate,
    Candidates,
    Spot,
    best,
    is_aside,
    is_test,
    merged,
    scaled,
)

_NEARBY = 5.0  # how much likelier a match is for being at the active path
_MAP_FILES = 60


def at_file(code: Codebase, path: str, matches: Candidates) -> Candidates:
    """Its skeleton, and its matching symbols. If none matches, any of them may be meant."""
    facts = code.facts(path)
    if facts is None:
        return matches
    skeleton = {Spot(path, WHOLE_FILE): Candidate(0.3, "is the active file")}
    inside = {spot: each for spot, each in matches.items() if spot.path == path}
    if not any(each.reason.startswith(("matches", "is named")) for each in inside.values()):
        inside = {
            Spot(path, number): Candidate(2 if symbol.exported else 1, "is in the active file")
            for number, symbol in enumerate(facts.symbols)
        }
    return merged(scaled(matches, 0.5), scaled(inside, 0.5), skeleton)


def in_folder(prefix: str, matches: Candidates) -> Candidates:
    """Matches under the folder count for more, and together for at least half."""
    inside = {spot: each for spot, each in matches.items() if spot.path.startswith(prefix)}
    share = sum(each.worth for each in inside.values())
    return scaled(merged(matches, scaled(inside, max(1, _NEARBY * share))), 1)


def overview(prefix: str, centrality: Mapping[str, float]) -> Candidates:
    """With nothing else to go by: the skeletons of the files that most depends on."""
    files = {
        Spot(path, WHOLE_FILE): Candidate(
            rank / (10 if is_test(path) or is_aside(path) else 1),
            f"is central in {prefix.rstrip('/') or 'the repository'}",
        )
        for path, rank in centrality.items()
        if path.startswith(prefix)
    }
    return scaled(best(files, _MAP_FILES), 1)
