"""review."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import memsync
from memsync.brain.entry import Entry
from memsync.brain.proposals import Proposal
from memsync.cli import keys, present
from memsync.cli.inputs import edited, workspace
from memsync.cli.output import Reply, Screen, Span, report
from memsync.cli.spec import argument, command, option
from memsync.errors import MemsyncError
from memsync.words import plural

_IDS = argument("ID", name="ids", many=True)
_CHOICES: list[Span] = [
    span
    for word in ("approve", "dismiss", "incorrect", "edit", "skip", "quit")
    for span in ((f"[{word[0]}]", "bold"), f"{word[1:]}  ")
]


@command(
    "review",
    option("--list", "Only list them, even on a terminal.", name="only_list"),
    examples=["", "--list", "--json"],
)
def review(only_list: bool) -> Reply:
    """Go through what assistants, hooks and agents have proposed.

    A proposal has no effect until a person approves it. On a terminal, one key settles each.
    Otherwise they are listed.
    """
    brain = workspace()
    waiting = brain.proposals()

    def render(screen: Screen) -> None:
        if waiting and screen.is_terminal and keys.are_there() and not only_list:
            notes.clear()
            _go_through(screen, brain, waiting)
        else:
            for proposal in waiting:
                show_proposal(screen, brain, proposal)

    advice = "`memsync review approve ID…` accepts, `memsync review dismiss ID…` turns down"
    note = f"{plural(len(waiting), 'proposal')}: {advice}" if waiting else "nothing to review"
    notes = [note]
    return Reply(waiting, render, notes)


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


def _go_through(screen: Screen, brain: memsync.Workspace, waiting: Sequence[Proposal]) -> None:
    done: Counter[str] = Counter()
    for number, listed in enumerate(waiting, 1):
        outcome = ""
        # Afresh each time, since an edit, an agent or a teammate may have changed it.
        while not outcome and (now := [p for p in brain.proposals() if p.id == listed.id]):
            screen.line((f"{number} of {len(waiting)}", "cyan"))
            show_proposal(screen, brain, now[0])
            key = keys.pressed("adiesq", lambda: screen.line(*_CHOICES)) or "q"
            try:
                outcome = _act(screen, brain, now[0], key)
            except MemsyncError as error:
                report(error, False)
            screen.line()
        if outcome == "quit":
            break
        done[outcome] += 1
    said = [f"{done[verb]} {verb}" for verb in ("approved", "dismissed", "incorrect") if done[verb]]
    screen.line(", ".join([*said, f"{len(brain.proposals())} left to review"]))


def _act(screen: Screen, brain: memsync.Workspace, proposal: Proposal, key: str) -> str:
    """What became of it; nothing if it is to be shown again."""
    if key in "sq":
        return "skipped" if key == "s" else "quit"
    if proposal not in brain.proposals():
        screen.line(("it changed while you were reading it", "yellow"))
    elif key == "e":
        with edited(proposal.text) as text:
            brain.edit(proposal.id, text=text, based_on=proposal.text)
    elif key == "a":
        present.one_line(screen, "approved", brain.approve(proposal.id))
        return "approved"
    else:
        present.one_line(screen, "dismissed", brain.dismiss(proposal.id, incorrect=key == "i"))
        return "incorrect" if key == "i" else "dismissed"
    return ""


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


def show_proposal(screen: Screen, brain: memsync.Workspace, proposal: Proposal) -> None:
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
        for id_ in proposal.supersedes if proposal.action == "merge" else ():
            with suppress(MemsyncError):
                screen.text(brain.show(id_).text, f"  - {present.short(id_)} ", "red")
        if proposal.title:
            screen.line(("  " + proposal.title, "bold"))
        screen.text(proposal.text, "  ")
    for line in proposal.evidence:
        screen.text(line, "  > ", "dim")
    if proposal.rule:
        screen.line((f"  rule {proposal.rule}, confidence {proposal.confidence:.0%}", "dim"))
    screen.line()
