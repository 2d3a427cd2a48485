"""Handoffs: where work on a branch stands, for the next session or for a teammate.

One is an entry of kind `handoff`, tagged with its branch and, in the team's log, its addressee.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from memsync.brain.entry import Entry, clipped
from memsync.brain.state import State, changed, checked, field
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.workspace.project import Project, Views
from memsync.workspace.sessions.branches import BRANCH, FOLDER, branches, place_of, tag
from memsync.workspace.sessions.handoff_text import Notes

DRAFTER = "agent:handoff"
ACCEPTED = "MEMSYNC_HANDOFF_ID"  # what `run` accepted is still open to the command that it runs
_TO = "to:"
_MOST = 200  # of each log's newest handoffs are looked at
_MINUTE, _DAY = 60_000, 86_400_000
_DRAFT_LASTS, _DRAFT_RESTS = 14 * _DAY, 10 * _MINUTE


def open_handoff(project: Project, views: Views) -> Entry | None:
    """The newest written for this branch or addressed to this user; else the branch's draft."""
    place, me = place_of(project._checkout), _addressee(views.private.name(b""))
    found = [(views.private, row) for row in _tagged(views.private, place) if not _expired(row)]
    found += [(views.team, row) for row in _tagged(views.team, me)]
    if (accepted := os.environ.get(ACCEPTED, "")).isalnum() and accepted.isascii():
        found += [(view, row) for view in views if (row := view.row(accepted[:64]))]
    if not found:
        return None
    view, row = max(found, key=lambda pair: (not _is_draft(pair[1]), _time(pair[1])))
    return view.entry(row)


def without_closed(project: Project, views: Views, entries: list[Entry]) -> list[Entry]:
    """Leaves out the handoffs of other branches and other people, and stale drafts."""
    placed = {e.id for e in entries if e.kind == "handoff" and _place_in(e.tags)}
    if placed and (current := open_handoff(project, views)):
        placed.discard(current.id)
    return [entry for entry in entries if entry.id not in placed]


def is_for_someone_else(views: Views, row: Row) -> bool:
    """Whether it is a handoff that waits for a teammate."""
    tags = field(row.state, "tags") if row.state["kind"] == "handoff" else ()
    me = _addressee(views.private.name(b""))
    return me not in tags and any(each.startswith(_TO) for each in tags)


class Handoffs(Project):
    def write_handoff(
        self,
        text: str,
        *,
        goal: str | None = None,
        next_steps: Iterable[str] = (),
        tasks: Iterable[str] = (),
        to: str | None = None,
    ) -> Entry:
        """Say where the work on this branch stands, in place of your last handoff for it.

        It is private, unless `to` names a teammate. Files that git has as changed are listed.
        """
        from memsync.brain.secrets import find_secrets, masked
        from memsync.workspace.sessions.drafting import changed_files

        if not (state := checked(text=text)["text"]):
            raise MemsyncError("invalid", "the text is empty", "say where the work stands")
        files = tuple(map(masked, changed_files(self._checkout)))
        aim = checked(text="" if goal is None else goal)["text"]
        if not aim and state.startswith("Goal: "):  # written out as we would show it
            aim, _, state = state.removeprefix("Goal: ").partition("\n")
        state = state.lstrip("\n").removeprefix("State: ")
        notes = Notes(aim, state, _items(next_steps), _items(tasks), files)
        if secret := next(find_secrets(notes.text("")), None):
            message = f"the handoff has what looks like a credential: {secret.kind}"
            raise MemsyncError("secret", message, "say where the secret is kept, not what it is")
        place = place_of(self._checkout)
        with self._changing() as views:
            view, tags, heading = views.private, [place], "Handoff"
            earlier = [(view, row) for row in _tagged(view, place) if to is None or _is_draft(row)]
            if to is not None:
                name, me = _teammate(views.team, to), views.private.name(b"")
                view, heading = views.team, f"Handoff from {me} to {name}"
                tags.append(_addressee(name))
                rows = _tagged(view, *tags)
                earlier += [(view, r) for r in rows if view.author(r.heads[0].credit) == me]
            id_, _ = self._editor(views, view).add(_state(notes, heading, tags))
            for home, row in earlier:
                if row.id != id_ and not row.disputed:
                    self._editor(views, home).retire(row, "superseded")
            return _entry(view, id_)

    def accept_handoff(self) -> Entry | None:
        """Take over the open handoff, which closes it. `restore` opens it again."""
        if self._open_handoff() is None:
            return None
        with self._changing() as views:
            if (entry := open_handoff(self, views)) is None:
                return None
            view, row = self._stored(views, entry.id)
            self._editor(views, view).retire(row, "archived")
            return _entry(view, row.id)

    def finalize_handoff(self, transcript: str | os.PathLike[str] | None = None) -> Entry | None:
        """Draft this branch's handoff from git and a transcript: by default, the folder's latest.

        One that was written is kept, and returned. With nothing to say there is none.
        """
        from memsync.workspace.sessions.drafting import notes_after

        file = None if transcript is None else self._checkout.cwd / transcript
        notes = notes_after(self._checkout, file, since=now() - _DAY)
        return self._draft(notes) if file else self._draft_after(notes)

    def _draft_after(self, notes: Notes, accepted: Entry | None = None) -> Entry | None:
        """Git alone does not know what the work is for, so that is kept from the last handoff."""
        if not notes.goal:
            last = self._open_handoff()
            if last and last.via == DRAFTER and (old := Notes.read(last.text)).goal:
                notes = old._replace(files=notes.files) if notes.files else Notes()
            elif accepted and ((old := Notes.read(accepted.text)).goal or accepted.via != DRAFTER):
                goal = old.goal or clipped(" ".join(old.state.split()), 300)
                notes = old._replace(goal=goal, state=notes.state or old.state, files=notes.files)
        return self._draft(notes)

    def _open_handoff(self) -> Entry | None:
        with self._reading() as views:
            return open_handoff(self, views)

    def _draft(self, notes: Notes, *, midway: bool = False, aside: bool = False) -> Entry | None:
        """The branch's handoff, after replacing its draft.

        The log only grows, so `midway` through a session a new state alone waits a while.
        A session that is an `aside` changed nothing, and leaves a recent draft of other work.
        """
        place = place_of(self._checkout)
        state = _state(notes, "Drafted handoff", [place], mask=True)
        alive = branches(self._checkout) if self._checkout.in_git else set()
        with self._writing() as views:
            view = views.private
            editor = self._editor(views, view, allow_secret=True, via=DRAFTER)  # it is masked
            for row in list(filter(_is_draft, _tagged(view))):
                own = _place_in(field(row.state, "tags"))
                if _expired(row) or (
                    alive and own.startswith(BRANCH) and own not in {*alive, place}
                ):
                    editor.retire(row, "archived")
            last = min(_tagged(view, place), key=_is_draft, default=None)
            if last is None:
                return _entry(view, editor.add(state)[0]) if any(notes) else None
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
    from memsync.brain.secrets import masked

    on = f" on branch {tags[0].removeprefix(BRANCH)}" if tags[0].startswith(BRANCH) else ""
    text = notes.text(f"{heading}{on}.")
    fields = checked(text=masked(text) if mask else text, tags=tags)
    return changed({}, kind="handoff", layer=".", **fields)


def _items(given: Iterable[str]) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    return tuple(text for item in items if (text := checked(text=item)["text"]))


def _tagged(view: View, *tags: str) -> Iterator[Row]:
    rows = islice(view.in_group("handoff", "."), _MOST)
    return (row for row in rows if all(each in field(row.state, "tags") for each in tags))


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
    from memsync.log.roster import roster_of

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
