"""A workspace as an assistant may use it. None of this is public.

An assistant adds and edits ordinary entries. What is always loaded, what hides or replaces another
entry, and taking one away need a person, so they become proposals. It never locks an entry, and
never passes the secret check.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from memsync.brain import guard
from memsync.brain.entry import Entry
from memsync.brain.history import History
from memsync.brain.kinds import KINDS
from memsync.brain.layers import layers_above
from memsync.brain.masking import with_credentials_of
from memsync.brain.proposals import Terms, finding_field, with_content
from memsync.brain.revision import is_entry_id
from memsync.brain.state import State, changed, checked, field
from memsync.brain.value import Value
from memsync.brain.view import Row, View
from memsync.entries.add import Folder, entry_in, key_for, layer_for, relations_to, similar_entries
from memsync.entries.proposals import earlier, submit_proposal
from memsync.errors import MemsyncError
from memsync.project import settings
from memsync.project.project import Project
from memsync.project.results import Relation
from memsync.project.views import Views

_MORE = re.compile(r"\(more: (?:memory_get|memsync show) \w{8}(?: with offset \d+)?\)")


class Written(Value):
    action: str  # added, updated, unchanged or proposed
    entry: Entry  # if proposed, the proposal
    similar: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()


class Assistant:
    def __init__(self, project: Project) -> None:
        self.project = project

    def remember(
        self,
        text: str,
        *,
        kind: str = "note",
        title: str | None = None,
        layer: Folder | None = None,
        key: str | None = None,
        tags: Iterable[str] = (),
        files: Iterable[str] = (),
        private: bool = False,
        supersedes: str | None = None,
        pin: bool = False,
    ) -> Written:
        """As `add`."""
        fields = checked(text=text, kind=kind, title=title, key=key, tags=tags, files=files)
        state = changed({}, **fields, **checked(layer=layer_for(self.project, layer), pinned=pin))
        private = checked(pinned=private)["pinned"]
        similar = similar_entries(self.project, state["text"])
        with self.project.changing() as views:
            view = views.private if private else views.team
            editor = self.project.editor(views, view)
            state = changed(state, key=key_for(self.project, views, field(state, "key")))
            twin = editor.twin(state)
            if supersedes is not None:
                home, old = self.project.stored(views, supersedes)
                state = _without_loss(state, old.state)
                twin = editor.twin(state)
                guard.check_superseding(view, home, old, state)
                if twin and old.id in (twin.id, *field(twin.state, "supersedes")):
                    return Written(action="unchanged", entry=view.entry(twin))
                done = self._suggest(views, view, state, "supersede", _in_use(old))
            elif not self._needs_review(views, view, state, *([twin.state] if twin else [])):
                id_, written = editor.add(state)
                action = "unchanged" if not written else "updated" if twin else "added"
                done = Written(action=action, entry=entry_in(view, id_))
            elif twin and (field(twin.state, "pinned") or not pin):
                done = Written(action="unchanged", entry=view.entry(twin))
            else:
                guard.check_key(view, views.team, twin.id if twin else "", state, ())
                done = self._suggest(views, view, state, "add")
        return done._replace(**relations_to(self.project, done.entry, similar))

    def update(
        self,
        id: str,
        *,
        text: str | None = None,
        title: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        untags: Iterable[str] = (),
        files: Iterable[str] | None = None,
        pin: bool | None = None,
        read_at: Callable[[str], int] | None = None,
    ) -> Written:
        """As `edit`. `read_at` gives the time, in ms, at which the assistant last read an entry."""
        given: dict[str, Any] = {"text": text, "title": title, "kind": kind}
        given |= {"files": files, "pinned": pin}
        fields = checked(**{name: value for name, value in given.items() if value is not None})
        more, fewer = checked(tags=tags)["tags"], checked(tags=untags)["tags"]
        with self.project.changing() as views:
            view, row = self.project.stored(views, id)
            now = checked(tags={*field(_in_use(row).state, "tags"), *more} - set(fewer))
            state = _without_loss(changed(row.state, **fields, **now), row.state)
            if state == row.state:
                return Written(action="unchanged", entry=view.entry(row))
            if read_at:
                _check_was_read(History(view, row.id), row, fields, read_at(row.id))
            if self._needs_review(views, view, state, row.state):
                return self._suggest(views, view, with_content({}, state), "edit", row)
            self.project.editor(views, view).edit(row, state)
            return Written(action="updated", entry=entry_in(view, row.id))

    def retire(self, id: str, *, reason: str = "") -> Written:
        """Propose to archive an entry."""
        with self.project.changing() as views:
            view, row = self.project.stored(views, id)
            if field(row.state, "status") in ("archived", "superseded"):
                return Written(action="unchanged", entry=view.entry(row))
            text = checked(text=reason)["text"] or f"Archive entry {row.id[:8]}."
            state = changed({}, text=text, kind=row.state["kind"], layer=row.state["layer"])
            return self._suggest(views, view, state, "archive", _in_use(row))

    def _needs_review(self, views: Views, view: View, *states: State) -> bool:
        return any(self._is_guarded(views, view, state) for state in states) or bool(
            settings.load(self.project.checkout)["assistant.review"]
        )

    def _is_guarded(self, views: Views, view: View, state: State) -> bool:
        kind, key = KINDS.get(state["kind"]), state.get("key")
        if kind is None or kind.memory == "core" or field(state, "mode") == "disable":
            return True
        if any(field(state, name) for name in ("pinned", "locked", "supersedes")):
            return True
        if key is None or field(state, "mode") == "extend":
            return False
        if is_entry_id(key) and (any(v.row(key) for v in views) or key in self.project.repo.ids()):
            return True
        *outer, own = layers_above(state["layer"])
        places = [(each, layer) for each in views for layer in outer]
        places += [(views.team, own)] if view is views.private else []
        places += [(views.personal, ".")] if views.personal and view is not views.personal else []
        return any(any(each.with_key(key, layer)) for each, layer in places)

    def _suggest(
        self, views: Views, view: View, state: State, action: str, target: Row | None = None
    ) -> Written:
        """It stays in the scope of what it is about, so that nothing private is shared."""
        terms = Terms(self.project.via, action)
        if target:
            if target.disputed or view.rivals(target):
                raise MemsyncError(
                    "disputed",
                    f"entry {target.id[:8]} is disputed",
                    f"a person must settle it first, with `memsync resolve {target.id[:8]}`",
                )
            terms = terms._replace(target=target.id, base=tuple(h.hex() for h in target.parents))
        said = [] if action == "archive" else [state]
        state = changed(state, **{finding_field(action, terms.target, terms.base, *said): True})
        if (known := earlier(view, state)) is None:
            before = [changed(target.state, locked=False)] if target else []
            return Written(
                action="proposed",
                entry=submit_proposal(self.project, views, view, state, terms, before),
            )
        if known.active:
            return Written(action="unchanged", entry=view.entry(known))
        if field(known.state, "status") == "proposed":
            return Written(action="proposed", entry=view.entry(known))
        raise MemsyncError(
            "dismissed",
            f"this was proposed before, as {known.id[:8]}, and a person has set it aside",
            f"leave it out; the user can bring it back with `memsync restore {known.id[:8]}`",
        )


def _without_loss(new: State, old: State) -> State:
    """An assistant may have seen `old` masked or shortened, and must not write that over it."""
    if _MORE.search(new["text"]) and not _MORE.search(old["text"]):
        hint = "read all of it with memory_get, and change that text"
        raise MemsyncError("invalid", "that is a shortened form, and would lose the rest", hint)
    names = [name for name in ("text", "title") if name in new and name in old]
    return changed(new, **{name: with_credentials_of(old[name], new[name]) for name in names})


def _check_was_read(history: History, row: Row, names: Iterable[str], time: int) -> None:
    """Refuses to replace a field that has changed here since that time."""
    arrived = {id_: at for id_, at in history.learned().items() if id_ in history.nodes}
    time = max(time, min(arrived.values()))  # it cannot have been read before it was here
    known = {id_ for id_, at in arrived.items() if at <= time}
    heads = known - {parent for id_ in known for parent in history.graph.parents[id_]}
    read = history.shown(tuple(sorted(heads))).state
    if any(read.get(name) != row.state.get(name) for name in names):
        raise MemsyncError(
            "changed_meanwhile",
            f"entry {row.id[:8]} was changed since you read it",
            "read it again with memory_get, and redo your edit",
        )


def _in_use(row: Row) -> Row:
    if not row.active:
        status = field(row.state, "status")
        raise MemsyncError(
            "not_active",
            f"entry {row.id[:8]} is {status}, so only a person can change it",
            "add a new entry instead",
        )
    return row
