"""Adds an entry. The helpers follow `add_entry` in the order in which it calls them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

from memsync.brain.entry import Entry
from memsync.brain.guard import check_superseding, key_taken
from memsync.brain.layers import layers_above
from memsync.brain.moves import kept_apart
from memsync.brain.state import State, changed, checked, field, is_active
from memsync.brain.view import View
from memsync.entries.periods import parse_past_date
from memsync.entries.relations import find_relations
from memsync.errors import MemsyncError
from memsync.project.project import Project
from memsync.project.results import Added
from memsync.project.text_indexes import brain_indexes
from memsync.project.views import Views
from memsync.search import Hit
from memsync.search.ranking import SIMILARITY, similar

Folder = str | PathLike[str]


def add_entry(
    project: Project,
    text: str | PathLike[str],
    *,
    kind: str = "note",
    title: str | None = None,
    layer: Folder | None = None,
    key: str | None = None,
    extend: bool = False,
    lock: bool = False,
    tags: Iterable[str] = (),
    files: Iterable[str] = (),
    private: bool = False,
    personal: bool = False,
    supersedes: str | None = None,
    pin: bool = False,
    confidence: float = 1.0,
    date: str | None = None,
    allow_secret: bool = False,
) -> Added:
    """Adds an entry, and returns once it is on disk. `Workspace.add` describes the arguments."""
    # Check what was given, and build the entry's state. No lock is held yet.
    when = None if date is None else parse_past_date(date)
    if personal:
        if private or lock or layer is not None:
            raise MemsyncError(
                "invalid",
                "a personal entry holds everywhere, and cannot be private, locked or in a layer",
                "leave out either --personal, or --private, --layer and --lock",
            )
        layer = project.root
    resource = None
    if isinstance(text, PathLike):
        from memsync.entries.resources import Resource  # noqa: PLC0415 - loads subprocess and logging

        resource = Resource(project.checkout, text, kind, has_layer=layer is not None)
        text = resource.parts[0]
    fields = checked(text=text, kind=kind, title=title, key=key, tags=tags, files=files)
    fields |= checked(
        layer=layer_for(project, layer), locked=lock, pinned=pin, confidence=confidence
    )
    state = changed({}, mode="extend" if extend else "override", **fields)
    similar = similar_entries(project, state["text"])  # before it could match itself

    # Write it in one transaction, which commits when this block ends.
    with project.changing(personal=personal) as views:
        if personal:
            view = project.personal.required(views.personal)
        else:
            view = views.private if private else views.team
        writer = project.editor(views, view, allow_secret)
        if "key" in state:
            state = changed(state, key=key_for(project, views, state["key"]))
            state = project.repo.with_anchor(views, state)
        if supersedes is not None:
            old_view, old = project.stored(views, supersedes)
            check_superseding(view, old_view, old, state)
            writer.retire(old, "superseded")
            state = changed(state, supersedes=[old.id])
        state = claim_key(project, view, state)
        if resource:
            id_, action = resource.save(views, writer, state, when)
        else:
            # The writer checks for secrets and locks, then appends a signed revision to the log.
            id_, written = writer.add(state, date=when)
            action = "added" if written else "unchanged"
        entry = entry_in(view, id_)
    return Added(action=action, entry=entry, **relations_to(project, entry, similar))


def layer_for(project: Project, typed: Folder | None) -> str:
    """Returns the layer that was typed or, by default, the package around the working directory."""
    if typed is not None:
        return project.checkout.layer(typed)
    cwd = project.checkout.relative(".")
    if cwd == ".":
        return cwd
    from memsync.project.packages import nearest_package  # noqa: PLC0415 - loads tomllib and json

    return nearest_package(project.root, cwd, project.checkout.cache)


def key_for(project: Project, views: Views, key: str | None) -> str | None:
    """Returns the key to store. The start of an entry's id becomes the whole id."""
    if key and len(key) >= 8 and not key.strip("0123456789abcdef"):
        with suppress(MemsyncError):
            found = project.lookup(views, key)
            return found if isinstance(found, str) else found[1].id
    return key


def claim_key(project: Project, view: View, state: State, own_id: str = "") -> State:
    """Returns the state to write, or refuses a key taken on the other side of a `layers move`.

    Where both folders are in use, each may have the key, and the returned state says so.
    """
    layer, has_folder = state["layer"], project.checkout.has_folder
    for row in view.with_key(state["key"]) if "key" in state and is_active(state) else ():
        if row.id != own_id and row.state["layer"] != layer == project.here(view, row).layer:
            raise key_taken(layer, row)
    others = [row for row in view.across_moves(state) if row.id != own_id]
    for row in others:
        if not (has_folder(layer) and has_folder(row.state["layer"])):
            raise key_taken(row.state["layer"], row)
    return kept_apart(state) if others else state


def entry_in(view: View, id_: str) -> Entry:
    """Returns the entry that was just written, or raises if that very revision was once erased."""
    row = view.row(id_)
    if row is None:
        raise MemsyncError(
            "erased", "an admin erased that very revision", "word it differently, or leave it out"
        )
    return view.entry(row)


def similar_entries(project: Project, text: str) -> list[Hit]:
    """Returns the stored entries whose words are most like this text."""

    # In a short text, "do not" for "always" is most of the words.
    floor = 0.25 if len(text) <= 60 else SIMILARITY
    with project.reading() as views:
        try:
            return similar(brain_indexes(project.store, views), text, limit=8, floor=floor)
        except MemsyncError:  # only ever a suggestion, so it must not stand in a write's way
            return []


def relations_to(project: Project, entry: Entry, hits: Sequence[Hit]) -> dict[str, Any]:
    """Returns the `similar` and `relations` fields of the result for a new entry."""
    scores = {h.id: h.score for h in hits if h.id != entry.id and h.id not in entry.supersedes}
    if not scores:
        return {"similar": (), "relations": ()}

    found = find_relations(project, entry, scores)
    return {"similar": tuple(each.id for each in found), "relations": found}


def disable_entry(
    project: Project, key: str, *, layer: Folder | None = None, private: bool = False
) -> Entry:
    """Switches off an inherited entry, named by its key or id, from `layer` down."""
    fields = checked(layer=layer_for(project, layer), key=key)
    folder, above = fields["layer"], layers_above(fields["layer"])
    project.repo.refresh()
    with project.changing() as views:
        view = views.private if private else views.team
        name = fields["key"] or ""
        rows = [r for v in views for r in v.with_key(name) if r.state["layer"] in above]
        rows = [row for row in rows if project.repo.current_key(row.state) == name]
        targets = [views.team.entry(row) for row in rows] or _inherited_by_id(
            project, views, name, above
        )
        name = name if rows else targets[0].id
        kind = min(targets, key=lambda entry: above.index(entry.layer)).kind
        state = changed({}, text="", kind=kind, layer=folder, key=name, mode="disable")
        state, writer = project.repo.with_anchor(views, state), project.editor(views, view)
        for own in list(view.with_key(state["key"], folder)):
            if field(own.state, "mode") == "disable":
                return view.entry(own)
            writer.retire(own, "superseded")
            state = changed(state, supersedes=[*field(state, "supersedes"), own.id])
        return entry_in(view, writer.add(claim_key(project, view, state))[0])


def _inherited_by_id(project: Project, views: Views, typed: str, above: list[str]) -> list[Entry]:
    with suppress(MemsyncError):
        found = project.lookup(views, typed)
        entry = project.repo.entry(found) if isinstance(found, str) else found[0].entry(found[1])
        if entry.layer in above:
            return [entry]
    raise MemsyncError(
        "unknown_id",
        f"the layer {above[-1]} inherits no entry with the key or id {typed!r}",
        "`memsync effective` shows what applies there",
    )
