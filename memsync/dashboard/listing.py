"""The dashboard's lists of entries, a page at a time."""

from __future__ import annotations

import builtins
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from heapq import nlargest
from itertools import repeat
from typing import Any

from memsync.brain.layers import Hidden, layers_above
from memsync.brain.state import SCOPES, STATUSES, checked, one_of
from memsync.brain.view import View
from memsync.dashboard.catalog import Catalog, Times, Traits
from memsync.entries.read import list_entries, show_entry
from memsync.entries.search import effective_entries, target_path
from memsync.project.project import Project

Json = dict[str, Any]
PAGE = 50


class Listing:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._catalogs: dict[str, Catalog] = defaultdict(Catalog)
        self._turn = threading.Lock()

    @contextmanager
    def _grouped(self) -> Iterator[builtins.list[tuple[View, Traits, Times]]]:
        with (
            self._turn,
            self.project.reading() as views,
        ):  # in this order, so no catalog is ahead of them
            yield [
                (v, *group) for v in views for group in self._catalogs[v.scope].groups(v).items()
            ]

    def page(
        self,
        *,
        kind: str | None = None,
        layer: str | None = None,
        tag: str | None = None,
        scope: str | None = None,
        author: str | None = None,
        status: str = "active",
        offset: int = 0,
        limit: int = PAGE,
    ) -> Json:
        status = one_of("status", status, (*STATUSES, "all"))
        scope = scope and one_of("scope", scope, SCOPES)
        kind = kind and checked(kind=kind)["kind"]
        layer = layer and self.project.checkout.layer(layer)
        tags = set(checked(tags=tag or ())["tags"])
        if scope == "repo":
            listed = list_entries(
                self.project, all=True, kind=kind, layer=layer, tags=tags, scope=scope
            )
            listed = [
                e for e in listed if status in ("all", e.status) and author in (None, e.author)
            ]
            return {"total": len(listed), "entries": listed[offset : offset + limit]}
        with self._grouped() as groups:
            chosen = [
                (view, times)
                for view, traits, times in groups
                if scope in (None, view.scope)
                and status in ("all", traits.status)
                and kind in (None, traits.kind)
                and layer in (None, *traits.layers)
                and tags.issubset(traits.tags)
                and (not author or author.casefold() == view.author(traits.credit).casefold())
            ]
            views = {view.scope: view for view, _ in chosen}
            dated = (
                each for v, times in chosen for each in zip(times.values(), times, repeat(v.scope))
            )
            latest = nlargest(offset + limit, dated)[offset:]
            shown = [views[at].entry(row) for _, id_, at in latest if (row := views[at].row(id_))]
            return {"total": sum(len(times) for _, times in chosen), "entries": shown}

    def _layer_sizes(self) -> Counter[str]:
        own: Counter[str] = Counter()
        with self._grouped() as groups:
            for _, traits, times in groups:
                own[traits.layers[0]] += len(times) * (traits.status == "active")
        return +own

    def strata(
        self, path: str = ".", layer: str | None = None, offset: int = 0, limit: int = PAGE
    ) -> Json:
        """`effective`, with a page of each layer. What can hide another entry comes first."""
        found = effective_entries(self.project, path)
        with self.project.reading() as views:
            is_file = target_path(self.project, views, path)[1]
        entries, totals = [], []
        hidden: builtins.list[Hidden] = []
        for name in found.layers:
            on = [entry for entry in found.entries if entry.layer == name]
            on.sort(key=lambda entry: not (entry.key or entry.locked))
            off = [each for each in found.hidden if each.entry.layer == name]
            totals.append({"layer": name, "entries": len(on), "hidden": len(off)})
            if layer is None or name == self.project.checkout.relative(layer):
                entries += on[offset : offset + limit]
                hidden += off[offset : offset + limit]
        return {
            "path": found.path,
            "folder": layers_above(found.path)[-2 if is_file else -1],
            "layers": found.layers,
            "totals": totals,
            "entries": entries,
            "hidden": hidden,
            "causes": [
                show_entry(self.project, id_) for id_ in dict.fromkeys(e.by for e in hidden) if id_
            ],
        }
