"""Entries in from files, and out to a backup."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from os import PathLike

from memsync.brain.backup import rows_of
from memsync.brain.writer import Editor
from memsync.project.project import Project
from memsync.project.results import FileChange, Imported


class _Editors(dict[str, "Editor"]):
    """By scope, made on demand: only a personal row locks, or makes, the personal store."""

    def __init__(self, make: Callable[[str], Editor]) -> None:
        self._make = make

    def __missing__(self, scope: str) -> Editor:
        return self.setdefault(scope, self._make(scope))


def import_files(
    project: Project,
    paths: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    *,
    dry_run: bool = False,
    allow_secret: bool = False,
) -> Imported:
    """Copy Markdown, editors' rules or JSON Lines into the team's brain.

    With no paths, every instruction file in the repository.
    """
    from memsync.transfer.importer import Importer  # noqa: PLC0415 - loads yaml

    @contextmanager
    def transaction() -> Iterator[dict[str, Editor]]:
        # Cut short between the two stores' commits, it is finished by importing again.
        with project.writing(undo=dry_run) as here, ExitStack() as more:

            def editor(scope: str) -> Editor:
                views = here
                if scope == "personal":
                    joined = project.with_personal(here, create=True, undo=dry_run)
                    views = more.enter_context(joined)
                view = next(view for view in views if view.scope == scope)
                return project.editor(views, view, allow_secret, "import")

            yield _Editors(editor)

    named = [paths] if isinstance(paths, str | PathLike) else paths
    files = [project.checkout.cwd / path for path in named]
    if not dry_run:
        done = Importer(project.checkout, transaction, project.progress).run(files)
        project.store.trim()
        project.callbacks.after_change(project)
        return done
    with transaction() as editors:
        rehearsal = nullcontext(editors)
        return Importer(project.checkout, lambda: rehearsal, project.progress).run(files)


def export_wiki(
    project: Project, folder: str | PathLike[str], *, check: bool = False, remove: bool = False
) -> list[FileChange]:
    """Write the team's active entries as Markdown pages, or `remove` the pages.

    With `check`, only say what would change. Edits that were not imported are left alone.
    """
    from memsync.transfer.wiki.exporter import export  # noqa: PLC0415 - loads yaml

    return export(project, project.checkout.cwd / folder, check=check, remove=remove)


def export_jsonl(
    project: Project, file: str | PathLike[str], *, private: bool = False, personal: bool = False
) -> int:
    """Write every team entry with its history, one to a line. Returns how many."""

    count, encode = 0, json.JSONEncoder(ensure_ascii=False).encode
    with project.reading() as views, project.saving(file) as stream:
        wanted = {"team": True, "private": private, "personal": personal}
        for view in (view for view in views if wanted[view.scope]):
            for row in view.all():
                for line in rows_of(view, row):
                    text = encode(line)
                    # Many readers take these for line ends.
                    for char in "" if text.isascii() else "\x85\u2028\u2029":
                        text = text.replace(char, f"\\u{ord(char):04x}")
                    stream.write(text.encode() + b"\n")
                count += 1
                project.progress("exporting", count)
        if personal and project.personal.trouble:  # or it would replace a whole backup
            raise project.personal.trouble
    return count
