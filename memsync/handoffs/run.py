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
from memsync.handoffs.context_tags import escape_tags, wrap_in_tags
from memsync.handoffs.draft import draft_keeping_goal, gather_notes
from memsync.handoffs.listing import ACCEPTED_VARIABLE, list_open_handoffs, more_open_message
from memsync.handoffs.write import accept_handoff, changed_files
from memsync.log.chains import now
from memsync.project.project import Project

_KEYBOARD_SIGNALS = ("SIGINT", "SIGQUIT")
_OTHER_SIGNALS = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


class RunResult(NamedTuple):
    status: int
    accepted: Entry | None
    handoff: Entry | None
    problem: str | None  # why no handoff could be left


def run_with_handoff(
    project: Project,
    command: Sequence[str],
    show: Callable[[Entry], object],
    *,
    stdout: int | None = None,
) -> RunResult:
    """Accepts a handoff, passes it to `show`, runs the command, and drafts the next handoff."""
    if (program := shutil.which(command[0])) is None:
        raise _cannot_run(command[0], "there is no such program")
    began, before = now(), tuple(changed_files(project.checkout))
    with tempfile.TemporaryDirectory(prefix="memsync-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, "handoff.md")
        accepted = accept_handoff(project)
        env = {
            **os.environ,
            "MEMSYNC_HANDOFF": str(file),
            ACCEPTED_VARIABLE: accepted.id if accepted else "",
        }
        try:
            # If it is pasted into a prompt, capture will not take it for the user's words.
            more = more_open_message(len(list_open_handoffs(project)))
            file.write_text(
                wrap_in_tags(escape_tags(accepted.text), "\n\n", more) if accepted else "", "utf-8"
            )
            if accepted:
                show(accepted)
            status = _run_child(program, command, env, stdout)
        except OSError as error:
            if accepted:
                restore_entry(project, accepted.id)
            raise _cannot_run(command[0], error.strerror or "it failed") from None
    try:
        notes = gather_notes(project.checkout, None, since=began)
        if accepted and status and notes.files == before and not notes.goal:
            return RunResult(status, accepted, _reopen(project, accepted), None)
        return RunResult(status, accepted, draft_keeping_goal(project, notes, accepted), None)
    except MemsyncError as error:  # the command's exit status must still be passed on
        return RunResult(status, accepted, None, error.message)


def run_command(command: Sequence[str], *, stdout: int | None = None) -> int:
    """Runs a command as `memsync run` does but with no handoff, and returns its exit status."""
    if (program := shutil.which(command[0])) is None:
        raise _cannot_run(command[0], "there is no such program")
    try:
        return _run_child(program, command, dict(os.environ), stdout)
    except OSError as error:
        raise _cannot_run(command[0], error.strerror or "it failed") from None


def _reopen(project: Project, accepted: Entry) -> Entry:
    """Opens the accepted handoff again, because the command failed before it did any work."""
    private = [each for each in list_open_handoffs(project) if each.scope == "private"]
    if accepted.scope == "private" and private:  # it was replaced meanwhile
        return private[0]
    return restore_entry(project, accepted.id)


def _run_child(
    program: str, command: Sequence[str], env: dict[str, str], stdout: int | None
) -> int:
    """Runs the program, forwards signals to it, and returns its exit status as a shell would."""
    if sys.platform == "win32" and program.lower().endswith((".cmd", ".bat")):
        # cmd.exe parses the command line, and has no safe quoting for these characters.
        if any(mark in word for word in command[1:] for mark in '"%&|<>^\r\n'):
            raise OSError(errno.EINVAL, 'a batch file cannot take " % & | < > ^ or a line break')
        command = [program, *command[1:]]
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        # Ctrl-C reaches the child by itself, and many assistants quit on a second one.
        elif signal.Signals(number).name not in _KEYBOARD_SIGNALS or not _is_in_foreground():
            child.send_signal(number)

    numbers = [
        getattr(signal, name)
        for name in (*_KEYBOARD_SIGNALS, *_OTHER_SIGNALS)
        if hasattr(signal, name)
    ]
    forwarded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, forward) for number in forwarded}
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


def _is_in_foreground() -> bool:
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
