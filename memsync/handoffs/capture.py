"""The worker that empties the capture queue: proposals, and a draft of the handoff."""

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
from memsync.handoffs.draft import followed, with_changes
from memsync.handoffs.handoffs import open_handoff, save_draft
from memsync.handoffs.lessons import Lesson, lessons, repeats
from memsync.handoffs.text import Notes
from memsync.handoffs.transcripts import Transcript, Turn
from memsync.project import hook_log
from memsync.project.branches import place_of
from memsync.project.project import Project
from memsync.system.files import locked, write_file

VIA = "agent:capture"
MOST_A_SESSION = {"user": 3, "assistant": 2}
MOST_WAITING = 15  # a queue that nobody reviews stops growing
_MOST_WEIGHED, _KEPT_SECONDS = 50, 30 * 86_400


def work(folder: Path, open_project: Callable[[str], Project]) -> None:
    """Whoever finds the lock taken leaves, so its holder looks again after letting go."""
    with suppress(OSError):
        while _jobs(folder):
            with locked(folder / "lock", wait=False):
                for file in _jobs(folder):
                    _attempt(file, open_project)
                for file in folder.glob("*.session"):
                    if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                        file.unlink()


def _jobs(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.job"), *folder.glob("*.begun")])


def _attempt(file: Path, open_project: Callable[[str], Project]) -> None:
    """A job that a worker died on gets one more try. One that fails stops no other."""
    data, begun = file.read_bytes(), file.with_suffix(".begun")
    if file == begun:
        file.unlink()
    else:
        file.rename(begun)
    try:
        job = json.loads(data)
        _capture(open_project(job["cwd"]), file.parent, job)
    except Exception as error:  # the offset has not moved, so the session's next job makes it up
        hook_log.note(file.parent.parent, "capture", error)
    begun.unlink(missing_ok=True)


def _capture(project: Project, folder: Path, job: dict[str, Any]) -> None:
    checkout, file = project.checkout, folder / f"{job['session']}.session"
    offset, notes, proposed = _progress(file, job["place"])
    transcript, before = Transcript(Path(job["transcript"]), offset), notes
    found: dict[str, Lesson] = {}
    for turn in _turns(transcript, job):
        notes = followed(notes, turn, checkout)
        for lesson in lessons([turn]):
            found.setdefault(lesson.text, lesson)
    for lesson in sorted(found.values(), key=lambda each: -each.confidence)[:_MOST_WEIGHED]:
        if proposed.count(lesson.role) < MOST_A_SESSION[lesson.role] and _propose(project, lesson):
            proposed.append(lesson.role)
    has_news = notes != before
    is_here = job["place"] == place_of(checkout)
    if is_here and any(notes) and (has_news or open_handoff(project)):
        aside = not (has_news and (notes.files or notes.tasks))
        save_draft(
            project,
            with_changes(notes, checkout),
            midway=job["event"] == "stop",
            aside=aside,
        )
    progress = {"offset": transcript.offset, "place": job["place"], "proposed": proposed}
    write_file(file, json.dumps(progress | {"notes": notes}).encode(), durable=False)


def _progress(file: Path, place: str) -> tuple[int, Notes, list[str]]:
    """How far the session was read, its notes for this branch, and whose words were proposed."""
    try:
        saved = json.loads(file.read_bytes())
        goal, state, *lists = saved["notes"]
        notes = Notes(goal, state, *map(tuple, lists)) if saved["place"] == place else Notes()
        return int(saved["offset"]), notes, list(saved["proposed"])
    except (OSError, ValueError, LookupError, TypeError):
        return 0, Notes(), []


def _turns(transcript: Transcript, job: dict[str, Any]) -> Iterator[Turn]:
    """The file can lag behind the last message, or be missing."""
    if job["transcript"]:
        with suppress(MemsyncError):
            yield from transcript
    if job["last_message"]:
        yield Turn("assistant", job["last_message"])


def _propose(project: Project, lesson: Lesson) -> bool:
    waiting = list_proposals(project)
    if sum(each.via == VIA for each in waiting) >= MOST_WAITING:
        return False
    hits = find_entries(project, lesson.text, mode="keyword", limit=20).results
    known = (each for each in (*hits, *waiting) if each.kind != "handoff")
    if any(repeats(lesson, f"{each.title or ''}\n{each.text}") for each in known):
        return False
    who = "You" if lesson.role == "user" else "Your assistant"
    with suppress(MemsyncError):  # what one sentence is refused for is no fault of the others
        made = propose_entry(
            project,
            lesson.text,
            kind=lesson.kind,
            via=VIA,
            layer=layer_for(project, None),
            evidence=[f"{who} said this in a session, read on {time.strftime('%Y-%m-%d')}."],
            rule=lesson.rule,
            confidence=lesson.confidence,
        )
        return made is not None
    return False
