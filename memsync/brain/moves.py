"""Moving a layer, and finding an entry's place on a branch where the move has not happened."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from memsync.brain.state import State, changed, field

Place = tuple[str, tuple[str, ...]]  # a layer and globs

_MOST_PLACES = 32


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


def moved(state: State, old: str, new: str) -> State:
    """The state after the folder `old` became `new`; the same one if that does not concern it."""
    before = state["layer"], field(state, "files")
    layer, files = after = _shifted(before, old, new)
    if after == before:
        return state
    return changed(state, layer=layer, files=files, moved=[*field(state, "moved"), f"{old}\t{new}"])


def former_places(state: State, exists: Callable[[str], bool]) -> Iterator[Place]:
    """Where it was before each move whose new folder does not exist, latest first."""
    return (place for place, _ in _walk_back(state, exists))


def place_here(state: State, exists: Callable[[str], bool]) -> Place:
    """Its former place if this checkout has only the old folder, and otherwise its own."""
    former = (place for place, old in _walk_back(state, exists) if exists(old))
    return next(former, (state["layer"], field(state, "files")))


def _walk_back(state: State, exists: Callable[[str], bool]) -> Iterator[tuple[Place, str]]:
    moves = [move.split("\t") for move in field(state, "moved")]
    places: list[Place] = [(state["layer"], field(state, "files"))]
    for place in places:
        for old, new in moves:
            earlier = _shifted(place, new, old)
            if earlier not in places and len(places) < _MOST_PLACES and not exists(new):
                places.append(earlier)
                yield earlier, old


def _shifted(place: Place, old: str, new: str) -> Place:
    layer, files = place
    return _swap(layer, old, new), tuple(sorted(_swap_glob(glob, old, new) for glob in files))


def _swap(path: str, old: str, new: str) -> str:
    if old == "." or not is_within(path, old):
        return path
    rest = path[len(old) :]
    return (rest[1:] or ".") if new == "." else new + rest


def _swap_glob(glob: str, old: str, new: str) -> str:
    negation = "!" if glob.startswith("!") else ""
    body = glob.removeprefix(negation)
    path = body.strip("/")
    anchored = "/" in body.rstrip("/")
    swapped = _swap(path, old, new) if anchored else path
    if swapped == path:
        return glob
    if swapped == ".":
        return negation + "/**"
    # Without a slash in it, a glob would match at any depth.
    lead = "/" if body.startswith("/") or "/" not in swapped else ""
    return negation + lead + swapped + ("/" if body.endswith("/") else "")
