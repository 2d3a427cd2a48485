"""Checks, for `doctor`, each editor that memsync is installed in."""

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
    config_errors,
    is_installed,
    skill_text,
)
from memsync.editors.targets import Target, targets
from memsync.errors import MemsyncError
from memsync.project.checkout import locate
from memsync.upkeep.results import Check


def editor_checks(folder: Path) -> list[Check]:
    """Returns a check for each install, in the project that holds `folder` or for the user."""
    root = locate(folder).root
    return [
        _check(editor, root, user)
        for editor in EDITORS.values()
        for user in ((False, True) if editor.servers.project else (True,))
        if is_installed(editor, root, user)
    ]


def _check(editor: Editor, root: Path, user: bool) -> Check:
    name, again = editor.name, f"memsync install {editor.name}"
    if user:
        name, again = f"{name} (user)", f"{again} --user"

    def result(status: str, detail: str, hint: str | None = None) -> Check:
        return Check(name=name, status=status, detail=detail, hint=hint)

    *files, skill = targets(editor, root, user)
    try:
        programs = [pair for target in files for pair in _programs(target)]
    except MemsyncError as error:
        return result("failed", error.message, f"correct that file, then run `{again}`")
    problems = [f"{label} is missing" for label, program in programs if program is None]
    if problems := [*problems, *_skill_problems(skill)]:
        return result("warning", "; ".join(problems), f"run `{again}`")
    for label, program in programs:
        if program and not shutil.which(os.path.expanduser(program)):
            if program == "memsync":
                return result("warning", NOT_ON_PATH, PATH_HINT)
            return result("warning", f"{label} runs {program}, which was not found", "correct it")
    return result("ok", "set up in " + ", ".join(target.name for target in files))


def _programs(target: Target) -> Iterator[tuple[str, str | None]]:
    """Yields each addition's label and program: None if missing, empty if a shell decides."""
    with config_errors(target):
        data = configs.load(target.read().text or "", target.toml)
        for addition in target.additions:
            found = configs.find(data, addition)
            if not found:
                program = None
            elif found[0].ours:
                program = "memsync"
            elif addition.hooks:
                program = ""
            else:
                entry = data[addition.keys[0]]["memsync"]
                command = entry.get("command") if isinstance(entry, dict) else None
                program = command if isinstance(command, str) and "$" not in command else ""
            yield f"{addition.label} in {target.name}", program


def _skill_problems(skill: Target) -> Iterator[str]:
    try:
        text = skill.read().text
    except MemsyncError:  # `install` leaves such a file alone, as it does an unmarked one
        return
    if text is None:
        yield f"{skill.name} is missing"
    elif MARKER in text and text != skill_text(text):
        yield f"{skill.name} is out of date"
