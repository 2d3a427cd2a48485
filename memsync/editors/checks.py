"""What `doctor` says about each editor that memsync is installed in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from memsync.editors import configs
from memsync.editors.catalog import EDITORS, Editor
from memsync.editors.install import (
    MARKER,
    NOT_ON_PATH,
    PATH_HINT,
    is_installed,
    skill_text,
    understanding,
)
from memsync.editors.targets import Target, targets
from memsync.errors import MemsyncError
from memsync.project.checkout import locate
from memsync.project.results import Check


def editor_checks(folder: Path) -> list[Check]:
    root = locate(folder).root
    return [
        _check(editor, root, user)
        for editor in EDITORS.values()
        for user in ((False, True) if editor.servers.project else (True,))
        if is_installed(editor, root, user)
    ]


def _check(editor: Editor, root: Path, user: bool) -> Check:
    again = f"memsync install {editor.name}{' --user' * user}"

    def said(status: str, detail: str, hint: str | None = None) -> Check:
        return Check(name=editor.name + " (user)" * user, status=status, detail=detail, hint=hint)

    *files, skill = targets(editor, root, user)
    try:
        entries = [entry for target in files for entry in _entries(target)]
    except MemsyncError as error:
        return said("failed", error.message, f"correct that file, then run `{again}`")
    faults = [f"{label} is missing" for label, program in entries if program is None]
    if faults := [*faults, *_skill_faults(skill)]:
        return said("warning", "; ".join(faults), f"run `{again}`")
    for label, program in entries:
        if program and not shutil.which(os.path.expanduser(program)):
            if program == "memsync":
                return said("warning", NOT_ON_PATH, PATH_HINT)
            return said("warning", f"{label} runs {program}, which was not found", "correct it")
    return said("ok", "set up in " + ", ".join(target.name for target in files))


def _entries(target: Target) -> Iterator[tuple[str, str | None]]:
    """Each entry and its program: None if it is missing, and empty if only a shell could tell."""
    with understanding(target):
        data = configs.load(target.read().text or "", target.toml)
        for want in target.wants:
            found = configs.find(data, want)
            program = None if not found else "memsync" if found[0].ours else ""
            if program == "" and not want.hooks:
                entry = data[want.route[0]]["memsync"]
                command = entry.get("command") if isinstance(entry, dict) else None
                program = command if isinstance(command, str) and "$" not in command else ""
            yield f"{want.label} in {target.name}", program


def _skill_faults(skill: Target) -> Iterator[str]:
    try:
        text = skill.read().text
    except MemsyncError:  # `install` leaves such a file alone, as it does an unmarked one
        return
    if text is None:
        yield f"{skill.name} is missing"
    elif MARKER in text and text != skill_text(text):
        yield f"{skill.name} is out of date"
