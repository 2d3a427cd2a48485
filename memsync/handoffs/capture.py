"""The background worker that reads sessions' new turns, proposes lessons and updates drafts."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.entries.add import layer_for
from memsync.entries.proposals import list_proposals, propose_entry
from memsync.entries.search import find_entries
from memsync.errors import MemsyncError
from memsync.handoffs.capture_queue import Job
from memsync.handoffs.draft import draft_from_session, notes_with_turn
from memsync.handoffs.lessons import Lesson, find_lessons, is_repeat
from memsync.handoffs.notes import Notes
from memsync.handoffs.transcripts import Transcript, Turn
from memsync.project import hook_log
from memsync.project.branches import current_place_tag
from memsync.project.project import Project
from memsync.system.files import locked, write_file

CAPTURE_VIA = "agent:capture"
_MAX_PROPOSALS_PER_SESSION = {"user": 3, "assistant": 2}  # by who said it
_MAX_WAITING_PROPOSALS = 15  # so that a queue that nobody reviews stops growing
_MAX_LESSONS_PER_JOB = 50
_PROGRESS_LIFETIME_SECONDS = 30 * 86_400


def run_jobs(folder: Path, open_project: Callable[[str], Project]) -> None:
    """Runs the jobs in the queue's folder until none is left.

    A worker that finds the lock taken exits, so the holder looks again after releasing it.
    """
    with suppress(OSError):
        while _jobs(folder):
            with locked(folder / "lock", wait=False):
                for file in _jobs(folder):
                    _run_job(file, open_project)
                for file in folder.glob("*.session"):
                    if time.time() - file.stat().st_mtime > _PROGRESS_LIFETIME_SECONDS:
                        file.unlink()


def _jobs(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.job"), *folder.glob("*.begun")])


def _run_job(file: Path, open_project: Callable[[str], Project]) -> None:
    """Runs one job, and logs its failure. A job on which a worker died gets one more try."""
    data, begun = file.read_bytes(), file.with_suffix(".begun")
    if file == begun:
        file.unlink()
    else:
        file.rename(begun)
    try:
        job = json.loads(data)
        _capture(open_project(job["cwd"]), file.parent, job)
    except Exception as error:  # the offset has not moved, so the session's next job catches up
        hook_log.note(file.parent.parent, "capture", error)
    begun.unlink(missing_ok=True)


def _capture(project: Project, folder: Path, job: Job) -> None:
    checkout, file = project.checkout, folder / f"{job['session']}.session"
    offset, notes, proposed = _load_progress(file, job["place"])
    transcript, before = Transcript(Path(job["transcript"]), offset), notes
    found: dict[str, Lesson] = {}
    for turn in _new_turns(transcript, job):
        notes = notes_with_turn(notes, turn, checkout)
        for lesson in find_lessons([turn]):
            found.setdefault(lesson.text, lesson)
    for lesson in sorted(found.values(), key=lambda each: -each.confidence)[:_MAX_LESSONS_PER_JOB]:
        has_room = proposed.count(lesson.role) < _MAX_PROPOSALS_PER_SESSION[lesson.role]
        if has_room and _propose(project, lesson):
            proposed.append(lesson.role)
    if job["place"] == current_place_tag(checkout):  # the checkout is still on the session's branch
        draft_from_session(project, notes, has_news=notes != before, midway=job["event"] == "stop")
    progress = {"offset": transcript.offset, "place": job["place"], "proposed": proposed}
    write_file(file, json.dumps(progress | {"notes": notes}).encode(), durable=False)


def _load_progress(file: Path, place: str) -> tuple[int, Notes, list[str]]:
    """Returns a session's offset, its notes for this branch, and who said each proposed lesson."""
    try:
        saved = json.loads(file.read_bytes())
        parts: list[Any] = [tuple(p) if isinstance(p, list) else p for p in saved["notes"]]
        notes = Notes(*parts) if saved["place"] == place else Notes()
        return int(saved["offset"]), notes, list(saved["proposed"])
    except (OSError, ValueError, LookupError, TypeError):
        return 0, Notes(), []


def _new_turns(transcript: Transcript, job: Job) -> Iterator[Turn]:
    """Yields the unread turns and then the last message, as the file may lag or be missing."""
    if job["transcript"]:
        with suppress(MemsyncError):
            yield from transcript
    for role, text, edited, tasks, _ in job.get("turns", ()):
        yield Turn(role, text, tuple(edited), None if tasks is None else tuple(tasks))
    if job["last_message"]:
        yield Turn("assistant", job["last_message"])


def _propose(project: Project, lesson: Lesson) -> bool:
    """Proposes a lesson unless it is known or too many wait. Returns whether it did."""
    waiting = list_proposals(project)
    if sum(each.via == CAPTURE_VIA for each in waiting) >= _MAX_WAITING_PROPOSALS:
        return False
    hits = find_entries(project, lesson.text, mode="keyword", limit=20).results
    known = (each for each in (*hits, *waiting) if each.kind != "handoff")
    if any(is_repeat(lesson, f"{each.title or ''}\n{each.text}") for each in known):
        return False
    who = "You" if lesson.role == "user" else "Your assistant"
    with suppress(MemsyncError):  # one refused lesson must not stop the others
        made = propose_entry(
            project,
            lesson.text,
            kind=lesson.kind,
            via=CAPTURE_VIA,
            layer=layer_for(project, None),
            evidence=[f"{who} said this in a session, read on {time.strftime('%Y-%m-%d')}."],
            rule=lesson.rule,
            confidence=lesson.confidence,
        )
        return made is not None
    return False
