"""Checks, for `doctor`, each editor that memsync is installed in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from memsync.editors import configs
from memsync.editors.catalog import EDITORS, Editor
from memsync.editors.install import (
    NOT_ON_PATH,
    PATH_HINT,
    config_errors,
    is_installed,
)
from memsync.editors.targets import Target, targets
from memsync.errors import MemsyncError
from memsync.project.checkout import Checkout, locate
from memsync.upkeep.results import Check


def editor_checks(folder: Path) -> list[Check]:
    """Returns a check for each install, in the project that holds `folder` or for the user."""
    checkout = locate(folder)
    return [
        _check(editor, checkout, user)
        for editor in EDITORS.values()
        for user in (False, True)
        if is_installed(editor, checkout.root, user)
    ]


def _check(editor: Editor, checkout: Checkout, user: bool) -> Check:
    name, again = editor.name, f"memsync install {editor.name}"
    if user:
        name, again = f"{name} (user)", f"{again} --user"

    def result(status: str, detail: str, hint: str | None = None) -> Check:
        return Check(name=name, status=status, detail=detail, hint=hint)

    every = targets(editor, checkout.root, user)
    files = [target for target in every if not target.template]
    try:
        programs = [pair for target in files for pair in _programs(target)]
        outdated = [f"{target.name} is out of date" for target in files if _is_outdated(target)]
    except MemsyncError as error:
        return result("failed", error.message, f"correct that file, then run `{again}`")
    problems = [f"{label} is missing" for label, program in programs if program is None]
    if problems := [*outdated, *problems, *(p for each in every for p in _copy_problems(each))]:
        return result("warning", "; ".join(problems), f"run `{again}`")
    for label, program in programs:
        if program and not shutil.which(os.path.expanduser(program)):
            if program == "memsync":
                return result("warning", NOT_ON_PATH, PATH_HINT)
            return result("warning", f"{label} runs {program}, which was not found", "correct it")
    detail = "set up in " + ", ".join(target.name for target in every[:-1])
    # The user's hooks serve every project, so they need not have run in this one.
    if not user and (editor.hooks or editor.plugin) and not _hook_ran(editor, checkout):
        return result(
            "warning",
            f"{detail}, but no hook has run here since memsync was installed or upgraded",
            f"if you have used it since: in {editor.title}, {editor.next_step}",
        )
    return result("ok", detail)


def _hook_ran(editor: Editor, checkout: Checkout) -> bool:
    # VS Code may run its hooks through the harness of Copilot CLI.
    names = ("vscode", "copilot") if editor.name == "vscode" else (editor.name,)
    return any(os.path.exists(checkout.local / f"hook-ran-{name}") for name in names)


def _is_outdated(target: Target) -> bool:
    data = configs.load(target.read().text or "", target.toml)
    return any(match.outdated for each in target.additions for match in configs.find(data, each))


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
                if isinstance(command, list) and command:  # opencode's holds the arguments too
                    command = command[0]
                program = command if isinstance(command, str) and "$" not in command else ""
            yield f"{addition.label} in {target.name}", program


def _copy_problems(target: Target) -> Iterator[str]:
    """Yields what is wrong with the skill or the plugin."""
    if not (template := target.template):
        return
    try:
        text = target.read().text
    except MemsyncError:  # `install` leaves such a file alone, as it does an unmarked one
        return
    if text is None:
        yield f"{target.name} is missing"
    elif template.marker in text and text != template.text(text):
        yield f"{target.name} is out of date"
