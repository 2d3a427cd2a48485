"""review."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import memsync
from memsync.brain.entry import Entry
from memsync.brain.proposals import Proposal
from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen, plural
from memsync.cli.spec import argument, command
from memsync.errors import MemsyncError

_IDS = argument("ID", name="ids", many=True)


@command("review", examples=["", "--json"])
def review() -> Reply:
    """List what assistants and hooks have proposed.

    A proposal has no effect until a person approves it.
    """
    brain = workspace()
    waiting = brain.proposals()

    def render(screen: Screen) -> None:
        for proposal in waiting:
            _show(screen, brain, proposal)

    advice = "`memsync review approve ID…` accepts, `memsync review dismiss ID…` turns down"
    note = f"{plural(len(waiting), 'proposal')}: {advice}" if waiting else "nothing to review"
    return Reply(waiting, render, [note])


@command("review approve", _IDS, examples=["3f2a", "3f2a 91c0"])
def approve(ids: Sequence[str]) -> Reply:
    """Do what these proposals propose.

    What a hook has proposed on this machine becomes a team entry.
    """
    brain = workspace()
    return _each(brain, ids, "approved", brain.approve)


@command("review dismiss", _IDS, examples=["3f2a"])
def dismiss(ids: Sequence[str]) -> Reply:
    """Turn proposals down, so that they are not made again."""
    brain = workspace()
    return _each(brain, ids, "dismissed", brain.dismiss)


@command("review incorrect", _IDS, examples=["3f2a"])
def incorrect(ids: Sequence[str]) -> Reply:
    """Dismiss proposals, and record that they were wrong."""
    brain = workspace()
    return _each(brain, ids, "dismissed", lambda id_: brain.dismiss(id_, incorrect=True))


def _each(
    brain: memsync.Workspace, typed: Sequence[str], verb: str, act: Callable[[str], Entry]
) -> Reply:
    done: dict[str, Entry] = {}
    for id_ in dict.fromkeys(brain.show(each).id for each in typed):  # a typo stops them all
        try:
            done[id_] = act(id_)
        except MemsyncError as error:
            if done:
                error.message = f"{verb} {', '.join(map(present.short, done))}, but {error.message}"
            raise

    def render(screen: Screen) -> None:
        for entry in done.values():
            present.one_line(screen, verb, entry)

    return Reply([*done.values()], render)


def _show(screen: Screen, brain: memsync.Workspace, proposal: Proposal) -> None:
    """Whole, since whoever approves it vouches for every line."""
    target = None
    with suppress(MemsyncError):
        target = brain.show(proposal.target) if proposal.target else None
    action = f"{proposal.action} {present.short(proposal.target or '')}".strip()
    facts = f" in {proposal.layer}, by {proposal.author}"
    screen.line(*present.heading(proposal), facts, ": ", (action, "bold"))
    if target and proposal.action == "edit":
        kept = {"status": target.status, "locked": target.locked, "confidence": target.confidence}
        present.field_changes(screen, target, proposal._replace(**kept), "  ")
        present.text_changes(screen, target.text, proposal.text, "  ")
    else:
        if target:
            screen.text(target.text, "  - ", "red")
        if proposal.title:
            screen.line(("  " + proposal.title, "bold"))
        screen.text(proposal.text, "  ")
    for line in proposal.evidence:
        screen.text(line, "  > ", "dim")
    screen.line()
