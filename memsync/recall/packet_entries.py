"""Gathers the entries that a packet may need, in time that does not grow with their number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.globs import matches
from memsync.brain.layers import layers_above
from memsync.brain.moves import is_within
from memsync.brain.view import Row, View
from memsync.entries.overrides import placed_entries, rows_tied_by_key
from memsync.entries.search import rank_episodes, search_in_mode
from memsync.entries.tiers import Tiers
from memsync.handoffs.listing import open_rows, without_closed
from memsync.project.project import Project
from memsync.project.repo_entries import is_shadowed
from memsync.project.text_indexes import entry_indexes, repo_index
from memsync.project.views import Views
from memsync.recall.applicability import Recalled, applicable
from memsync.recall.task import Task
from memsync.search import search

# How many of a layer's newest entries are read from each group, and of the layer as a whole.
_MAX_PER_GROUP = {
    "core": 500,
    "files": 2000,
    "gotcha": 25,
    "procedural": 15,
    "episodic": 25,
    "handoff": 50,
}
_MAX_PER_LAYER, _MAX_MATCHES = 40, 15
_FILE_NAME_MATCH = 0.7  # the match of an entry that names one of the task's files


class RecallResult(NamedTuple):
    entries: list[Recalled]
    mode: str  # the search mode that was used
    note: str | None  # a warning for the user
    unread: int  # how many older core entries were not looked at


def recall_entries(
    project: Project, task: Task, path: str, files: Sequence[str], mode: str, *, is_file: bool
) -> RecallResult:
    """Returns the entries that apply at `path` or to `files`, or that match the task there."""
    with project.reading() as views:
        found, used, note = _matching(project, views, task, path, files, mode, is_file)
        reader = project.repo_entries.tool or ""  # a person's packet may be piped to any tool
        sections = {
            id_: s for id_, s in project.repo_entries.sections().items() if s.is_for(reader)
        }
        rows = [(view, row) for id_ in found for view in views if (row := view.row(id_))]
        homes = {row.state["layer"] for _, row in rows}
        homes.update(sections[id_].layer for id_ in found if id_ in sections)
        folders = [] if is_file else [path, *sorted(h for h in homes if is_within(h, path))]
        task_layers = list(dict.fromkeys(at for p in (path, *files) for at in layers_above(p)))
        layers = list({*task_layers, *(at for folder in folders for at in layers_above(folder))})
        rows += _placed_rows(views, task_layers, files, task)
        rows += open_rows(project, views)
        tiers = Tiers(project.checkout, views)
        most_used = {row.id for at in (path, *files) for row in tiers.most_used(at)}
        rows += ((view, row) for id_ in most_used for view in views if (row := view.row(id_)))
        in_place = [
            project.repo_entries.entry(id_)
            for id_, section in sections.items()
            if section.status == "active"
            and (id_ in found or section.layer in task_layers)
            and not is_shadowed(section, views.team)
        ]
        aliases = project.repo_entries.aliases(
            view.entry(r) for view, r in rows if "source" in r.state
        )
        ids = {row.id for _, row in rows} | {entry.id for entry in in_place}
        related_rows = rows_tied_by_key(
            views, project.repo_entries.override_keys(views, ids, aliases)
        )
        entries: list[Entry] = (
            placed_entries(
                project.checkout, project.repo_entries, related_rows, sorted(layers, key=len)
            )
            + in_place
        )
        entries = without_closed(project, views, entries)
        recalled = [
            each._replace(life=tiers.of(each.entry.id) or each.life)
            for each in applicable(entries, found, folders, files, aliases)
        ]
        unread = _unread_core(views, task_layers, {row.id for _, row in related_rows})
    return RecallResult(recalled, used, note or project.personal.note, unread)


def _matching(
    project: Project,
    views: Views,
    task: Task,
    path: str,
    files: Sequence[str],
    mode: str,
    is_file: bool,
) -> tuple[dict[str, float], str, str | None]:
    """Returns each match's score by id, the search mode used, and any warning.

    An entry that names one of the files matches too.
    """
    indexes = [
        *entry_indexes(project.store, views),
        repo_index(project.checkout, project.repo_entries),
    ]
    above = layers_above(path)
    require = [["layer:" + layer for layer in above]] if is_file else []

    def described(id_: str) -> tuple[set[str], str]:
        if section := project.repo_entries.sections().get(id_):
            return {section.layer}, section.text
        row = next(filter(None, (view.row(id_) for view in views)), None)
        return (row.layers(), row.state["text"]) if row and row.active else (set(), "")

    def accept(id_: str) -> bool:
        return any(at in above or is_within(at, path) for at in described(id_)[0])

    by_keyword = partial(search, indexes, task.text, require=require, accept=accept)
    used, hits, note = search_in_mode(
        project, views, task.text, mode, _MAX_MATCHES, by_keyword, require, accept
    )
    hits = rank_episodes(views, task.text, hits, _MAX_MATCHES, by_keyword, accept)
    found = {hit.id: hit.score / hits[0].score for hit in hits}
    names = [file.rpartition("/")[2] for file in files if file.isprintable()]
    for hit in search(indexes, " ".join(names), limit=_MAX_MATCHES, require=require):
        if any(name in described(hit.id)[1] for name in names) and accept(hit.id):
            found[hit.id] = max(found.get(hit.id, 0), _FILE_NAME_MATCH)
    return found, used, note


def _unread_core(views: Views, layers: list[str], read: set[str]) -> int:
    ids = (id_ for view in views for layer in layers for id_ in view.ids_in_group("core", layer))
    return len(set(ids) - read)


def _placed_rows(
    views: Views, layers: list[str], files: Sequence[str], task: Task
) -> Iterator[tuple[View, Row]]:
    """Yields the entries that a packet may take for their place alone, with no matching word."""
    groups = ["core", "gotcha", "episodic", "handoff"] + ["procedural"] * task.asks_how
    for view in views:
        for layer in layers:
            rows = [
                row for g in groups for row in islice(view.in_group(g, layer), _MAX_PER_GROUP[g])
            ]
            rows += view.in_group("first", layer)
            if layer != "." or not task.text:
                rows += islice(view.in_layer(layer), _MAX_PER_LAYER)
            for row in islice(
                view.in_group("files", layer), _MAX_PER_GROUP["files"] if files else 0
            ):
                if "moved" in row.state or any(matches(row.state["files"], f) for f in files):
                    rows.append(row)
            yield from ((view, row) for row in rows)
