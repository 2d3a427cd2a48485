"""Fits entries to the size that an editor loads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memsync.brain.layers import layers_above
from memsync.transfer.exports.items import Item, folder_name

# Codex's limit for a whole chain of files. Other formats get as much for each file.
MAX_BYTES = 32 << 10
_MARKER_BYTES = 160  # the bytes around a block's body
_MAX_LINES = 480  # Cursor advises under 500
_MIN_ROOM = 1000  # enough for a block that holds no entry
_CROWDED_ROOM = 4 << 10  # a block's room in a chain that the user's own text has filled

_USAGE = """\
This team keeps what it has learned in memsync. The entries here are a copy, so change them there.

- Before a task: `memsync context "THE TASK"`, or `memsync search WORDS`.
- To keep a decision or a gotcha for the team: `memsync add "TEXT" --kind gotcha`.
- A folder's entries add to those above it, unless one says that it overrides or disables."""


def size(text: str) -> int:
    """Returns the size in bytes, with room for a checkout that turns each line end into CRLF."""
    return len(text.encode()) + text.count("\n")


def render_block(
    layer: str, items: Sequence[Item], room: int = MAX_BYTES, *, usage: bool = True
) -> str:
    """Renders a block of the best items that fit, and says how many were left out."""
    parts = ["## Team memory" if layer == "." else f"## Team memory for {folder_name(layer)}"]
    if usage and layer == ".":
        parts.append(_USAGE)
    room -= _MARKER_BYTES + size("\n\n".join([*parts, _left_out(len(items))]))
    lines, left = _MAX_LINES - _USAGE.count("\n"), 0
    texts: dict[Item, str] = {}
    for item in sorted(items, key=lambda item: not item.is_binding):
        text = item.render(3, layer) if len(item.entry.text) < room and lines > 3 else None
        if text and size(text) + 4 <= room and text.count("\n") + 2 <= lines:
            texts[item] = text
            room, lines = room - size(text) - 4, lines - text.count("\n") - 2
        else:
            left += 1
    parts += (texts[item] for item in items if item in texts)
    if left:
        parts.append(_left_out(left))
    return "\n\n".join(parts)


def _left_out(count: int) -> str:
    entries = "1 more entry was" if count == 1 else f"{count:,} more entries were"
    return f"### Left out\n\n{entries} left out for size. `memsync search WORDS` finds any entry."


def render_chains(layers: Mapping[str, Sequence[Item]], own: Mapping[str, int]) -> dict[str, str]:
    """Renders each layer's block, so that every chain of files from the root down fits.

    `own` is the size of the user's text in each folder. Blocks in one chain share its room evenly,
    and one that needs less leaves the rest to the others. Locks and pins get their room first.
    """
    bodies = {layer: render_block(layer, items) for layer, items in layers.items()}
    needs = {layer: size(text) + _MARKER_BYTES + 100 for layer, text in bodies.items()}
    binding = {
        layer: size(render_block(layer, kept)) + _MARKER_BYTES + 100 if kept else 0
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
            free = MAX_BYTES - sum(own.get(at, 0) for at in chain)
            if free < _MIN_ROOM and chain[-1] != layer:
                # That folder is over anyway, and must not starve the rest.
                shares.append(_CROWDED_ROOM)
            else:
                waiting = [at for at in chain if at in needs and at not in used]
                free -= sum(used.get(at, 0) for at in chain)
                spare = free - sum(binding[at] for at in waiting)
                if spare < 0:
                    share = _share(free, [binding[at] for at in waiting])
                    shares.append(share if binding[layer] else 0)
                else:
                    rest = [max(needs[at] - binding[at], 0) for at in waiting]
                    shares.append(binding[layer] + _share(spare, rest))
        # Past Codex's cut a block costs it nothing, and other editors still read it.
        is_past = sum(own.get(at, 0) + used.get(at, 0) for at in layers_above(layer)) >= MAX_BYTES
        if min(shares) < needs[layer] and not is_past:
            bodies[layer] = render_block(layer, layers[layer], min(shares))
        used[layer] = size(bodies[layer]) + _MARKER_BYTES
    return bodies


def _share(room: int, needs: list[int]) -> int:
    """Returns the most that any one block may take, if `room` is shared fairly among `needs`."""
    for served, need in enumerate(sorted(needs)):
        if need * (len(needs) - served) > room:
            return room // (len(needs) - served)
        room -= need
    return MAX_BYTES
