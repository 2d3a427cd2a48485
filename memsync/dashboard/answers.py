"""A workspace as the dashboard uses it. None of this is public but through the routes."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import memsync
from memsync.brain.entry import Entry, Version, headline
from memsync.brain.kinds import KINDS
from memsync.brain.value import Value
from memsync.context.build import build_packet
from memsync.context.packet import Packet
from memsync.dashboard.graph import drawing
from memsync.dashboard.listing import PAGE, Json, Listing
from memsync.dashboard.texts import html, line_diff
from memsync.entries.add import add_entry, disable_entry
from memsync.entries.edit import edit_entry, revert_entry
from memsync.entries.links import links_of
from memsync.entries.proposals import list_proposals
from memsync.entries.read import entry_history, list_conflicts, recent_changes, show_entry
from memsync.entries.reader import Reader
from memsync.entries.search import find_entries
from memsync.errors import MemsyncError
from memsync.learning.stats import packet_stats
from memsync.navigation.queries import git_history, impact_of, with_code
from memsync.navigation.risk import risk_of
from memsync.project.project import Project
from memsync.project.results import Added, Change, Found
from memsync.team.members import list_members
from memsync.usage.store import Usage
from memsync.usage.uses import uncounted


class SyncState(NamedTuple):
    """What only the daemon can tell."""

    position: Callable[[], object]  # differs after anything was written, erased or voided
    remotes: Callable[[], Sequence[Value]]


class Dashboard(Listing):
    def __init__(self, project: Project, sync: SyncState) -> None:
        super().__init__(project)
        self.position, self.remote_states = sync

    def summary(self) -> Json:
        """What every view needs. Unlike `status`, it does not read every entry."""
        with self.project.reading() as views:
            conflicts = sum(len(view.disputes()) for view in views)
        return {
            "root": str(self.project.root),
            "version": memsync.__version__,
            "kinds": [*KINDS],
            "conflicts": conflicts,
            "proposals": len(list_proposals(self.project)),
            "members": list_members(self.project),
            "remotes": self.remote_states(),
        }

    def found(self, query: str = "", limit: int = 20, **how: Any) -> Found:
        return find_entries(self.project, query, limit=limit, **how)

    def activity(self, limit: int = PAGE, **which: Any) -> builtins.list[Change]:
        return recent_changes(self.project, limit=limit, **which)

    def detail(self, id: str, offset: int = 0, limit: int = PAGE) -> Json:
        entry = show_entry(self.project, id)
        versions = [] if entry.scope == "repo" else entry_history(self.project, entry.id)
        texts = {version.rev: version.text for version in versions}
        history = [
            each.to_json()
            | {"diff": line_diff(texts.get(each.parents[0], "") if each.parents else "", each.text)}
            for each in versions[-offset - limit : -offset or None]
        ]
        ties = {
            "link": links_of(Reader(self.project), entry),
            "supersedes": self._succession(entry),
        }
        links = [
            {"id": each.id, "relation": name, "direction": direction, "headline": headline(each)}
            for name, both_ways in ties.items()
            for direction, linked in zip(("out", "in"), both_ways, strict=True)
            for each in linked
        ]
        more = {"linked": links, "revisions": len(versions), "history": history}
        more |= {"versions": _compared(entry.versions)} if entry.versions else {}
        return entry.to_json() | {"html": html(entry.text)} | more

    def _succession(self, entry: Entry) -> tuple[builtins.list[Entry], builtins.list[Entry]]:
        with self.project.reading() as views:
            own = [view for view in views if view.scope == entry.scope]
            older = [v.entry(row) for v in own for row in map(v.row, entry.supersedes) if row]
            return older, [v.entry(row) for v in own for row in v.successors(entry.id)]

    def disputes(self, offset: int = 0, limit: int = PAGE) -> builtins.list[Json]:
        shown = list_conflicts(self.project)[offset : offset + limit]
        return [{"id": each.id, "versions": _compared(each.versions)} for each in shown]

    def queue(self, offset: int = 0, limit: int = PAGE) -> builtins.list[Json]:
        shown = []
        for proposal in list_proposals(self.project)[offset : offset + limit]:
            with self.project.reading() as views:
                replaced = [proposal.target] if proposal.target else proposal.supersedes
                rows = (view.row(id_) for id_ in replaced for view in views)
                before = "\n".join(row.state["text"] for row in rows if row)
            after = "" if proposal.action == "archive" else proposal.text
            shown.append(proposal.to_json() | {"diff": line_diff(before, after)})
        return shown

    def drawn(self, path: str = ".") -> Json:
        target = self.project.checkout.relative(path)
        imports = with_code(self.project, lambda view: view.dependencies())
        shown = drawing(imports, git_history(self.project).churn(), target)
        if not shown["nodes"] and not os.path.exists(self.project.root / target):
            raise MemsyncError(
                "not_found", f"there is no file or folder {target}", "check the path"
            )
        return shown

    def blast(self, path: str = ".") -> Json:
        return impact_of(self.project, path).to_json() | {"risk": risk_of(self.project, path)}

    def preview(self, task: str = "", path: str = ".", budget: int | None = None) -> Packet:
        """What `context` would give, with no trace in the counts or for `outcome` to judge."""
        with uncounted():
            return build_packet(self.project, task, path, budget, "auto", is_noted=False)

    def spending(self) -> Json:
        days = [
            {"day": day, "packets": packets, "compiled": compiled, "saved": saved}
            for day, (packets, compiled, saved) in Usage(self.project.checkout.local).days().items()
        ]
        return packet_stats(self.project).to_json() | {"days": days}

    def create(self, text: str = "", **fields: Any) -> Added:
        return add_entry(self.project, text, **fields)

    def amend(self, id: str, **fields: Any) -> Entry:
        if "text" in fields and "based_on" not in fields:
            hint = "give the text that you started from, so that nobody's edit is undone"
            raise MemsyncError("invalid", "a new `text` needs `based_on`", hint)
        return edit_entry(self.project, id, **fields)

    def go_back(self, id: str, rev: str = "") -> Entry:
        return revert_entry(self.project, id, _needed("rev", rev))

    def switch_off(self, key: str = "", **where: Any) -> Entry:
        return disable_entry(self.project, _needed("key", key), **where)


def _needed(name: str, value: str) -> str:
    if not value.strip():
        raise MemsyncError("invalid", f"this route needs `{name}`", "add it, and try again")
    return value


def _compared(versions: Sequence[Version]) -> builtins.list[Json]:
    return [
        each.to_json() | {"diff": line_diff(versions[0 if at else -1].text, each.text)}
        for at, each in enumerate(versions)
    ]
