"""A workspace as the dashboard uses it. None of this is public but through the routes."""

from __future__ import annotations

import builtins
import os
from functools import cached_property
from typing import Any

import memsync
from memsync.brain.entry import Entry, headline
from memsync.brain.kinds import KINDS
from memsync.brain.state import SCOPES, STATUSES, checked, field, one_of
from memsync.context.packet import Packet
from memsync.daemon import control
from memsync.daemon.web.graph import drawing
from memsync.daemon.web.texts import html, line_diff
from memsync.errors import MemsyncError
from memsync.workspace.entries.neighbours import links_of
from memsync.workspace.live import LiveWorkspace
from memsync.workspace.packets.usage import Usage
from memsync.workspace.project import silent
from memsync.workspace.results import Added, Change, Found
from memsync.workspace.upkeep.uses import uncounted
from memsync.workspace.whole import Workspace

Json = dict[str, Any]


class Dashboard(Workspace):
    @cached_property
    def _live(self) -> LiveWorkspace:
        return LiveWorkspace(self._checkout, via=self._via, progress=silent)

    def position(self) -> object:
        """Differs after anything was written, erased or voided."""
        return self._live.records(), self._live.position()[:3]

    def remote_states(self) -> tuple[control.RemoteState, ...]:
        return control.status(self._live).remotes

    def overview(self) -> Json:
        return self.status().to_json() | {
            "root": str(self.root),
            "version": memsync.__version__,
            "kinds": [*KINDS],
            "members": self.members(),
            "remotes": self.remote_states(),
        }

    def found(self, q: str = "", limit: int = 20, **how: Any) -> Found:
        return self._search(q, limit=limit, **how)

    def activity(self, limit: int = 50, **which: Any) -> builtins.list[Change]:
        return self.log(limit=limit, **which)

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
        limit: int = 50,
    ) -> Json:
        """Chosen and sorted as rows: making an Entry of each would take most of the time."""
        status = one_of("status", status, (*STATUSES, "all"))
        scope = scope and one_of("scope", scope, SCOPES)
        kind = kind and checked(kind=kind)["kind"]
        layer = layer and self._checkout.layer(layer)
        tags = set(checked(tags=tag or ())["tags"])
        if scope == "repo":
            listed = self.list(all=True, kind=kind, layer=layer, tags=tags, scope=scope)
            listed = [
                e for e in listed if status in ("all", e.status) and author in (None, e.author)
            ]
            return {"total": len(listed), "entries": listed[offset : offset + limit]}
        with self._reading() as views:
            rows = [
                (view, row)
                for view in views
                if scope in (None, view.scope)
                for row in (view.in_layer(layer) if layer and status == "active" else view.all())
                if status in ("all", field(row.state, "status"))
                and kind in (None, field(row.state, "kind"))
                and (not layer or any(layer == each["layer"] for each in row.states()))
                and tags.issubset(field(row.state, "tags"))
                and (not author or author == view.entry(row).author)
            ]
            rows.sort(key=lambda pair: max(head.credit[0] for head in pair[1].heads), reverse=True)
            shown = [view.entry(row) for view, row in rows[offset : offset + limit]]
        return {"total": len(rows), "entries": shown}

    def detail(self, id: str) -> Json:
        entry = self.show(id)
        versions = [] if entry.scope == "repo" else self.history(entry.id)
        texts = {version.rev: version.text for version in versions}
        history = [
            each.to_json()
            | {"diff": line_diff(texts.get(each.parents[0], "") if each.parents else "", each.text)}
            for each in versions
        ]
        ties = {"link": links_of(self, entry), "supersedes": self._succession(entry)}
        links = [
            {"id": each.id, "relation": name, "direction": direction, "headline": headline(each)}
            for name, both_ways in ties.items()
            for direction, linked in zip(("out", "in"), both_ways, strict=True)
            for each in linked
        ]
        return entry.to_json() | {"html": html(entry.text), "links": links, "history": history}

    def _succession(self, entry: Entry) -> tuple[builtins.list[Entry], builtins.list[Entry]]:
        with self._reading() as views:
            own = [view for view in views if view.scope == entry.scope]
            older = [v.entry(row) for v in own for row in map(v.row, entry.supersedes) if row]
            return older, [v.entry(row) for v in own for row in v.successors(entry.id)]

    def disputes(self) -> builtins.list[Json]:
        return [
            {
                "id": conflict.id,
                "versions": [
                    each.to_json()
                    | {"diff": line_diff(conflict.versions[0 if at else -1].text, each.text)}
                    for at, each in enumerate(conflict.versions)
                ],
            }
            for conflict in self.conflicts()
        ]

    def queue(self) -> builtins.list[Json]:
        shown = []
        for proposal in self.proposals():
            with self._reading() as views:
                replaced = [proposal.target] if proposal.target else proposal.supersedes
                rows = (view.row(id_) for id_ in replaced for view in views)
                before = "\n".join(row.state["text"] for row in rows if row)
            after = "" if proposal.action == "archive" else proposal.text
            shown.append(proposal.to_json() | {"diff": line_diff(before, after)})
        return shown

    def drawn(self, path: str = ".") -> Json:
        target = self._checkout.relative(path)
        imports = self._with_code(lambda view: view.dependencies())
        shown = drawing(imports, self._history().churn(), target)
        if not shown["nodes"] and not os.path.exists(self.root / target):
            raise MemsyncError(
                "not_found", f"there is no file or folder {target}", "check the path"
            )
        return shown

    def blast(self, path: str = ".") -> Json:
        return self.impact(path).to_json() | {"risk": self.risk(path)}

    def preview(self, task: str = "", path: str = ".", budget: int | None = None) -> Packet:
        """What `context` would give, with no trace in the counts or for `outcome` to judge."""
        with uncounted():
            return self._packet(task, path, budget, "auto", is_noted=False)

    def spending(self) -> Json:
        days = [
            {"day": day, "packets": packets, "compiled": compiled, "saved": saved}
            for day, (packets, compiled, saved) in Usage(self._store.folder).days().items()
        ]
        return self.stats().to_json() | {"days": days}

    def curve(self) -> Json:
        return self._learning_curve()

    def create(self, text: str = "", **fields: Any) -> Added:
        return self.add(text, **fields)

    def amend(self, id: str, **fields: Any) -> Entry:
        if "text" in fields and "based_on" not in fields:
            hint = "give the text that you started from, so that nobody's edit is undone"
            raise MemsyncError("invalid", "a new `text` needs `based_on`", hint)
        return self.edit(id, **fields)
