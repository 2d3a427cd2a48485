"""Erasing an entry, and saying where copies of it may survive."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from memsync.brain.value import Value
from memsync.workspace.team.trust import Trust

if TYPE_CHECKING:
    from memsync.brain.view import Row


class Erased(Value):
    erased: int  # records
    survives: tuple[str, ...]  # where copies may remain
    warning: str | None


class Erasure(Trust):
    def erase(self, id: str, *, keep_current: bool = False, mine: bool = False) -> Erased:
        """Destroy an entry's revisions on every replica: all, or only this device's."""
        from memsync.brain.erasing import erase

        with self._reading() as views:
            view, row = self._stored(views, id)
            is_shared, source = view is views.team, row.state.get("source")
        if is_shared:
            self._hear_latest()
        with self._writing() as here, self._with_personal(here) as views:
            view, row = self._stored(views, row.id)
            count = erase(self._editor(views, view), row, keep_current=keep_current, mine=mine)
        self._scrub()
        if view.scope == "personal" and self._personal.trouble:  # the next command tries again
            raise self._personal.trouble
        if row.state["kind"] == "preference" and view.scope != "personal":
            from memsync.workspace.own.recurring import withdraw

            withdraw(self)
        warning = None
        if is_shared and self._checkout.token:
            self._changed()
        elif is_shared:
            warning = self._announce()
        files = sorted(self._files_holding(row, keep_current) - {source})
        survives = (
            *(f"in {file}: take it out by hand; git keeps what was committed" for file in files),
            *self._survivors(is_shared, source, mine),
        )
        if row.state["kind"] == "preference" and views.personal not in (None, view):
            survives += ("in your personal entries, if you reviewed `profile`'s proposal of it",)
        return Erased(erased=count, survives=survives, warning=warning)

    def _files_holding(self, row: Row, keep_current: bool) -> set[str]:
        """The instruction files that it was promoted into, or that have its text."""
        from memsync.guides.promoted import is_part_of, mark

        self._repo.refresh()
        text, label, files = row.state["text"], mark(row.id), set()
        for section in self._repo.sections().values():
            if label and label in " ".join(section.headings):
                is_held = not (keep_current and is_part_of(section.text, text))
            else:
                is_held = bool(text) and not keep_current and text in section.text
            files |= {section.source} if is_held else set()
        return files

    def _survivors(self, is_shared: bool, source: str | None, mine: bool) -> Iterator[str]:
        from memsync.sync.addresses import is_git

        if mine:
            yield "in teammates' revisions of this entry, each of which holds its whole text"
        if is_shared:
            yield "on teammates' machines until they sync, and on those of removed members"
            yield "encrypted, in old bundles and in backups of a relay"
        for remote in self.remotes() if is_shared else ():
            if is_git(remote.url):
                yield f"encrypted, at {remote.url} until the host prunes what no ref reaches"
        if source:
            yield f"in {source}, which it was imported from, and in git's history of that file"
        yield "in the tasks that `context` has recorded, on any machine where one quoted it"
        yield "in exports, backups of a store, shell history and assistants' transcripts"
        yield "in the disk's free blocks, until they are reused"
