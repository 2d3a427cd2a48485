"""status, doctor, reindex, completion."""

from __future__ import annotations

from pathlib import Path

import memsync
from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen, Span, meter
from memsync.cli.spec import argument, command, option
from memsync.upkeep.audit import lost_layers
from memsync.words import plural

_MARKS = {"ok": ("ok   ", "green"), "warning": ("warn ", "yellow"), "failed": ("FAIL ", "red")}


@command("status", examples=["", "--json"])
def status() -> Reply:
    """Show counts, health and the last sync.

    The digest is equal on replicas that agree.
    """
    brain = workspace()
    found = brain.status()
    health, is_crowded = found.health, bool(found.health.warning)

    def count(number: int, advice: str) -> Span:
        return (f"{number:,}  ({advice})", "yellow") if number else "0"

    facts: dict[str, Span] = {
        "you": f"{found.name}, {found.role}" if found.role else ("not on the team", "red"),
        "team": found.team,
        "store": found.store,
        "entries": f"{found.entries:,}",
        "conflicts": count(found.conflicts, "memsync conflicts"),
        "unpushed": count(found.unpushed, "memsync push"),
        "unreadable": count(found.unreadable, "memsync doctor"),
        "proposals": count(health.proposals, "memsync review"),
        "stale": f"{health.stale:,}",
        "prunable": count(health.prunable, "memsync prune"),
        "core": (f"{health.core_lines:,} of {health.core_limit} lines", "yellow" * is_crowded),
        **{
            present.TIERS[name]: f"{plural(tier.entries, 'entry', 'entries')}, "
            + plural(tier.tokens, "token")
            for name, tier in vars(found.tiers).items()
        },
        "last sync": present.when(found.last_sync) if found.last_sync else "never",
        "digest": found.digest[:16],
    }

    def render(screen: Screen) -> None:
        for name, value in facts.items():
            screen.line((f"{name:<15}", "dim"), value)

    notes = [*filter(None, (found.warning, health.warning)), *lost_layers(brain._project)]
    return Reply(found, render, notes)


@command(
    "doctor",
    option("--repair", "Rebuild what is damaged, from what is sound here and on the remotes."),
    examples=["", "--repair"],
)
def doctor(repair: bool) -> Reply:
    """Check the set-up, the editors, and every page of the stores."""
    from memsync.editors.checks import editor_checks  # noqa: PLC0415 - loads tomllib and difflib

    checks = [*memsync.doctor(repair=repair, progress=meter.update), *editor_checks(Path())]
    sound = all(check.status != "failed" for check in checks)

    def render(screen: Screen) -> None:
        for check in checks:
            screen.line(_MARKS[check.status], (check.name, "bold"), f": {check.detail}")
            if check.hint:
                screen.line((f"     {check.hint}", "dim"))

    return Reply({"ok": sound, "checks": checks}, render, status=0 if sound else 1)


@command("reindex", examples=[""])
def reindex() -> Reply:
    """Rebuild every index from the logs and the checkout."""
    found = workspace().reindex()
    said = plural(found.entries, "entry", "entries")
    return Reply(found, lambda screen: screen.line(("reindexed ", "bold"), said))


@command(
    "completion",
    argument("SHELL", choices=("bash", "zsh", "fish")),
    examples=[
        "bash >> ~/.bashrc",
        "zsh >> ~/.zshrc",
        "fish > ~/.config/fish/completions/memsync.fish",
    ],
)
def completion(shell: str) -> Reply:
    """Print a completion script for bash, zsh or fish."""
    from click.shell_completion import BashComplete, FishComplete, ZshComplete  # noqa: PLC0415 - slow to import

    from memsync.cli.click_parser import tree  # noqa: PLC0415 - loads click

    sort = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = sort(tree(), {}, "memsync", "_MEMSYNC_COMPLETE").source()
    return Reply({"script": script}, lambda screen: screen.text(script))
