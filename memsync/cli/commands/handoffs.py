"""The `handoff` command."""

from __future__ import annotations

from memsync.brain.entry import Entry
from memsync.cli import present
from memsync.cli.inputs import current_project, file_named, text_of
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.handoffs.draft import finalize_handoff
from memsync.handoffs.listing import list_open_handoffs, more_open_message
from memsync.handoffs.write import accept_handoff, write_handoff

_NONE_OPEN = "no handoff is open here"


@command("handoff", examples=["", 'write "Refunds work; the retry test still fails"', "accept"])
def handoff() -> Reply:
    """Leave work for your next session or a teammate, and pick it up."""
    return show()


@command("handoff show", examples=[""])
def show() -> Reply:
    """Show the open handoffs, and leave them open."""
    found = list_open_handoffs(current_project())

    def render(screen: Screen) -> None:
        for entry in found:
            if entry is not found[0]:
                screen.line()
            show_handoff(screen, "open", entry)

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
    entry = write_handoff(
        current_project(), text_of(text), goal=goal, next_steps=next_steps, tasks=tasks, to=to
    )
    notes = [] if to is None else [f"{to} gets it once you have both synced: `memsync push`"]
    return present.changed("wrote", entry)._replace(notes=notes)


@command("handoff accept", examples=[""])
def accept() -> Reply:
    """Print the first open handoff, and close it."""
    project = current_project()
    reply = _reply("accepted", accept_handoff(project), _NONE_OPEN)
    more = more_open_message(sum(each.status == "active" for each in list_open_handoffs(project)))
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
    return _reply("open", finalize_handoff(current_project(), file), nothing)


def _reply(verb: str, entry: Entry | None, otherwise: str) -> Reply:
    if entry is None:
        return Reply({"entry": None}, lambda screen: None, [otherwise])
    return Reply({"entry": entry}, lambda screen: show_handoff(screen, verb, entry))


def show_handoff(screen: Screen, verb: str, entry: Entry) -> None:
    said = f"{present.credit(entry)}, {present.when(entry.updated)}"
    screen.line((verb, "bold"), " ", (present.short_id(entry.id), "yellow"), " ", (said, "dim"))
    screen.text(entry.text)
