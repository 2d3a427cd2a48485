"""The `install` and `uninstall` commands."""

from __future__ import annotations

from pathlib import Path

from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.cli.user_hooks import offer_user_hooks
from memsync.editors import install as installer
from memsync.editors.catalog import EDITORS, editors_in_use
from memsync.errors import MemsyncError
from memsync.project.checkout import locate

_PARAMS = (
    argument("EDITOR", name="editors", required=False, many=True),
    option("--user", "Use your own config, which holds for every project."),
    option("--dry-run", "Show the changes as a diff, and write nothing."),
)
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@command("install", *_PARAMS, examples=["claude", "cursor vscode --dry-run", "codex --user"])
def install(editors: tuple[str, ...], user: bool, dry_run: bool) -> Reply:
    """Set an editor up with the MCP server, the hooks and a skill.

    EDITOR is claude, cursor, codex, gemini, vscode, copilot, opencode, windsurf or zed. It edits
    the project's config, which you can commit for the team. Comments, layout and other tools'
    entries stay as they are. Repeat it after upgrading memsync, to bring the config up to date.
    """
    if not editors:
        raise _no_editor_error(
            "install", editors_in_use(locate(".").root), "these seem to be in use"
        )
    reply = _reply(installer.install(Path(), editors, user=user, dry_run=dry_run), dry_run)
    return reply if user or dry_run else offer_user_hooks(reply, locate(".").root, editors)


@command("uninstall", *_PARAMS, examples=["claude", "codex --user --dry-run"])
def uninstall(editors: tuple[str, ...], user: bool, dry_run: bool) -> Reply:
    """Take out what `install` put in an editor's config.

    The brain is not touched. An entry that you customised stays, and is named.
    """
    if not editors:
        root = locate(".").root
        found = [name for name, each in EDITORS.items() if installer.is_installed(each, root, user)]
        raise _no_editor_error(
            "uninstall --user" if user else "uninstall", found, "these are set up"
        )
    return _reply(installer.uninstall(Path(), editors, user=user, dry_run=dry_run), dry_run)


def _no_editor_error(verb: str, likely: list[str], why: str) -> MemsyncError:
    choices = ", ".join(EDITORS)
    hint = f"{why}: memsync {verb} {' '.join(likely)}" if likely else f"memsync {verb} EDITOR"
    return MemsyncError("usage", f"name an editor: {choices}", hint)


def _reply(done: installer.InstallResult, dry_run: bool) -> Reply:
    def render(screen: Screen) -> None:
        for change in done.changes:
            idle = change.action in ("unchanged", "skipped")
            action = f"would be {change.action}" if dry_run and not idle else change.action
            style = "yellow" if action == "skipped" else "dim" if idle else "bold"
            screen.line((f"{action:<9} ", style), change.path)
            for line in change.diff.splitlines():
                screen.text(line, style=_COLOURS.get(line[:1], ""))
        if not done.changes:
            screen.line("nothing to remove")

    failed = any(change.action == "skipped" for change in done.changes)
    return Reply(done, render, done.notes, int(failed))
