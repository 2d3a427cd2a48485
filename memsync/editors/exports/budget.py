"""Fits entries to the size that an editor loads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memsync.brain.layers import layers_above
from memsync.editors.exports.items import Item, folder_name

CAP = 32 << 10  # Codex's, for a whole chain of files. Other formats get as much for each file.
MARKERS = 160  # the bytes around a block's body
_MOST_LINES = 480  # Cursor advises under 500
_LEAST = 1000  # a block with no room for any entry takes less
_CROWDED = 4 << 10

_USAGE = """\
This team keeps what it has learned in memsync. The entries here are a copy, so change them there.

- Before a task: `memsync context "THE TASK"`, or `memsync search WORDS`.
- To keep a decision or a gotcha for the team: `memsync add "TEXT" --kind gotcha`.
- A folder's entries add to those above it, unless one says that it overrides or disables."""


def size(text: str) -> int:
    """In bytes, with room for a checkout that turns each line end into CRLF."""
    return len(text.encode()) + text.count("\n")


def body(layer: str, items: Sequence[Item], room: int = CAP, *, usage: bool = True) -> str:
    """The best items that fit, and how many do not."""
    parts = ["## Team memory" + f" for {folder_name(layer)}" * (layer != ".")]
    parts += [_USAGE] * (usage and layer == ".")
    room -= MARKERS + size("\n\n".join([*parts, _left_out(len(items))]))
    lines, left = _MOST_LINES - _USAGE.count("\n"), 0
    for item in items:
        text = item.render(3, layer) if len(item.entry.text) < room and lines > 3 else None
        if text and size(text) + 4 <= room and text.count("\n") + 2 <= lines:
            parts.append(text)
            room, lines = room - size(text) - 4, lines - text.count("\n") - 2
        else:
            left += 1
    return "\n\n".join(parts + [_left_out(left)] * bool(left))


def _left_out(count: int) -> str:
    entries = "1 more entry was" if count == 1 else f"{count:,} more entries were"
    return f"### Left out\n\n{entries} left out for size. `memsync search WORDS` finds any entry."


def chained(layers: Mapping[str, Sequence[Item]], own: Mapping[str, int]) -> dict[str, str]:
    """A body for each layer, so that every chain from the root down fits with the user's text.

    `own` is the size of that text in each folder. Blocks in one chain share its room evenly, and
    one that needs less leaves the rest to the others.
    """
    bodies = {layer: body(layer, items) for layer, items in layers.items()}
    needs = {layer: size(text) + MARKERS + 100 for layer, text in bodies.items()}
    chains: dict[str, list[list[str]]] = {}
    for chain in map(layers_above, {*layers, *own}):
        for folder in chain:
            chains.setdefault(folder, []).append(chain)
    used: dict[str, int] = {}
    for layer in sorted(layers, key=lambda layer: len(layers_above(layer))):
        shares = []
        for chain in chains[layer]:
            free = CAP - sum(own.get(at, 0) for at in chain)
            if free < _LEAST and chain[-1] != layer:
                shares.append(_CROWDED)  # that folder is over anyway, and must not starve the rest
            else:
                waiting = [needs[at] for at in chain if at in needs and at not in used]
                shares.append(_share(free - sum(used.get(at, 0) for at in chain), waiting))
        # Past Codex's cut a block costs it nothing, and other editors still read it.
        is_past = sum(own.get(at, 0) + used.get(at, 0) for at in layers_above(layer)) >= CAP
        if min(shares) < needs[layer] and not is_past:
            bodies[layer] = body(layer, layers[layer], min(shares))
        used[layer] = size(bodies[layer]) + MARKERS
    return bodies


def _share(room: int, needs: list[int]) -> int:
    """The most that any one may take."""
    for served, need in enumerate(sorted(needs)):
        if need * (len(needs) - served) > room:
            return room // (len(needs) - served)
        room -= need
    return CAP
