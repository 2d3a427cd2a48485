"""Updates a wiki to the team's entries, and keeps whatever people have written there."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from memsync.brain.history import nodes_of
from memsync.brain.link_resolver import LinkResolver
from memsync.brain.links import Link, retargeted
from memsync.brain.revision import is_entry_id
from memsync.brain.state import tidy_text
from memsync.brain.validity import exclusions_of
from memsync.brain.view import Row
from memsync.errors import MemsyncError
from memsync.instructions.tree import PAGES_MARK
from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.project.views import Views
from memsync.system.files import disk_error, read_json_or_empty, write_file
from memsync.system.gitignore import NEVER_ENTERED, USUALLY_IGNORED
from memsync.transfer.last_imports import GitHistory
from memsync.transfer.results import FileChange
from memsync.transfer.wiki.edits import Edits, short_id
from memsync.transfer.wiki.folder import INDEX, INDEX_MARK, LISTING, WikiFolder, is_wiki
from memsync.transfer.wiki.names import FOLDERS, fold_name, link_name, paths_of
from memsync.transfer.wiki.page import Page, render, values_of

_WIKI_LIST = "wikis.json"
_NOT_OURS = "it is not one of this team's pages; import it, or move it"
_INDEX_LINK = re.compile(r"\[\[[^\[\]\n]*+\]\]")


def export_wiki(
    project: Project,
    wiki: str | os.PathLike[str],
    *,
    check: bool = False,
    remove: bool = False,
    erased: Collection[str] = (),
) -> list[FileChange]:
    """Writes or removes the pages of the active team entries; `check` only says what would change.

    Edits that were not imported are left alone. `erased` names entries that have just lost
    revisions, whose pages are out of date.
    """
    path = project.checkout.cwd / wiki
    with project.reading() as views:
        folder = WikiFolder(path, project.root, views.team.log.team or b"")
        plan = _Plan(folder, views, remove, erased, GitHistory(project.checkout))
    changes = [
        FileChange(path=folder.shown(name), action=action, reason=reason)
        for name, (action, reason) in sorted(plan.actions.items())
    ]
    try:
        if not check:
            if not remove:
                _remember(project.checkout, folder.path)
            plan.apply()
    except OSError as error:
        raise disk_error(error.errno or 0, error.filename or path) from None
    # Forget the imports of replaced pages, or an old copy of a page would undo its own import.
    if plan.outdated and not (check or erased):
        with project.writing() as views:
            for key in plan.outdated:
                views.private.log.meta.delete(key)
    return changes


def wikis_of(checkout: Checkout) -> set[Path]:
    """Finds the wikis in a worktree, and those that its repository has exported anywhere else."""
    found = {Path(path) for path in read_json_or_empty(checkout.local / _WIKI_LIST)}
    for at, folders, files in os.walk(checkout.root):
        folders[:] = set(folders) - NEVER_ENTERED - USUALLY_IGNORED
        if LISTING in files:
            found.add(Path(at))
    return set(filter(is_wiki, found))


def _remember(checkout: Checkout, path: Path) -> None:
    """Saves the wiki's path, so that an erase finds it."""
    known = read_json_or_empty(file := checkout.local / _WIKI_LIST)
    if str(path) not in known:
        with suppress(OSError):
            write_file(file, json.dumps(known | {str(path): True}).encode())


class _Plan:
    """Decides what to do with each page. Nothing is written until `apply`."""

    def __init__(
        self,
        folder: WikiFolder,
        views: Views,
        remove: bool,
        erased: Collection[str],
        git_history: GitHistory,
    ) -> None:
        self._folder, self._team, self._remove = folder, views.team, remove
        self._erased = {*erased, *exclusions_of(views.team.log).erasures}
        self._edits = Edits(folder, views.team, views.private.log.meta, git_history)
        self._links = LinkResolver(views.team)
        rows = [] if remove else [r for r in views.team.all() if r.active and r.state["text"]]
        self._rows, self._paths = {row.id: row for row in rows}, paths_of(rows)
        self.actions: dict[str, tuple[str, str | None]] = {}
        self._texts: dict[str, str] = {}  # to write
        self._kept: set[str | None] = set()  # entries whose pages have to stay as they are
        self._others: dict[str, str] = {}  # by entry, the properties that people added
        self._listed: dict[str, str] = {}
        for name, fault in folder.faults.items():
            if folder.kind_at(name):
                self.actions[name] = "skipped", fault
        for name in folder.pages:
            if reason := self._reason_to_keep(name):
                self.actions[name] = "skipped", reason
        for row in rows:
            self._place(row)
        self._index()
        replaced = (n for n in folder.pages if self.actions.get(n, ("skipped",))[0] != "skipped")
        self.outdated = [*filter(None, map(self._edits.last_import_key, replaced))]

    def _reason_to_keep(self, name: str) -> str | None:
        """Says why a page must stay as it is. Any other is removed, unless `_place` rewrites it."""
        folder, page, entry = self._folder, self._folder.pages[name], self._folder.entry_of(name)
        if not entry and not folder.kind_at(name):
            return None
        reason = None
        if not entry or page.is_edited or self._edits.last_import_key(name):
            try:
                edit = self._edits.of(name)
            except MemsyncError as error:
                reason = error.message
            else:
                unsaved = "it has edits that were not imported; import it, or delete it"
                reason = None if edit.is_imported else unsaved if edit.entry else _NOT_OURS
                if not entry and not reason and edit.entry not in self._rows:
                    reason = "it was imported, and its entry gets no page; delete it yourself"
                entry = edit.entry
        elif not self._remove and self._is_ahead(entry, page):
            reason = "it is newer than this replica; run `memsync pull`"
        if not reason and page.others and entry not in self._rows:
            reason = "it has properties of your own, which no entry holds; delete it yourself"
        if not reason:
            self.actions[name] = "removed", None
            self._others[entry or ""] = self._others.get(entry or "") or page.others
        elif folder.by_entry.get(entry or "", [name])[0] == name:
            self._kept.add(entry)
            if folder.entry_of(name) in self._rows:
                self._listed[name] = entry or ""
        return reason

    def _is_ahead(self, entry: str, page: Page) -> bool:
        if not is_entry_id(entry):
            return True
        known = {short_id(node.id) for _, node in nodes_of(self._team, entry)}
        is_known = known.issuperset(page.values.get("memsync-revision", "").split())
        return not is_known and entry not in self._erased

    def _place(self, row: Row) -> None:
        """Plans to write the entry's page, unless something else is in its place."""
        folder, name = self._folder, self._paths[row.id]
        if row.id in self._kept:
            return
        there = name if name in self.actions else folder.spelled.get(fold_name(name), name)
        is_free = self.actions.get(there, ("",))[0] == "removed"
        if not is_free and (folder.is_linked(name) or os.path.lexists(folder.path / there)):
            self.actions.setdefault(there, ("skipped", "something else is in this page's place"))
            if folder.listed.get(name) == row.id:
                self._listed[name] = row.id
            for old in folder.by_entry.get(row.id, ())[:1]:
                if old not in self._texts and self.actions[old][0] == "removed":
                    self.actions[old] = "skipped", f"{name} is taken, so it cannot move there"
            return
        page, old_page = self._page(row), folder.pages.get(name)
        self._listed[name] = row.id
        if old_page == page:
            self.actions[name] = "unchanged", None
        else:
            self._write(name, render(page), old_page is not None)

    def _page(self, row: Row) -> Page:
        swapped = {}

        def page_of(link: Link) -> str:
            found = self._links.resolve(link.target, row.state["layer"])
            if found and found[1].id in self._paths:
                name = link_name(self._paths[found[1].id])
                if name != link.target:
                    swapped[link.target] = name
                return name
            return link.target

        text = retargeted(tidy_text(row.state["text"]), page_of)
        entry = self._team.entry(row)
        values = {"id": row.id, **values_of(row.state)}
        if entry.disputed:
            values["disputed"] = "true"
        values |= {name: getattr(entry, name) for name in ("author", "via", "created", "updated")}
        values["memsync-team"] = self._folder.team
        values["memsync-revision"] = " ".join(
            map(short_id, row.parents[: 1 if row.disputed else None])
        )
        values["memsync-links"] = tuple(f"{target}|{name}" for target, name in swapped.items())
        values["memsync-checksum"] = Page(values, text).checksum
        return Page({k: v for k, v in values.items() if v}, text, self._others.get(row.id, ""))

    def _index(self) -> None:
        old = None
        if os.path.lexists(self._folder.path / INDEX):
            with suppress(MemsyncError):
                old = self._folder.read(INDEX).strip()
            head, _, body = (old or "").partition("\n")
            if head.strip() != _index_head(body):
                reason = "it was edited, or is not ours; delete it to get a new index"
                self.actions[INDEX] = "skipped", reason
                return
        body = "\n".join(self._index_lines())
        if self._remove:
            self.actions |= {INDEX: ("removed", None)} if old else {}
        elif old == (text := f"{_index_head(body)}\n{body}"):
            self.actions[INDEX] = "unchanged", None
        else:
            self._write(INDEX, text + "\n", old is not None)

    def _index_lines(self) -> Iterator[str]:
        yield "# Team memory"
        heading = ""
        order = [*FOLDERS]
        for entry, path in sorted(
            self._paths.items(), key=lambda item: (order.index(item[1].partition("/")[0]), item[1])
        ):
            if heading != (heading := path.partition("/")[0]):
                yield f"\n## {heading.capitalize()}\n"
            row = self._rows[entry]
            layer = row.state["layer"].replace("`", "'")
            place = "" if layer == "." else f" in `{layer}`"
            yield f"- [[{link_name(path)}]]{place}{' (disputed)' if row.disputed else ''}"

    def _write(self, name: str, text: str, exists: bool) -> None:
        self.actions[name] = "updated" if exists else "created", None
        self._texts[name] = text

    def apply(self) -> None:
        folder = self._folder
        gone = [name for name, (action, _) in self.actions.items() if action == "removed"]
        wanted = set(map(fold_name, self._texts))
        # On some disks, a page whose name changes only in case is the same file before and after.
        for name in (each for each in gone if fold_name(each) in wanted):
            (folder.path / name).unlink()
        if not self._remove:
            self._mark_folders()
        for name, text in self._texts.items():
            self._save(name, text)
        for name in (each for each in gone if fold_name(each) not in wanted):
            (folder.path / name).unlink()
        if self._remove:
            self._unmark_folders()
        elif (self._listed != folder.listed or not self._listed) and not folder.is_linked(LISTING):
            self._save(LISTING, "".join(f"{n}\t{id_}\n" for n, id_ in sorted(self._listed.items())))

    def _mark_folders(self) -> None:
        folder = self._folder
        foreign = (name for name in folder.pages if not folder.entry_of(name))
        shared = {name.partition("/")[0] for name in foreign if not folder.kind_at(name)}
        for top in FOLDERS:
            if not (top in shared or folder.is_marked(top) or folder.is_linked(top)):
                self._save(f"{top}/{PAGES_MARK}", "")

    def _unmark_folders(self) -> None:
        """Removes our marker files, except where pages are left that may yet be imported."""
        path = self._folder.path
        tops = [top for top in FOLDERS if self._folder.is_marked(top)]
        for top in tops[:]:
            if not self._folder.is_linked(top) and os.listdir(path / top) == [PAGES_MARK]:
                (path / top / PAGES_MARK).unlink()
                (path / top).rmdir()
                tops.remove(top)
        if self._folder.is_linked(LISTING) or not (path / LISTING).is_file():
            return
        if tops:
            self._save(LISTING, "")
        else:
            (path / LISTING).unlink()
            with suppress(OSError):
                path.rmdir()

    def _save(self, name: str, text: str) -> None:
        path = self._folder.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, text.encode(errors="replace"), mode=0o666, durable=False)


def _index_head(body: str) -> str:
    """Returns the index's first line, with a checksum of its text.

    That leaves out the links, which Obsidian rewrites when a page is renamed.
    """
    words = " ".join(_INDEX_LINK.sub("", body).split())
    return f"{INDEX_MARK} {digest('wiki', words.encode(), 4).hex()} -->"
