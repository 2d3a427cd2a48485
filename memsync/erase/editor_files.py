"""Removes erased text from the files that memsync keeps for editors."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from memsync.assistant.mirror import ACK, ENTRIES, Mirror
from memsync.brain.erased_text import ErasedText
from memsync.handoffs.capture_queue import CAPTURE_FOLDER
from memsync.project.project import Project
from memsync.system.files import read_json_or_empty, write_file
from memsync.transfer.exports.exporter import export_rule_files, has_stale_exports
from memsync.transfer.exports.target_files import TargetFiles


def refresh_exports(project: Project, is_outdated: Callable[[str], bool]) -> None:
    """Exports again, but only if the generated part of some file is outdated."""
    pages = TargetFiles(project.root)
    if any(
        is_outdated(pages.at(file.path).generated)
        for file in export_rule_files(project, check=True).files
    ):
        export_rule_files(project)


def refresh_exports_of(project: Project, entries: Collection[str]) -> None:
    """Exports again, but only if some file is outdated about one of these entries."""
    if has_stale_exports(project, entries):
        export_rule_files(project)


def scrub_mirror(project: Project, text: ErasedText) -> None:
    mirror = Mirror(project)
    if mirror.folder.exists():
        mirror.check()
        if (mirror.folder / ENTRIES).exists():
            mirror.publish()
        if not (mirror.folder / ACK).is_symlink():
            _redact(mirror.folder / ACK, text, "id", "error", "results", "earlier")


def scrub_journals(local: Path, text: ErasedText) -> None:
    """Scrubs the mirror's journal of each worktree, even of one that is gone."""
    for file in local.glob("*.mirror.json"):
        _redact(file, text, "acks")


def scrub_capture(local: Path, text: ErasedText) -> None:
    """Scrubs capture's notes on each session, and the last messages that wait to be read."""
    with suppress(FileNotFoundError):
        for file in list((local / CAPTURE_FOLDER).iterdir()):
            if file.suffix in (".session", ".job", ".begun"):
                _redact(file, text, "notes", "last_message", "turns")
            elif file.suffix == ".tmp":  # from a write that was cut short
                file.unlink(missing_ok=True)


def _redact(file: Path, text: ErasedText, *names: str) -> None:
    """Redacts the text in the named fields of a file that holds a JSON object."""
    old = read_json_or_empty(file)
    new = old | {name: text.redact_all(old[name]) for name in names if name in old}
    if new != old:
        write_file(file, json.dumps(new).encode())
