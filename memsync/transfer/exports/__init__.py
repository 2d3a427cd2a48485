"""Writes the team's entries into the files that editors load by themselves, such as AGENTS.md.

`exporter` has the commands. `items` chooses and renders entries, with `escaping`; `plan` decides
what each file holds; `budget` cuts that to size; `target_files` edits and saves the files.
"""

from __future__ import annotations

from functools import partial

from memsync.project.project import Project
from memsync.transfer.exports import exporter
from memsync.transfer.exports.exporter import Exported

__all__ = ["Exported", "Exporter"]


class Exporter:
    """The functions of `exporter`, bound to a project."""

    def __init__(self, project: Project) -> None:
        self.export = partial(exporter.export_entries, project)
        self.is_behind_on = partial(exporter.has_stale_exports, project)
        self.promote = partial(exporter.promote_entry, project)
        self.promote_all = partial(exporter.promote_all, project)
