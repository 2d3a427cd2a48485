"""Drafts a handoff when nobody has written one, from a session's transcript and from git.

- When one is drafted: `finalize_handoff` on request, `draft_from_session` after a hook, and
  `draft_keeping_goal` after `memsync run`.
- What it says: `notes_with_turn` reads one turn of a transcript, and `gather_notes` reads a whole
  transcript and git. `Notes.to_markdown` lays the notes out.
- Whether it replaces the last draft: `_save_draft`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from memsync.brain.entry import Entry, clipped
from memsync.brain.secrets import masked
from memsync.brain.state import changed, field
from memsync.errors import MemsyncError
from memsync.handoffs.listing import (
    DRAFT_VIA,
    changed_at,
    first_open_handoff,
    is_draft,
    is_expired,
    list_open_handoffs,
    place_tag,
    rows_of_branch,
)
from memsync.handoffs.notes import Notes
from memsync.handoffs.transcript_folders import latest_transcript
from memsync.handoffs.transcripts import TaskChange, Transcript, Turn, lines_outside_fences
from memsync.handoffs.write import changed_files, handoff_state, stored_entry
from memsync.log.chains import now
from memsync.project.branches import BRANCH, branch_tags, clone_of, current_place_tag
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.system import git

_MAX_ITEMS = 12  # in the list of next steps, and in that of tasks
_MAX_FILES, _MAX_TASKS = 200, 30  # the latter where tasks are added one by one
_MAX_GOAL_CHARS, _MAX_STATE_CHARS, _MAX_ITEM_CHARS = 300, 900, 200
_MIN_GOAL_CHARS = 16  # a shorter first message is taken for a greeting
_DAY_MS = 86_400_000
_MID_SESSION_INTERVAL_MS = 10 * 60_000
_NEXT_STEPS_HEADING = re.compile(
    r"\W{0,8}(?:next(?: steps?| up)?|remaining(?: work)?|still to do|to ?do)\W{0,4}(?::|$)", re.I
)
_LIST_MARKER = re.compile(r"(?:[-*]|\d{1,2}[.)]) +(?:\[ \] )?")


def finalize_handoff(
    project: Project, transcript: str | os.PathLike[str] | None = None
) -> Entry | None:
    """Drafts from git and a transcript, which is by default the folder's latest of the past day."""
    file = None if transcript is None else project.checkout.cwd / transcript
    notes = gather_notes(project.checkout, file, since=now() - _DAY_MS)
    return _save_draft(project, notes) if file else draft_keeping_goal(project, notes)


def draft_from_session(project: Project, notes: Notes, *, has_news: bool, midway: bool) -> None:
    """Updates the draft from the notes that the capture worker keeps of a session.

    `has_news` says that they changed since its last job, and `midway` that the session may go on.
    """
    if any(notes) and (has_news or first_open_handoff(project)):
        did_work = has_news and bool(notes.files or notes.tasks)
        notes = _with_changed_files(notes, project.checkout)
        _save_draft(project, notes, midway=midway, did_work=did_work)


def draft_keeping_goal(
    project: Project, notes: Notes, accepted: Entry | None = None
) -> Entry | None:
    """Saves a draft. If the notes have no goal, it keeps that of the last or `accepted` handoff.

    Notes from git alone have none, since git does not know what the work is for.
    """
    if not notes.goal:
        last = next((each for each in list_open_handoffs(project) if each.via == DRAFT_VIA), None)
        if last and (old := Notes.parse(last.text)).goal:
            notes = old._replace(files=notes.files) if notes.files else Notes()
        elif accepted and ((old := Notes.parse(accepted.text)).goal or accepted.via != DRAFT_VIA):
            goal = old.goal or clipped(" ".join(old.state.split()), _MAX_GOAL_CHARS)
            notes = old._replace(goal=goal, state=notes.state or old.state, files=notes.files)
    return _save_draft(project, notes)


def gather_notes(checkout: Checkout, transcript: Path | None, *, since: int) -> Notes:
    """Makes notes from a transcript and from git, of the work after `since`, in milliseconds."""
    notes = Notes()
    try:
        file = transcript or latest_transcript(checkout.cwd, checkout.root, since / 1000)
        for turn in Transcript(file) if file else ():
            notes = notes_with_turn(notes, turn, checkout)
    except MemsyncError:
        if transcript:
            raise
    if transcript and not any(notes) and transcript.stat().st_size:
        raise MemsyncError(
            "invalid",
            f"{transcript} has no message in a form that memsync knows",
            "give an assistant's own transcript, or plain text; without one, git's state is used",
        )
    notes = _with_changed_files(notes, checkout)
    if notes.state or not checkout.in_git:
        return notes
    sentences = ["There are uncommitted changes."] if notes.files else []
    recent = ("-n5", f"--since=@{since // 1000}", "--no-show-signature", "--format=%s")
    subjects = git.run_text(checkout.root, "log", *recent).split("\n")
    if commits := [_one_line(subject, 100) for subject in subjects if subject]:
        sentences.append(f"Latest commits: {'; '.join(commits)}")
    return notes._replace(state=" ".join(sentences))


def notes_with_turn(notes: Notes, turn: Turn, checkout: Checkout) -> Notes:
    """Returns the notes after one more turn of a session.

    The goal is the user's first real request. The state and the next steps are from the
    assistant's last message, the tasks from its to-do list, and the files from its edits.
    """
    if turn.tasks is not None:
        notes = notes._replace(tasks=tuple(map(_one_line, turn.tasks[:_MAX_ITEMS])), task_ids=())
    if turn.task_change:
        notes = _with_task_change(notes, turn.task_change)
    for path in turn.edited:
        with suppress(MemsyncError, OSError):  # it is outside the repository
            file = checkout.relative(path)
            if file not in notes.files and len(notes.files) < _MAX_FILES:
                notes = notes._replace(files=(*notes.files, file))
    if turn.text and turn.role == "assistant":
        state, steps = _state_and_steps(turn.text)
        return notes._replace(state=state or notes.state, next_steps=steps)
    if turn.text and len(notes.goal) < _MIN_GOAL_CHARS and not turn.text.startswith("/"):
        goal = _one_line(" ".join(_prose_lines(turn.text)), _MAX_GOAL_CHARS)
        return notes._replace(goal=goal or notes.goal)
    return notes


def _save_draft(
    project: Project, notes: Notes, *, midway: bool = False, did_work: bool = True
) -> Entry | None:
    """Creates or replaces the branch's draft, and returns the branch's handoff.

    A handoff that someone wrote is never replaced. Drafts that have expired, or whose branch was
    deleted, are archived.
    """
    checkout, place = project.checkout, current_place_tag(project.checkout)
    state = handoff_state(notes, "Drafted handoff", [place], mask=True)
    state = changed(state, clone=clone_of(checkout))
    existing = branch_tags(checkout) if checkout.in_git else set()
    with project.writing() as views:
        view = views.private
        writer = project.writer(views, view, allow_secret=True, via=DRAFT_VIA)  # it is masked
        for row in list(filter(is_draft, view.in_group("handoff", "."))):
            tag = place_tag(field(row.state, "tags"))
            is_deleted = existing and tag.startswith(BRANCH) and tag not in {*existing, place}
            if is_expired(row) or (is_deleted and row.state.get("clone") == state["clone"]):
                writer.retire(row, "archived")
        last = min(rows_of_branch(checkout, view), key=is_draft, default=None)
        if last is None:
            return stored_entry(view, writer.create(state)) if any(notes) else None
        old, new = Notes.parse(last.state["text"]), Notes.parse(state["text"])
        age = now() - changed_at(last)
        # The log only grows, so in mid-session a new state alone is not saved at every turn.
        same_work = (old.goal, old.tasks, old.files) == (new.goal, new.tasks, new.files)
        is_too_soon = midway and same_work and age < _MID_SESSION_INTERVAL_MS
        # A session that changed nothing does not replace a recent draft of other work.
        is_side_question = not did_work and old.goal not in ("", new.goal) and age < _DAY_MS
        if is_draft(last) and any(notes) and not (is_too_soon or is_side_question):
            writer.edit(last, state)
        return stored_entry(view, last.id)


def _with_task_change(notes: Notes, change: TaskChange) -> Notes:
    """Adds, numbers, renames or closes one task."""
    tasks = list(zip_longest(notes.task_ids, notes.tasks, fillvalue=""))
    subject = _one_line(change.subject)
    if not change.id:
        tasks.append(("", subject))
    elif change.id in notes.task_ids:
        at = notes.task_ids.index(change.id)
        tasks[at] = change.id, "" if change.is_closed else subject or tasks[at][1]
    elif ("", subject) in tasks:
        tasks[tasks.index(("", subject))] = change.id, subject
    kept = [task for task in tasks if task[1]][:_MAX_TASKS]
    return notes._replace(
        task_ids=tuple(id_ for id_, _ in kept), tasks=tuple(text for _, text in kept)
    )


def _with_changed_files(notes: Notes, checkout: Checkout) -> Notes:
    return notes._replace(files=tuple(dict.fromkeys((*notes.files, *changed_files(checkout)))))


def _state_and_steps(text: str) -> tuple[str, tuple[str, ...]]:
    """Splits an assistant's message into the state of the work and a list of next steps."""
    state, steps, in_list = [], [], False
    for line in _prose_lines(text):
        if heading := _NEXT_STEPS_HEADING.match(line):
            in_list = True
            steps.append(line[heading.end() :].strip("* "))
        elif in_list and (item := _LIST_MARKER.match(line)):
            steps.append(line[item.end() :])
        else:
            in_list = False
            state.append(line)
    next_steps = tuple(_one_line(step) for step in steps if step)[:_MAX_ITEMS]
    return clipped("\n".join(state), _MAX_STATE_CHARS), next_steps


def _prose_lines(text: str) -> Iterable[str]:
    return filter(None, map(str.strip, lines_outside_fences(text)))


def _one_line(text: str, width: int = _MAX_ITEM_CHARS) -> str:
    return clipped(" ".join(masked(text).split()), width)
