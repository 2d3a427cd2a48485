"""The `eject` command: leaves the team's entries in plain files, and takes memsync out."""

from __future__ import annotations

from memsync.editors.install import uninstall_all
from memsync.project.project import Project
from memsync.transfer.exports.exporter import Exported, promote_all
from memsync.transfer.results import FileChange


def eject_project(project: Project, *, dry_run: bool = False) -> Exported:
    """Exports the entries and, unless a file was skipped, uninstalls from the project."""
    uninstall_all(project.root, dry_run=True)  # if it refuses, nothing has changed yet
    done = promote_all(project, dry_run=dry_run)
    if any(file.action == "skipped" for file in done.files):
        return done._replace(notes=(*done.notes, "memsync stays installed until that is mended"))
    undone = uninstall_all(project.root, dry_run=dry_run)
    configs = (FileChange(path=c.path, action=c.action, reason=None) for c in undone.changes)
    return Exported(files=(*done.files, *configs), notes=(*done.notes, *undone.notes))
