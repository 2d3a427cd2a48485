"""Finds which entry a link means, and which entries link to one, from the views' indexes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice

from memsync.brain.layers import layers_above
from memsync.brain.links import folded, targets
from memsync.brain.revision import is_entry_id
from memsync.brain.state import Fields
from memsync.brain.view import Row, View

_MIN_PREFIX_LENGTH = 8

ViewAndRow = tuple[View, Row]


class LinkResolver:
    """Resolves links. A team entry's lead only to team entries, so they mean the same to all."""

    def __init__(self, team: View, *own: View) -> None:
        """`own` are the private view and the personal one, whose links stay within it."""
        self._views = [*own[:1], team, *own[1:]]
        self._named = cache(self._candidates)

    def resolve(self, target: str, layer: str, scope: str = "team") -> ViewAndRow | None:
        """Finds a link's entry. Of several, it takes the one `layer` inherits, or the oldest."""
        for view in (each for each in self._views if scope in ("private", each.scope)):
            if by_layer := self._named(view, target):
                nearest = (by_layer[at] for at in layers_above(layer)[::-1] if at in by_layer)
                return view, next(nearest, None) or next(iter(by_layer.values()))
        return None

    def outgoing(self, id_: str, state: Fields, scope: str) -> Iterator[ViewAndRow]:
        """Yields the entries that this one links to."""
        seen = {id_}
        for target in targets(state["text"]):
            if (found := self.resolve(target, state["layer"], scope)) and found[1].id not in seen:
                seen.add(found[1].id)
                yield found

    def incoming(self, row: Row, limit: int | None = None) -> Iterator[ViewAndRow]:
        """Yields the active entries that link to `row`, trying at most `limit` candidates."""
        if not (views := [view for view in self._views if view.has_links()]):
            return
        prefixes = [row.id[:end] for end in range(_MIN_PREFIX_LENGTH, len(row.id))]
        names = dict.fromkeys(map(folded, (row.id, *prefixes, *row.names())))
        using = ((v, source) for v in views for n in names for source in v.linking_to(n))
        seen = {row.id}
        for view, source in islice(using, limit):
            if source.id not in seen:
                seen.add(source.id)
                own = (each for each in targets(source.state["text"]) if folded(each) in names)
                meant = (self.resolve(each, source.state["layer"], view.scope) for each in own)
                if any(found and found[1].id == row.id for found in meant):
                    yield view, source

    def _candidates(self, view: View, target: str) -> dict[str, Row]:
        """Returns the matches by layer, oldest first. An id beats a key, and a key a title."""
        for id_ in dict.fromkeys((target, target.lower())) if is_entry_id(target) else ():
            rows = list(islice(view.all(id_), 2))
            if rows and (rows[0].id == id_ or (len(rows) == 1 and len(id_) >= _MIN_PREFIX_LENGTH)):
                return {rows[0].state["layer"]: rows[0]}
        rows = sorted(view.named(target), key=lambda row: (row.created, row.id))
        keyed = [row for row in rows if folded(row.state.get("key", "")) == folded(target)]
        by_layer: dict[str, Row] = {}
        for row in keyed or rows:
            by_layer.setdefault(row.state["layer"], row)
        return by_layer
