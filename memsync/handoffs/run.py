"""Runs a terminal assistant between accepting a handoff and drafting the next."""

from __future__ import annotations

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.entries.proposals import restore_entry
from memsync.errors import MemsyncError
from memsync.handoffs.context_tags import inert, wrapped
from memsync.handoffs.draft import changed_files, notes_after
from memsync.handoffs.handoffs import (
    ACCEPTED,
    accept_handoff,
    draft_after,
    more_open,
    waiting_handoffs,
)
from memsync.log.chains import now
from memsync.project.project import Project

_TYPED, _SENT = ("SIGINT", "SIGQUIT"), ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


class Ran(NamedTuple):
    status: int
    accepted: Entry | None
    handoff: Entry | None
    problem: str | None  # why no handoff could be left


def run(
    project: Project,
    command: Sequence[str],
    show: Callable[[Entry], object],
    *,
    stdout: int | None = None,
) -> Ran:
    if (program := shutil.which(command[0])) is None:
        raise _cannot_run(command[0], "there is no such program")
    began, before = now(), tuple(changed_files(project.checkout))
    with tempfile.TemporaryDirectory(prefix="memsync-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, "handoff.md")
        accepted = accept_handoff(project)
        env = {
            **os.environ,
            "MEMSYNC_HANDOFF": str(file),
            ACCEPTED: accepted.id if accepted else "",
        }
        try:
            # If it is pasted into a prompt, capture will not take it for the user's words.
            more = more_open(len(waiting_handoffs(project)))
            file.write_text(
                wrapped(inert(accepted.text), "\n\n", more) if accepted else "", "utf-8"
            )
            if accepted:
                show(accepted)
            status = _wait_for(program, command, env, stdout)
        except OSError as error:
            if accepted:
                restore_entry(project, accepted.id)
            raise _cannot_run(command[0], error.strerror or "it failed") from None
    try:
        notes = notes_after(project.checkout, None, since=began)
        if accepted and status and notes.files == before and not notes.goal:
            return Ran(status, accepted, _reopened(project, accepted), None)
        return Ran(status, accepted, draft_after(project, notes, accepted), None)
    except MemsyncError as error:  # the command's status matters more
        return Ran(status, accepted, None, error.message)


def status_of(command: Sequence[str], *, stdout: int | None = None) -> int:
    """Run any command in the same way, with no handoff."""
    if (program := shutil.which(command[0])) is None:
        raise _cannot_run(command[0], "there is no such program")
    try:
        return _wait_for(program, command, dict(os.environ), stdout)
    except OSError as error:
        raise _cannot_run(command[0], error.strerror or "it failed") from None


def _reopened(project: Project, accepted: Entry) -> Entry:
    """The command failed before it did anything, so the work is still to be taken over."""
    private = [each for each in waiting_handoffs(project) if each.scope == "private"]
    if accepted.scope == "private" and private:  # it was replaced meanwhile
        return private[0]
    return restore_entry(project, accepted.id)


def _wait_for(program: str, command: Sequence[str], env: dict[str, str], stdout: int | None) -> int:
    """Its exit status, as a shell would give it."""
    if sys.platform == "win32" and program.lower().endswith((".cmd", ".bat")):
        # cmd.exe reads the line, and has no quoting that holds for these.
        if any(mark in word for word in command[1:] for mark in '"%&|<>^\r\n'):
            raise OSError(errno.EINVAL, 'a batch file cannot take " % & | < > ^ or a line break')
        command = [program, *command[1:]]
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        # A key's signal has reached the child too, and many assistants quit on a second.
        elif signal.Signals(number).name not in _TYPED or not _has_keyboard():
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in (*_TYPED, *_SENT) if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, forward) for number in heeded}
    try:
        child = subprocess.Popen(
            command, executable=program, env=env, stdout=stdout, close_fds=False
        )
        for number in early:
            child.send_signal(number)
        status = child.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _has_keyboard() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _cannot_run(program: str, cause: str) -> MemsyncError:
    return MemsyncError(
        "not_found",
        f"cannot run {program[:200]}: {cause}",
        "give a program and its arguments as separate words after --; no shell reads them",
    )
