"""What a drafted handoff says, from a session's turns and from git."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memsync.brain.entry import clipped
from memsync.brain.fences import marked
from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.handoffs.text import Notes
from memsync.handoffs.transcript_folders import latest
from memsync.handoffs.transcripts import Transcript, Turn
from memsync.project.checkout import Checkout
from memsync.system import git

_MOST_ITEMS, _MOST_FILES = 12, 200
_NEXT = re.compile(
    r"\W{0,8}(?:next(?: steps?| up)?|remaining(?: work)?|still to do|to ?do)\W{0,4}(?::|$)", re.I
)
_ITEM = re.compile(r"(?:[-*]|\d{1,2}[.)]) +(?:\[ \] )?")


def followed(notes: Notes, turn: Turn, checkout: Checkout) -> Notes:
    """The notes after one more turn."""
    if turn.tasks is not None:
        notes = notes._replace(tasks=tuple(_line(task, 200) for task in turn.tasks[:_MOST_ITEMS]))
    for path in turn.edited:
        with suppress(MemsyncError, OSError):  # outside the repository
            file = checkout.relative(path)
            if file not in notes.files and len(notes.files) < _MOST_FILES:
                notes = notes._replace(files=(*notes.files, file))
    if turn.text and turn.role == "assistant":
        state, steps = _state_and_steps(turn.text)
        return notes._replace(state=state or notes.state, next_steps=steps)
    # The first real request is the goal: a greeting gives way to it.
    if turn.text and len(notes.goal) < 16 and not turn.text.startswith("/"):
        return notes._replace(goal=_line(" ".join(_prose(turn.text)), 300) or notes.goal)
    return notes


def with_changes(notes: Notes, checkout: Checkout) -> Notes:
    return notes._replace(files=tuple(dict.fromkeys((*notes.files, *changed_files(checkout)))))


def notes_after(checkout: Checkout, transcript: Path | None, *, since: int) -> Notes:
    """Of the work done after `since`, in milliseconds."""
    notes = Notes()
    try:
        file = transcript or latest(checkout.cwd, checkout.root, since / 1000)
        for turn in Transcript(file) if file else ():
            notes = followed(notes, turn, checkout)
    except MemsyncError:
        if transcript:
            raise
    if transcript and not any(notes) and transcript.stat().st_size:
        raise MemsyncError(
            "invalid",
            f"{transcript} has no message in a form that memsync knows",
            "give an assistant's own transcript, or plain text; without one, git's state is used",
        )
    notes = with_changes(notes, checkout)
    if notes.state or not checkout.in_git:
        return notes
    recent = ("-n5", f"--since=@{since // 1000}", "--no-show-signature", "--format=%s")
    commits = [
        _line(each, 100) for each in git.run_text(checkout.root, "log", *recent).split("\n") if each
    ]
    said = ["There are uncommitted changes."] * bool(notes.files)
    said += [f"Latest commits: {'; '.join(commits)}"] * bool(commits)
    return notes._replace(state=" ".join(said))


def changed_files(checkout: Checkout) -> list[str]:
    if not checkout.in_git:
        return []
    status = git.run_text(checkout.root, "status", "--porcelain", "-z", "--branch", "--no-renames")
    return [path for line in status.split("\0")[1:] if (path := line[3:]) not in ("", ".memsync/")]


def unfenced(text: str) -> list[str]:
    """The lines outside code fences."""
    if "```" not in text and "~~~" not in text:  # which spares a hook the import
        return text.split("\n")

    return [line for line, before, after in marked(text) if not (before or after)]


def _state_and_steps(text: str) -> tuple[str, tuple[str, ...]]:
    state, steps, listing = [], [], False
    for line in _prose(text):
        if heading := _NEXT.match(line):
            listing = True
            steps.append(line[heading.end() :].strip("* "))
        elif listing and (item := _ITEM.match(line)):
            steps.append(line[item.end() :])
        else:
            listing = False
            state.append(line)
    return clipped("\n".join(state), 900), tuple(_line(s, 200) for s in steps if s)[:_MOST_ITEMS]


def _prose(text: str) -> Iterable[str]:
    return filter(None, map(str.strip, unfenced(text)))


def _line(text: str, width: int) -> str:
    return clipped(" ".join(masked(text).split()), width)
