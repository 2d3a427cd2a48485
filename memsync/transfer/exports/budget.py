"""Fits entries to the size that an editor loads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memsync.brain.layers import layers_above
from memsync.transfer.exports.items import Item, folder_name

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
    texts: dict[Item, str] = {}
    for item in sorted(items, key=lambda item: not item.is_binding):
        text = item.render(3, layer) if len(item.entry.text) < room and lines > 3 else None
        if text and size(text) + 4 <= room and text.count("\n") + 2 <= lines:
            texts[item] = text
            room, lines = room - size(text) - 4, lines - text.count("\n") - 2
        else:
            left += 1
    parts += (texts[item] for item in items if item in texts)
    return "\n\n".join(parts + [_left_out(left)] * bool(left))


def _left_out(count: int) -> str:
    entries = "1 more entry was" if count == 1 else f"{count:,} more entries were"
    return f"### Left out\n\n{entries} left out for size. `memsync search WORDS` finds any entry."


def chained(layers: Mapping[str, Sequence[Item]], own: Mapping[str, int]) -> dict[str, str]:
    """A body for each layer, so that every chain from the root down fits with the user's text.

    `own` is the size of that text in each folder. Blocks in one chain share its room evenly, and
    one that needs less leaves the rest to the others. Locks and pins get their room first.
    """
    bodies = {layer: body(layer, items) for layer, items in layers.items()}
    needs = {layer: size(text) + MARKERS + 100 for layer, text in bodies.items()}
    binding = {
        layer: size(body(layer, kept)) + MARKERS + 100 if kept else 0
        for layer, items in layers.items()
        for kept in [[item for item in items if item.is_binding]]
    }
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
                waiting = [at for at in chain if at in needs and at not in used]
                free -= sum(used.get(at, 0) for at in chain)
                spare = free - sum(binding[at] for at in waiting)
                if spare < 0:
                    shares.append(
                        _share(free, [binding[at] for at in waiting]) * bool(binding[layer])
                    )
                else:
                    rest = [max(needs[at] - binding[at], 0) for at in waiting]
                    shares.append(binding[layer] + _share(spare, rest))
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
