"""The `doctor` command."""

from __future__ import annotations

from pathlib import Path

from memsync import workspace
from memsync.cli.output import Reply, Screen, meter
from memsync.cli.spec import command, option
from memsync.editors.checks import editor_checks

_MARKS = {"ok": ("ok   ", "green"), "warning": ("warn ", "yellow"), "failed": ("FAIL ", "red")}


@command(
    "doctor",
    option("--repair", "Rebuild what is damaged, from what is sound here and on the remotes."),
    examples=["", "--repair"],
)
def doctor(repair: bool) -> Reply:
    """Check the set-up, the editors, and every page of the stores."""
    checks = [*workspace.doctor(repair=repair, progress=meter.update), *editor_checks(Path())]
    sound = all(check.status != "failed" for check in checks)

    def render(screen: Screen) -> None:
        for check in checks:
            screen.line(_MARKS[check.status], (check.name, "bold"), f": {check.detail}")
            if check.hint:
                screen.line((f"     {check.hint}", "dim"))

    return Reply({"ok": sound, "checks": checks}, render, status=0 if sound else 1)
