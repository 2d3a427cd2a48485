"""Queues a job for the worker in `capture.py`, so that a hook can return at once."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from memsync.errors import MemsyncError
from memsync.handoffs.context_tags import clean_message
from memsync.handoffs.transcripts import Turn, turns_of_records
from memsync.log.codec import digest
from memsync.project import settings
from memsync.project.branches import current_place_tag
from memsync.project.checkout import Checkout
from memsync.system.files import make_private_folder, write_file

CAPTURE_FOLDER = "capture"


class Job(TypedDict):
    cwd: str
    place: str  # the tag of the branch, or of the folder outside git
    event: str
    session: str  # a hash, which names the file that holds the session's progress
    transcript: str  # a path, or ""
    last_message: str
    turns: list[Turn]  # that came with the event


def queue_capture(
    checkout: Checkout,
    *,
    editor: str,
    event: str,
    session: str | None,
    transcript: str | os.PathLike[str] | None,
    last_message: str | None,
    messages: object = None,
) -> Path | None:
    """Saves a job, and returns the queue's folder, on which the caller starts a worker.

    It saves nothing if capture is off, or if the settings that could say so are unreadable.
    """
    with suppress(MemsyncError, OSError):
        if (transcript or last_message or messages) and settings.load(checkout)["capture.enabled"]:
            # The editor is the last choice: Cursor also runs Claude Code's hooks in a session.
            name = os.fspath(transcript or session or editor).encode(errors="replace")
            job: Job = {
                "cwd": str(checkout.cwd),
                "place": current_place_tag(checkout),
                "event": event,
                "session": digest("session", name, 12).hex(),
                "transcript": str(checkout.cwd / os.path.expanduser(transcript))
                if transcript
                else "",
                "last_message": clean_message(last_message) if last_message else "",
                "turns": list(turns_of_records(messages)),
            }
            folder = checkout.local.absolute() / CAPTURE_FOLDER
            make_private_folder(folder)
            file = folder / f"{time.time_ns():020}-{os.getpid()}.job"
            write_file(file, json.dumps(job).encode(), durable=False)
            return folder
    return None
