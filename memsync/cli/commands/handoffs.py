"""handoff, run."""

from __future__ import annotations

import sys

from memsync.brain.entry import Entry
from memsync.cli import present
from memsync.cli.inputs import file_named, project, text_of, workspace
from memsync.cli.output import Reply, Screen, wants_json
from memsync.cli.spec import argument, command, option
from memsync.handoffs.handoffs import more_open, waiting_handoffs

_NONE_OPEN = "no handoff is open here"


@command("handoff", examples=["", 'write "Refunds work; the retry test still fails"', "accept"])
def handoff() -> Reply:
    """Leave work for your next session or a teammate, and pick it up."""
    return show()


@command("handoff show", examples=[""])
def show() -> Reply:
    """Show the open handoffs, and leave them open."""
    found = waiting_handoffs(workspace()._project)

    def render(screen: Screen) -> None:
        for entry in found:
            if entry is not found[0]:
                screen.line()
            _render(screen, "open", entry)

    data = {"entry": found[0] if found else None, "others": found[1:]}
    return Reply(data, render, [] if found else [_NONE_OPEN])


@command(
    "handoff write",
    argument("TEXT"),
    option("--goal TEXT", "What the work is for."),
    option("--next TEXT", "A next step.", name="next_steps", many=True),
    option("--task TEXT", "An open task.", name="tasks", many=True),
    option("--to NAME", "Address it to a teammate. The whole team can then read it."),
    examples=[
        '"Refunds work; the retry test still fails" --next "Fake the clock in retry.test.ts"',
        '"Ready for the migration" --to ben',
    ],
)
def write(
    text: str, goal: str | None, next_steps: tuple[str, ...], tasks: tuple[str, ...], to: str | None
) -> Reply:
    """Say where the work on this branch stands. It is private unless addressed."""
    entry = workspace().write_handoff(
        text_of(text), goal=goal, next_steps=next_steps, tasks=tasks, to=to
    )
    notes = [] if to is None else [f"{to} gets it once you have both synced: `memsync push`"]
    return present.changed("wrote", entry)._replace(notes=notes)


@command("handoff accept", examples=[""])
def accept() -> Reply:
    """Print the first open handoff, and close it."""

    brain = workspace()
    reply = _shown("accepted", brain.accept_handoff(), _NONE_OPEN)
    more = more_open(sum(each.status == "active" for each in waiting_handoffs(brain._project)))
    return reply._replace(notes=[more]) if more else reply


@command(
    "handoff finalize",
    option("--transcript FILE", "The session's transcript. By default, this folder's latest."),
    examples=["", "--transcript chat.md"],
)
def finalize(transcript: str | None) -> Reply:
    """Draft a handoff from git and a transcript. One that was written is kept."""
    file = transcript and file_named(transcript, "handoff finalize")
    nothing = "nothing to hand off: no transcript, changed file or commit from the last day"
    return _shown("open", workspace().finalize_handoff(file), nothing)


@command(
    "run",
    argument("COMMAND", name="words", many=True),
    examples=["-- codex", "-- sh -c 'aider --read \"$MEMSYNC_HANDOFF\"'"],
)
def run(words: tuple[str, ...]) -> Reply:
    """Run a terminal assistant, carrying the handoff in and out.

    The handoff is in the file that MEMSYNC_HANDOFF names. The exit status is the command's.
    With --json, the command's output goes to stderr.
    """
    from memsync.handoffs import run as running  # noqa: PLC0415 - loads json

    ran = running.run(
        project(),
        words,
        lambda entry: _render(Screen(sys.stderr), "accepted", entry),
        stdout=2 if wants_json() else None,
    )
    notes = [f"no handoff was drafted: {ran.problem}"] if ran.problem else []
    notes += ["`memsync handoff` shows where this session left off"] if ran.handoff else []
    data = {"exit_code": ran.status, "accepted_entry": ran.accepted, "entry": ran.handoff}
    return Reply(data, lambda screen: None, notes, ran.status)


def _shown(verb: str, entry: Entry | None, otherwise: str) -> Reply:
    if entry is None:
        return Reply({"entry": None}, lambda screen: None, [otherwise])
    return Reply({"entry": entry}, lambda screen: _render(screen, verb, entry))


def _render(screen: Screen, verb: str, entry: Entry) -> None:
    said = f"{present.credit(entry)}, {present.when(entry.updated)}"
    screen.line((verb, "bold"), " ", (present.short(entry.id), "yellow"), " ", (said, "dim"))
    screen.text(entry.text)
