"""Handoffs: where work on a branch stands, for the next session or for a teammate.

One is an entry of kind `handoff`, tagged with its branch and, in the team's log, its addressee.
A person's clones share their private log, so a private one also names its clone.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from memsync.brain.entry import Entry, clipped
from memsync.brain.secrets import find_secrets, masked
from memsync.brain.state import State, changed, checked, field
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.handoffs.text import Notes
from memsync.log.chains import now
from memsync.log.roster import roster_of
from memsync.project.branches import BRANCH, FOLDER, branches, clone_of, place_of, tag
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.project.views import Views

DRAFTER = "agent:handoff"
ACCEPTED = "MEMSYNC_HANDOFF_ID"  # what `run` accepted is still open to the command that it runs
_TO = "to:"
_MINUTE, _DAY = 60_000, 86_400_000
_DRAFT_LASTS, _DRAFT_RESTS = 14 * _DAY, 10 * _MINUTE


def open_rows(project: Project, views: Views) -> list[tuple[View, Row]]:
    """Those addressed to this user or written for this branch, newest first, and then its draft."""
    rows = _of_this_branch(project.checkout, views.private)
    found = [(views.private, row) for row in rows if not _expired(row)]
    if not all(_is_draft(row) for _, row in found):
        found = [(view, row) for view, row in found if not _is_draft(row)]
    found += [(views.team, row) for row in views.team.handoffs(_addressee(views.private.name(b"")))]
    if (accepted := os.environ.get(ACCEPTED, "")).isalnum() and accepted.isascii():
        found += [(v, row) for v in views if (row := v.row(accepted[:64])) and not row.active]
    return sorted(found, key=lambda pair: (_is_draft(pair[1]), -_time(pair[1])))


def open_handoffs(project: Project, views: Views) -> list[Entry]:
    return [view.entry(row) for view, row in open_rows(project, views)]


def without_closed(project: Project, views: Views, entries: list[Entry]) -> list[Entry]:
    """Leaves out the handoffs of other branches, clones and people, and stale drafts."""
    placed = {e.id for e in entries if e.kind == "handoff" and _place_in(e.tags)}
    if placed:
        placed.difference_update(row.id for _, row in open_rows(project, views))
    return [entry for entry in entries if entry.id not in placed]


def more_open(count: int) -> str:
    """A line for whoever has accepted one handoff, if others still wait."""
    said = "1 more handoff is" if count == 1 else f"{count:,} more handoffs are"
    return f"{said} open: see `memsync handoff`" if count else ""


def is_for_someone_else(views: Views, row: Row) -> bool:
    """Whether it is a handoff that waits for a teammate."""
    tags = field(row.state, "tags") if row.state["kind"] == "handoff" else ()
    me = _addressee(views.private.name(b""))
    return me not in tags and any(each.startswith(_TO) for each in tags)


def write_handoff(
    project: Project,
    text: str,
    *,
    goal: str | None = None,
    next_steps: Iterable[str] = (),
    tasks: Iterable[str] = (),
    to: str | None = None,
) -> Entry:
    """Say where the work on this branch stands, in place of your last private handoff for it.

    One that is addressed `to` a teammate is a team entry, and stays until they accept it.
    Files that git has as changed are listed.
    """
    from memsync.handoffs.draft import changed_files  # noqa: PLC0415 - loads json

    if not (state := checked(text=text)["text"]):
        raise MemsyncError("invalid", "the text is empty", "say where the work stands")
    files = tuple(map(masked, changed_files(project.checkout)))
    aim = checked(text="" if goal is None else goal)["text"]
    if not aim and state.startswith("Goal: "):  # written out as we would show it
        aim, _, state = state.removeprefix("Goal: ").partition("\n")
    state = state.lstrip("\n").removeprefix("State: ")
    notes = Notes(aim, state, _items(next_steps), _items(tasks), files)
    if secret := next(find_secrets(notes.text("")), None):
        message = f"the handoff has what looks like a credential: {secret.kind}"
        raise MemsyncError("secret", message, "say where the secret is kept, not what it is")
    place = place_of(project.checkout)
    with project.changing() as views:
        private, earlier = views.private, _of_this_branch(project.checkout, views.private)
        if to is None:
            view, state = private, _state(notes, "Handoff", [place])
            editor, state = project.editor(views, view), _in_clone(state, project.checkout)
            same = (row.id for row in earlier if row.state == state and not _is_draft(row))
            id_ = next(same, None) or editor.create(state)
        else:
            name, me = _teammate(views.team, to), private.name(b"")
            state = _state(notes, f"Handoff from {me} to {name}", [place, _addressee(name)])
            view, earlier = views.team, [row for row in earlier if _is_draft(row)]
            id_, _ = project.editor(views, view).add(state)
        for row in earlier:
            if row.id != id_ and not row.disputed:
                project.editor(views, private).retire(row, "superseded")
        return _entry(view, id_)


def accept_handoff(project: Project) -> Entry | None:
    """Take over the first of the open handoffs, which closes it. `restore` opens it again."""
    if open_handoff(project) is None:
        return None
    with project.changing() as views:
        found = open_rows(project, views)
        if not found:
            return None
        # Inside `run`, the one that it accepted is still listed.
        view, row = min(found, key=lambda pair: not pair[1].active or _is_draft(pair[1]))
        project.editor(views, view).retire(row, "archived")
        return _entry(view, row.id)


def finalize_handoff(
    project: Project, transcript: str | os.PathLike[str] | None = None
) -> Entry | None:
    """Draft this branch's handoff from git and a transcript: by default, the folder's latest.

    One that was written is kept, and returned. With nothing to say there is none.
    """
    from memsync.handoffs.draft import notes_after  # noqa: PLC0415 - loads json

    file = None if transcript is None else project.checkout.cwd / transcript
    notes = notes_after(project.checkout, file, since=now() - _DAY)
    return save_draft(project, notes) if file else draft_after(project, notes)


def draft_after(project: Project, notes: Notes, accepted: Entry | None = None) -> Entry | None:
    """Git alone does not know what the work is for, so that is kept from the last handoff."""
    if not notes.goal:
        last = next((each for each in waiting_handoffs(project) if each.via == DRAFTER), None)
        if last and (old := Notes.read(last.text)).goal:
            notes = old._replace(files=notes.files) if notes.files else Notes()
        elif accepted and ((old := Notes.read(accepted.text)).goal or accepted.via != DRAFTER):
            goal = old.goal or clipped(" ".join(old.state.split()), 300)
            notes = old._replace(goal=goal, state=notes.state or old.state, files=notes.files)
    return save_draft(project, notes)


def open_handoff(project: Project) -> Entry | None:
    return next(iter(waiting_handoffs(project)), None)


def waiting_handoffs(project: Project) -> list[Entry]:
    with project.reading() as views:
        return open_handoffs(project, views)


def save_draft(
    project: Project, notes: Notes, *, midway: bool = False, aside: bool = False
) -> Entry | None:
    """The branch's handoff, after replacing its draft.

    The log only grows, so `midway` through a session a new state alone waits a while.
    A session that is an `aside` changed nothing, and leaves a recent draft of other work.
    """
    place = place_of(project.checkout)
    state = _state(notes, "Drafted handoff", [place], mask=True)
    state = _in_clone(state, project.checkout)
    alive = branches(project.checkout) if project.checkout.in_git else set()
    with project.writing() as views:
        view = views.private
        editor = project.editor(views, view, allow_secret=True, via=DRAFTER)  # it is masked
        for row in list(filter(_is_draft, view.in_group("handoff", "."))):
            own = _place_in(field(row.state, "tags"))
            is_gone = alive and own.startswith(BRANCH) and own not in {*alive, place}
            if _expired(row) or (is_gone and row.state.get("clone") == state["clone"]):
                editor.retire(row, "archived")
        last = min(_of_this_branch(project.checkout, view), key=_is_draft, default=None)
        if last is None:
            return _entry(view, editor.create(state)) if any(notes) else None
        old, new = Notes.read(last.state["text"]), Notes.read(state["text"])
        age = now() - _time(last)
        same_work = (old.goal, old.tasks, old.files) == (new.goal, new.tasks, new.files)
        waits = (midway and same_work and age < _DRAFT_RESTS) or (
            aside and old.goal not in ("", new.goal) and age < _DAY
        )
        if _is_draft(last) and any(notes) and not waits:
            editor.edit(last, state)
        return _entry(view, last.id)


def _state(notes: Notes, heading: str, tags: list[str], *, mask: bool = False) -> State:

    on = f" on branch {tags[0].removeprefix(BRANCH)}" if tags[0].startswith(BRANCH) else ""
    text = notes.text(f"{heading}{on}.")
    fields = checked(text=masked(text) if mask else text, tags=tags)
    return changed({}, kind="handoff", layer=".", **fields)


def _items(given: Iterable[str]) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    return tuple(text for item in items if (text := checked(text=item)["text"]))


def _in_clone(state: State, checkout: Checkout) -> State:
    return changed(state, clone=clone_of(checkout))


def _of_this_branch(checkout: Checkout, private: View) -> list[Row]:
    """This clone's handoffs for its branch, and those of clones that were moved or deleted.

    Another clone on a branch of the same name has other uncommitted work, and keeps its own.
    """
    here = clone_of(checkout)
    return [
        row
        for row in private.handoffs(place_of(checkout))
        if (clone := str(row.state.get("clone", here))) == here or not os.path.isdir(clone)
    ]


def _place_in(tags: Iterable[str]) -> str:
    return next((each for each in tags if each.startswith((BRANCH, FOLDER))), "")


def _addressee(name: str) -> str:
    return tag(_TO, name.casefold())


def _is_draft(row: Row) -> bool:
    """Whoever edits a draft makes it their own."""
    return all(head.credit.via == DRAFTER for head in row.heads)


def _time(row: Row) -> int:
    return max(head.credit.time for head in row.heads)


def _expired(row: Row) -> bool:
    return _is_draft(row) and now() - _time(row) > _DRAFT_LASTS


def _entry(view: View, id_: str) -> Entry:
    row = view.row(id_)
    assert row is not None  # it was read or written in this transaction
    return view.entry(row)


def _teammate(team: View, typed: str) -> str:
    """A reader could never close a handoff, so it must be someone who can write."""

    roster = roster_of(team.log)
    seats = [s for s in roster.seats.values() if s.parent is not None and s.role != "reader"]
    names = sorted({team.name(seat.id) for seat in seats if roster.is_current(seat.id)})
    for name in names:
        if _addressee(name) == _addressee(checked(name=typed)["name"] or ""):
            return name
    raise MemsyncError(
        "not_found",
        f"no admin or member of the team is called {typed[:100]!r}",
        f"use one of: {', '.join(names[:20])}; `memsync pull` fetches who has just joined",
    )
