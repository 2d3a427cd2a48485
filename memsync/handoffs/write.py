"""Writes the handoff that a person or an assistant gives, and accepts an open one."""

from __future__ import annotations

from collections.abc import Iterable

from memsync.brain.entry import Entry
from memsync.brain.secrets import find_secrets, masked
from memsync.brain.state import State, changed, checked
from memsync.brain.view import View
from memsync.errors import MemsyncError
from memsync.handoffs.listing import (
    addressee_tag,
    first_open_handoff,
    is_draft,
    open_rows,
    rows_of_branch,
)
from memsync.handoffs.notes import Notes
from memsync.log.roster import roster_of
from memsync.project.branches import BRANCH, clone_of, current_place_tag
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.system import git


def write_handoff(
    project: Project,
    text: str,
    *,
    goal: str | None = None,
    next_steps: Iterable[str] = (),
    tasks: Iterable[str] = (),
    to: str | None = None,
) -> Entry:
    """Stores a private handoff in place of the branch's last one, or a team one `to` a teammate."""
    if not (text := checked(text=text)["text"]):
        raise MemsyncError("invalid", "the text is empty", "say where the work stands")
    files = tuple(map(masked, changed_files(project.checkout)))
    goal = checked(text="" if goal is None else goal)["text"]
    if not goal and text.startswith("Goal: "):  # the caller wrote it in the layout of `Notes`
        goal, _, text = text.removeprefix("Goal: ").partition("\n")
    text = text.lstrip("\n").removeprefix("State: ")
    notes = Notes(goal or "", text, _checked_items(next_steps), _checked_items(tasks), files)
    if secret := next(find_secrets(notes.to_markdown("")), None):
        message = f"the handoff has what looks like a credential: {secret.kind}"
        raise MemsyncError("secret", message, "say where the secret is kept, not what it is")
    place = current_place_tag(project.checkout)
    with project.changing_entries() as views:
        private, earlier = views.private, rows_of_branch(project.checkout, views.private)
        if to is None:
            view, writer = private, project.writer(views, private)
            state = handoff_state(notes, "Handoff", [place])
            state = changed(state, clone=clone_of(project.checkout))
            same = (row.id for row in earlier if row.state == state and not is_draft(row))
            id_ = next(same, None) or writer.create(state)
        else:
            name, me = _find_teammate(views.team, to), private.name(b"")
            state = handoff_state(
                notes, f"Handoff from {me} to {name}", [place, addressee_tag(name)]
            )
            view, earlier = views.team, [row for row in earlier if is_draft(row)]
            id_, _ = project.writer(views, view).add(state)
        for row in earlier:
            if row.id != id_ and not row.disputed:
                project.writer(views, private).retire(row, "superseded")
        return stored_entry(view, id_)


def accept_handoff(project: Project) -> Entry | None:
    """Archives the first open handoff, and returns it."""
    if first_open_handoff(project) is None:
        return None
    with project.changing_entries() as views:
        found = open_rows(project, views)
        if not found:
            return None
        # Inside `memsync run`, the handoff that it accepted is still listed, so that comes last.
        view, row = min(found, key=lambda pair: not pair[1].active or is_draft(pair[1]))
        project.writer(views, view).retire(row, "archived")
        return stored_entry(view, row.id)


def handoff_state(notes: Notes, heading: str, tags: list[str], *, mask: bool = False) -> State:
    """Returns the fields of a handoff entry. The first tag is that of its branch or folder."""
    on = f" on branch {tags[0].removeprefix(BRANCH)}" if tags[0].startswith(BRANCH) else ""
    text = notes.to_markdown(f"{heading}{on}.")
    fields = checked(text=masked(text) if mask else text, tags=tags)
    return changed({}, kind="handoff", layer=".", **fields)


def changed_files(checkout: Checkout) -> list[str]:
    """Returns the paths that `git status` lists."""
    if not checkout.in_git:
        return []
    status = git.run_text(checkout.root, "status", "--porcelain", "-z", "--branch", "--no-renames")
    return [path for line in status.split("\0")[1:] if (path := line[3:]) not in ("", ".memsync/")]


def stored_entry(view: View, id_: str) -> Entry:
    row = view.row(id_)
    assert row is not None  # it was read or written in this transaction
    return view.entry(row)


def _checked_items(given: Iterable[str]) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    return tuple(text for item in items if (text := checked(text=item)["text"]))


def _find_teammate(team: View, typed: str) -> str:
    """Returns the name of the admin or member meant. A reader could never close a handoff."""
    roster = roster_of(team.log)
    seats = [s for s in roster.seats.values() if s.parent is not None and s.role != "reader"]
    names = sorted({team.name(seat.id) for seat in seats if roster.is_current(seat.id)})
    for name in names:
        if addressee_tag(name) == addressee_tag(checked(name=typed)["name"] or ""):
            return name
    raise MemsyncError(
        "not_found",
        f"no admin or member of the team is called {typed[:100]!r}",
        f"use one of: {', '.join(names[:20])}; `memsync pull` fetches who has just joined",
    )
