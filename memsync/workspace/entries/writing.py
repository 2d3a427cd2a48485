"""Adding and changing entries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any

from memsync.brain.entry import Entry
from memsync.brain.state import State, changed, checked, field, is_active
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.workspace.entries.finding import Finding
from memsync.workspace.project import Views, pick_revision
from memsync.workspace.results import Added

if TYPE_CHECKING:
    from memsync.search import Hit

Folder = str | PathLike[str]


class Writing(Finding):
    def add(
        self,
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
        """Remember something, by default in the nearest package. It is on disk on return.

        `date` is when it happened, and becomes its `created`. For a resource, `text` may be the
        `Path` of a text, Markdown or PDF file. A string is never taken for a file's name.
        """
        when = None
        if date is not None:
            from memsync.workspace.entries.dated import happened

            when = happened(date)
        if personal and (private or lock or layer is not None):
            raise MemsyncError(
                "invalid",
                "a personal entry holds everywhere, and cannot be private, locked or in a layer",
                "leave out either --personal, or --private, --layer and --lock",
            )
        layer = self.root if personal else layer
        resource = None
        if isinstance(text, PathLike):
            from memsync.workspace.entries.resources import Resource

            resource = Resource(self._checkout, text, kind, is_placed=layer is not None)
            text = resource.parts[0]
        fields = checked(text=text, kind=kind, title=title, key=key, tags=tags, files=files)
        fields |= checked(layer=self._layer(layer), locked=lock, pinned=pin, confidence=confidence)
        state = changed({}, mode="extend" if extend else "override", **fields)
        similar = self._similar(state["text"])
        with self._changing(personal=personal) as views:
            view = views.private if private else views.team
            view = self._personal.required(views.personal) if personal else view
            editor = self._editor(views, view, allow_secret)
            if "key" in state:
                state = changed(state, key=self._key(views, state["key"]))
            if supersedes is not None:
                from memsync.brain.guard import check_superseding

                home, old = self._stored(views, supersedes)
                check_superseding(view, home, old, state)
                editor.retire(old, "superseded")
                state = changed(state, supersedes=[old.id])
            self._check_moved_key(view, state)
            if resource:
                id_, action = resource.keep(views, editor, state, when)
            else:
                id_, written = editor.add(state, date=when)
                action = "added" if written else "unchanged"
            entry = entry_in(view, id_)
        return Added(action=action, entry=entry, **self._relations(entry, similar))

    def edit(
        self,
        id: str,
        *,
        text: str | None = None,
        title: str | None = None,
        kind: str | None = None,
        layer: Folder | None = None,
        key: str | None = None,
        extend: bool | None = None,
        lock: bool | None = None,
        tags: Iterable[str] = (),
        untags: Iterable[str] = (),
        files: Iterable[str] | None = None,
        pin: bool | None = None,
        confidence: float | None = None,
        based_on: str | None = None,
        allow_secret: bool = False,
    ) -> Entry:
        """Change what is given. An empty `title` or `key` removes it; `files` replaces all.

        `based_on` is the text that `text` was made from. If the entry's has changed since, the
        edit is refused rather than undo someone else's.
        """
        given: dict[str, Any] = {"text": text, "title": title, "kind": kind, "key": key}
        given |= {"files": files, "layer": None if layer is None else self._checkout.layer(layer)}
        given |= {"locked": lock, "pinned": pin, "confidence": confidence}
        fields = checked(**{name: value for name, value in given.items() if value is not None})
        fields |= {} if extend is None else {"mode": "extend" if extend else "override"}
        more, fewer = checked(tags=tags)["tags"], checked(tags=untags)["tags"]

        def change(views: Views, view: View, row: Row) -> State:
            if based_on is not None and based_on != row.state["text"]:
                raise MemsyncError(
                    "changed_meanwhile",
                    f"entry {row.id[:8]} was changed while you were editing it",
                    "look at it again, and redo your edit",
                )
            if fields.get("key"):
                fields["key"] = self._key(views, fields["key"])
            now = checked(tags={*field(row.state, "tags"), *more} - set(fewer))
            return changed(row.state, **fields, **now)

        return self._change(id, change, allow_secret)

    def archive(self, id: str) -> Entry:
        """Take an entry out of use. It keeps its history, and `restore` brings it back."""
        with self._changing() as views:
            view, row = self._stored(views, id)
            self._editor(views, view).retire(row, "archived")
            return entry_in(view, row.id)

    def restore(self, id: str) -> Entry:
        return self._change(id, lambda _, __, row: changed(row.state, status="active"), False)

    def revert(self, id: str, rev: str, *, allow_secret: bool = False) -> Entry:
        """Write an earlier revision's state as a new revision."""
        from memsync.brain.history import History

        def change(_: Views, view: View, row: Row) -> State:
            history = History(view, row.id)
            return history.state(pick_revision([*history.nodes], rev, f"history {row.id[:8]}"))

        return self._change(id, change, allow_secret)

    def disable(self, key: str, *, layer: Folder | None = None, private: bool = False) -> Entry:
        """Switch off an inherited entry, named by its key or id, from `layer` down."""
        from memsync.brain.layers import layers_above

        fields = checked(layer=self._layer(layer), key=key)
        folder, above = fields["layer"], layers_above(fields["layer"])
        with self._changing() as views:
            view = views.private if private else views.team
            name = fields["key"] or ""
            rows = [r for v in views for r in v.with_key(name) if r.state["layer"] in above]
            targets = [views.team.entry(row) for row in rows] or self._named(views, name, above)
            name = name if rows else targets[0].id
            kind = min(targets, key=lambda entry: above.index(entry.layer)).kind
            state = changed({}, text="", kind=kind, layer=folder, key=name, mode="disable")
            editor = self._editor(views, view)
            for own in list(view.with_key(name, folder)):
                if field(own.state, "mode") == "disable":
                    return view.entry(own)
                editor.retire(own, "superseded")
                state = changed(state, supersedes=[*field(state, "supersedes"), own.id])
            return entry_in(view, editor.add(state)[0])

    def resolve(
        self,
        id: str,
        *,
        take: str | None = None,
        text: str | None = None,
        allow_secret: bool = False,
    ) -> Entry:
        """Settle a conflict with a new `text`, or `take` one revision where the versions clash."""
        if (take is None) == (text is None):
            raise MemsyncError(
                "invalid", "give either a revision or a text", "use --take or --text"
            )
        text = None if text is None else checked(text=text)["text"]
        with self._changing() as views:
            view, row = self._stored(views, id)
            rows = [row, *view.rivals(row)]
            if not row.disputed and len(rows) == 1:
                raise MemsyncError(
                    "not_disputed",
                    f"entry {row.id[:8]} has no conflict",
                    "a teammate may have resolved it; to change it, use `memsync edit`",
                )
            owners = {head: each for each in rows for head in each.parents}
            chosen = row.parents[0] if take is None else pick_revision([*owners], take, "conflicts")
            self._editor(views, view, allow_secret).resolve(owners[chosen], chosen, text)
            return entry_in(view, owners[chosen].id)

    def move_layer(self, old: Folder, new: Folder) -> list[Entry]:
        """After a folder was renamed: move the entries in and below it, and globs that name it."""
        from memsync.brain.moves import is_within, moved

        source, target = (checked(layer=self._checkout.layer(f))["layer"] for f in (old, new))
        if is_within(target, source):
            raise MemsyncError(
                "bad_layer",
                f"the layer {source} cannot be moved into itself",
                "move single entries with `memsync edit ID --layer DIR`",
            )
        entries = []
        with self._changing() as views:
            for view in views.here:
                editor = self._editor(views, view)
                rows = [r for r in view.all() if moved(r.state, source, target) != r.state]
                for row in sorted(rows, key=lambda row: len(row.state["layer"])):
                    try:
                        editor.edit(row, moved(row.state, source, target))
                    except MemsyncError as error:
                        error.message = f"cannot move entry {row.id[:8]}: {error.message}"
                        if error.code == "key_taken":
                            error.hint = "`memsync archive ID` one of the two, and move it again"
                        raise
                    entries.append(entry_in(view, row.id))
        if not entries:
            raise MemsyncError(
                "not_found",
                f"no entry is in or names {source}",
                "`memsync layers` lists the layers",
            )
        return entries

    def _similar(self, text: str) -> list[Hit]:
        from memsync.search.ranking import SIMILARITY, similar
        from memsync.workspace.indexes.text_indexes import brain_indexes

        # In a short text, "do not" for "always" is most of the words.
        floor = 0.25 if len(text) <= 60 else SIMILARITY
        with self._reading() as views:
            try:
                return similar(brain_indexes(self._store, views), text, limit=8, floor=floor)
            except MemsyncError:  # only ever a suggestion, so it must not stand in a write's way
                return []

    def _relations(self, entry: Entry, hits: Sequence[Hit]) -> dict[str, Any]:
        """`similar` and `relations` for a new entry."""
        scores = {h.id: h.score for h in hits if h.id != entry.id and h.id not in entry.supersedes}
        if not scores:
            return {"similar": (), "relations": ()}
        from memsync.workspace.upkeep.relating import relations

        found = relations(self, entry, scores)
        return {"similar": tuple(each.id for each in found), "relations": found}

    def _change(
        self, id_: str, change: Callable[[Views, View, Row], State], allow_secret: bool
    ) -> Entry:
        with self._changing() as views:
            view, row = self._stored(views, id_)
            state = change(views, view, row)
            if any(state.get(name) != row.state.get(name) for name in ("key", "layer", "status")):
                self._check_moved_key(view, state, row.id)
            self._editor(views, view, allow_secret).edit(row, state)
            return entry_in(view, row.id)

    def _check_moved_key(self, view: View, state: State, own: str = "") -> None:
        """On a branch from before `layers move`, the old folder's keys are still taken."""
        layer = state["layer"]
        for row in view.with_key(state["key"]) if "key" in state and is_active(state) else ():
            if row.id != own and row.state["layer"] != layer == self._here(view, row).layer:
                from memsync.brain.guard import key_taken

                raise key_taken(layer, row)

    def _layer(self, typed: Folder | None) -> str:
        if typed is not None:
            return self._checkout.layer(typed)
        here = self._checkout.relative(".")
        if here == ".":
            return here
        from memsync.workspace.packages import nearest_package

        return nearest_package(self.root, here)

    def _key(self, views: Views, key: Any) -> Any:
        """A key that is the start of an entry's id, as tables show it, means that entry."""
        if key and len(key) >= 8 and not key.strip("0123456789abcdef"):
            with suppress(MemsyncError):
                found = self._lookup(views, key)
                return found if isinstance(found, str) else found[1].id
        return key

    def _named(self, views: Views, typed: str, above: list[str]) -> list[Entry]:
        with suppress(MemsyncError):
            found = self._lookup(views, typed)
            entry = self._repo.entry(found) if isinstance(found, str) else found[0].entry(found[1])
            if entry.layer in above:
                return [entry]
        raise MemsyncError(
            "unknown_id",
            f"the layer {above[-1]} inherits no entry with the key or id {typed!r}",
            "`memsync effective` shows what applies there",
        )


def entry_in(view: View, id_: str) -> Entry:
    row = view.row(id_)
    if row is None:
        raise MemsyncError(
            "erased", "an admin erased that very revision", "word it differently, or leave it out"
        )
    return view.entry(row)
