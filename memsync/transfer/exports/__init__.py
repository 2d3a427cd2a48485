"""Writes the team's entries into the files that editors load by themselves."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property

from memsync.brain.entry import Entry
from memsync.brain.layers import layers_above
from memsync.brain.masking import masked_entry
from memsync.brain.moves import place_here
from memsync.brain.state import is_active
from memsync.brain.value import Value
from memsync.brain.view import Row, View
from memsync.entries.read import list_entries
from memsync.errors import MemsyncError
from memsync.instructions.promoted import comparable, mark
from memsync.instructions.tree import Tree
from memsync.project.project import Project
from memsync.project.results import FileChange
from memsync.system.files import locked
from memsync.transfer.exports.budget import CAP
from memsync.transfer.exports.items import NEVER, Item, items_of
from memsync.transfer.exports.pages import Page, Pages
from memsync.transfer.exports.plan import (
    AGENTS,
    CLAUDE,
    FORMATS,
    SHARED,
    WHOLE,
    Plan,
    file_in,
    imports_agents,
    pointer_to_agents,
)

__all__ = ["FORMATS", "Exported", "Exporter"]


class Exported(Value):
    files: tuple[FileChange, ...]
    notes: tuple[str, ...]


class Exporter:
    def __init__(self, project: Project) -> None:
        self.project = project

    def export(
        self, formats: Collection[str] = (), *, check: bool = False, remove: bool = False
    ) -> Exported:
        """Write or `remove` these formats; with none, those that are exported already."""
        with self._alone(not check):
            run = _Run(self)
            run.export(set(formats), remove)
            return run.finish(write=not check)

    def is_behind_on(self, entries: Collection[str]) -> bool:
        """Whether an exported file says something of these entries that an export would not."""
        run, marks = _Run(self), {*filter(None, map(mark, entries))}

        def said(page: Page) -> list[str]:
            sections = re.split(r"(?m)^(?=.*<!-- memsync:)", page.generated)
            return [each.strip() for each in sections if any(m in each for m in marks)]

        before = [(page, old) for page, _ in run.exported() if (old := said(page))]
        if before:
            run.export(set(), remove=False)
        return any(said(page) != old for page, old in before)

    def promote(self, id: str) -> Exported:
        """Copy a team entry into its layer's AGENTS.md, outside our block.

        It stays active, for the branches that lack the commit.
        """
        with self.project.reading() as views:
            view, row = self.project.stored(views, id)
            entry = view.entry(row)
        _check_promotable(entry)
        with self._alone(True):
            run = _Run(self)
            items = (item for item in self._team_items(entry.id) if item.entry.id == entry.id)
            item = next((item for item in items if run.has_folder(item.entry.layer)), None)
            if item is None:
                raise MemsyncError(
                    "invalid",
                    f"entry {entry.id[:8]} has no effect in this checkout's {entry.layer}",
                    "the folder may be missing here, or the entry overridden: "
                    "see `memsync effective --explain`",
                )
            run.promote([item])
            run.export(set(), remove=False)
            run.notes.append(
                "the entry stays active for branches that lack this change; "
                f"once it is merged everywhere, run `memsync archive {entry.id[:8]}`"
            )
            return run.finish(write=True)

    def promote_all(self, *, dry_run: bool = False) -> Exported:
        """Promotes every team entry and removes all exports. The store stays as it is."""
        with self._alone(not dry_run):
            run = _Run(self, keep_homeless=True)
            run.promote(run.items)
            run.export(set(), remove=True)
            run.point_claude()
            others = sum(
                len(list_entries(self.project, scope=scope)) for scope in ("private", "personal")
            )
            others += sum(
                len(list_entries(self.project, scope="team", kind=kind)) for kind in NEVER
            )
            run.notes.append(
                f"private entries, resources, handoffs and episodes ({others:,} here), proposals "
                "and history are not written to shared files; they stay in the store, and "
                "`memsync export --jsonl FILE --private` saves them all"
            )
            return run.finish(write=not dry_run)

    def _alone(self, writes: bool) -> AbstractContextManager[None]:
        return locked(self.project.checkout.store / "export.lock") if writes else nullcontext()

    def _team_layers(self) -> set[str]:
        """Those that may have a block, even in a file that git ignores."""
        with self.project.reading() as views:
            inactive = views.team.holding("status")
            return {*views.team.layer_sizes(), *(row.state["layer"] for row in inactive)}

    def _team_items(self, around: str | None = None) -> list[Item]:
        """Each in every layer that it claims here. All, or one entry and those that bear on it."""
        entries = []
        with self.project.reading() as views:
            for row in _relatives(views.team, around) if around else views.team.all():
                states = [state for state in (*row.states(), row.state) if is_active(state)]
                places = dict(
                    place_here(state, self.project.checkout.has_folder) for state in states
                )
                for layer, files in places.items() if row.active else ():
                    entry = masked_entry(views.team.entry(row))
                    entries.append(entry._replace(layer=layer, files=files))
            self.project.repo.refresh()
            by_key = self.project.repo.by_key([views.team])
        sections = {key: each for key, each in by_key.items() if not each.personal}
        return items_of(entries, sections)


class _Run:
    """One command's changes, which reach the disk only at the end."""

    def __init__(self, exporter: Exporter, keep_homeless: bool = False) -> None:
        self.pages, self.notes = Pages(exporter.project.root), list[str]()
        self._exporter, self._keep_homeless = exporter, keep_homeless
        self.has_folder = cache(exporter.project.checkout.has_folder)
        tree = Tree(str(exporter.project.root))
        tree.update()
        self._files = tree.files()
        self._folders = {_folder(f) for f in self._files if posixpath.basename(f) == AGENTS}
        self._layers = {".", *filter(self.has_folder, exporter._team_layers())}

    @cached_property
    def items(self) -> list[Item]:
        """This reads every team entry, so only a job that needs them all asks."""
        items = self._exporter._team_items()
        missing = {item.entry.layer for item in items if not self.has_folder(item.entry.layer)}
        if self._keep_homeless or not missing:
            return items
        self.notes.append(f"left out, as this checkout lacks them: {_some(missing)}")
        return [item for item in items if item.entry.layer not in missing]

    def export(self, asked: set[str], remove: bool) -> None:
        found = dict(self.exported())
        present = {form for forms in found.values() for form in forms}
        asked = asked or present
        kept = present - asked if remove else present | asked
        # What these hold depends on each other. Nothing depends on Cursor's or Copilot's.
        tied = {"agents-md", "claude", "cursor", "copilot"}
        touched = asked | tied if asked & ({"agents-md", "claude"} if remove else tied) else asked
        plan = Plan(self.pages, self.items if kept else (), kept, self._folders)
        for page in {*found, *plan.formats}:
            if touched.intersection([*found.get(page, ()), *plan.formats.get(page, ())]):
                plan.apply(page)
        if "agents-md" in touched and (repeated := plan.repeated()):
            self.notes.append(
                f"AGENTS.md now also has what was imported from {_some(repeated)}; an editor that "
                "loads both sees it twice, so delete that text there"
            )
        if "aider" in kept - present:
            self.notes.append("aider loads it with `--read CONVENTIONS.md`")

    def promote(self, items: list[Item]) -> None:
        homes: dict[str, list[Item]] = {}
        for item in items:
            homes.setdefault(self._home(item.entry.layer), []).append(item)
        for layer, own in homes.items():
            page = self.pages.at(file_in(layer, AGENTS))
            page.check_open_end()
            if page.problem:
                message = f"{page.path} {page.problem}"
                raise MemsyncError("unusable_file", message, "nothing was changed; mend it first")
            said, page.wanted = comparable(page.own), True
            if news := [item.render(2, layer) for item in own if not item.is_in(said)]:
                page.append("\n\n".join(news))

    def point_claude(self) -> None:
        """Where Claude Code would miss the promoted entries, have a CLAUDE.md import them."""
        layers = {item.entry.layer for item in self.items}
        for folder in filter(self._is_hidden, set(map(self._home, layers))):
            page = self.pages.at(file_in(folder, CLAUDE))
            page.check_open_end()
            page.wanted = True
            if not page.problem:
                page.append(pointer_to_agents(self.pages, folder))

    def finish(self, *, write: bool) -> Exported:
        self.notes += self._warnings()
        return Exported(files=tuple(self.pages.save(write=write)), notes=tuple(self.notes))

    def exported(self) -> Iterator[tuple[Page, list[str]]]:
        """Each page that has a block of ours or is ours, with the formats that it serves."""
        names = {posixpath.basename(path).lower(): form for form, path in SHARED.items()}
        layered = (file_in(at, name) for at in self._layers for name in (AGENTS, CLAUDE))
        for path in sorted({*self._files, *SHARED.values(), *layered}):
            if form := names.get(posixpath.basename(path).lower()):
                page = self.pages.at(path)
                if page.begin_mark:
                    words = re.findall(r"[\w-]+", page.begin_mark)
                    yield page, [each for each in FORMATS if each in words] or [form]
        for form, (folder, ending) in WHOLE.items():
            for name in self.pages.names_in(folder):
                if name.lower().startswith("memsync") and name.lower().endswith(ending):
                    page = self.pages.at(f"{folder}/{name}")
                    if page.is_generated:
                        yield page, [form]

    def _home(self, layer: str) -> str:
        return [at for at in layers_above(layer) if self.has_folder(at)][-1]

    def _is_hidden(self, folder: str) -> bool:
        """Claude Code loads no AGENTS.md unasked where it finds a CLAUDE.md, there or above."""
        at, names = self.pages.at, (CLAUDE, f".claude/{CLAUDE}")
        claudes = (file_in(above, name) for above in layers_above(folder) for name in names)
        points = "\n@agents.md" in (at(file_in(folder, CLAUDE)).text or "").lower()
        return any(at(each).text is not None for each in claudes) and not (
            points or imports_agents(self.pages, folder)
        )

    def _warnings(self) -> Iterator[str]:
        """Where an editor will not see an AGENTS.md."""
        at = self.pages.at
        folders = {f for f in {*self._folders, *self._layers} if at(file_in(f, AGENTS)).text}
        if not any(
            at(file_in(f, name)).wanted for f in folders | {"."} for name in (AGENTS, CLAUDE)
        ):
            return
        hidden, full, replaced = set(), set(), set()
        for folder in folders:
            path, above = file_in(folder, AGENTS), layers_above(folder)
            if self._is_hidden(folder):
                hidden.add(path)
            if sum(len((at(file_in(f, AGENTS)).text or "").encode()) for f in above) > CAP:
                full.add(path)
            if "AGENTS.override.md" in self.pages.names_in(folder):
                replaced.add(path)
        if hidden:
            yield (
                f"a CLAUDE.md hides these from Claude Code: {_some(hidden)}; beside each, put a "
                "CLAUDE.md that says @AGENTS.md (`export --claude` does, in layers with entries)"
            )
        if full:
            yield f"with the files above them, these pass Codex's limit of 32 KiB: {_some(full)}"
        if replaced:
            yield f"Codex reads AGENTS.override.md in place of: {_some(replaced)}"


def _relatives(view: View, entry: str) -> list[Row]:
    """In id order, the rows that a chain of keys and ids ties to an entry, and its own."""
    rows: dict[str, Row] = {}
    names, known = [entry], {entry}
    for name in names:
        for row in filter(None, (view.row(name), *view.with_key(name))):
            rows[row.id] = row
            names += (new := {row.id, row.state.get("key", row.id)} - known)
            known |= new
    return [rows[id_] for id_ in sorted(rows)]


def _check_promotable(entry: Entry) -> None:
    name = f"entry {entry.id[:8]}"
    if entry.scope != "team":
        hint = "add its text as a team entry first"
        raise MemsyncError("invalid", f"{name} is {entry.scope}, and AGENTS.md is shared", hint)
    if entry.status != "active":
        raise MemsyncError("invalid", f"{name} is {entry.status}", "promote an active entry")
    if entry.kind in NEVER:
        hint = "change its kind with `memsync edit ID --kind note`"
        raise MemsyncError("invalid", f"{name} is of the unexported kind {entry.kind}", hint)
    if entry.disputed:
        raise MemsyncError("disputed", f"{name} is disputed", "settle it with `memsync resolve`")


def _folder(path: str) -> str:
    return posixpath.dirname(path) or "."


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
