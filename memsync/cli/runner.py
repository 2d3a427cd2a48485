"""Runs a command line, and turns whatever goes wrong into a message and an exit status."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from memsync import __version__
from memsync.cli import fast_parser
from memsync.cli.output import Reply, report, show, wants_json
from memsync.cli.spec import Call
from memsync.errors import MemsyncError
from memsync.system.files import disk_error


def run_command(words: list[str]) -> int:
    as_json = wants_json()
    try:
        if not (sys.stdin and sys.stdout and sys.stderr):
            _reopen_closed_streams()
        if words == ["--version"]:  # click knows it too, but only once it has every command
            return show(lambda: Reply(None, lambda s: s.line(f"memsync {__version__}")), False)
        call = fast_parser.parse(words)
        if call is None:
            from memsync.cli.click_parser import parse  # noqa: PLC0415 - loads click

            call = parse(words)
        as_json = call.as_json if call else as_json
        return _run(call) if call else 0
    except MemsyncError as error:
        report(error, as_json)
        return 2 if error.code == "usage" else 1
    except KeyboardInterrupt:
        report(MemsyncError("interrupted", "interrupted", "it is safe to run it again"), as_json)
        return 130
    except BrokenPipeError:  # `memsync list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("MEMSYNC_DEBUG"):
            raise
        with suppress(OSError):
            report(_unexpected(error), as_json)
        return 1


def _reopen_closed_streams() -> None:
    """Opens the null device for each closed stream, or a store's file would get its number."""
    had_stdout = sys.stdout is not None
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if not had_stdout:  # a key that is printed only once would be lost
        message = "standard output is closed, so nothing was done"
        raise MemsyncError("unusable_path", message, f"to drop the output, send it to {os.devnull}")


def _run(call: Call) -> int:
    for folder in call.folders:
        try:
            os.chdir(folder or ".")
        except OSError as error:
            message = f"cannot change to {folder}: {error.strerror}"
            raise MemsyncError("not_found", message, "check the folder given to -C") from None
    return show(lambda: call.command.run(**call.values), call.as_json)


def _unexpected(error: Exception) -> MemsyncError:
    if isinstance(error, OSError) and error.errno:
        return disk_error(error.errno, error.filename or "the output")
    return MemsyncError(
        "internal",
        f"unexpected {type(error).__name__}: {error}",
        "run `memsync doctor`; to see where this happened, run it again with MEMSYNC_DEBUG=1",
    )
