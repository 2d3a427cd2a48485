"""The shortcuts at the command's start and end change nothing that a program can see."""

import subprocess
import sys

import pytest

import memsync


def python(program, *words):
    start = "import sys; from memsync.cli import main, process, run; "
    command = [sys.executable, "-c", start + program, *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "pending",
    [
        "print('done')",
        "import atexit; atexit.register(print, 'done')",
        "import threading; threading.Timer(0.1, print, ['done']).start()",
    ],
)
def test_the_end_keeps_the_status_and_cuts_nothing_short(pending):
    done = python(f"{pending}; process.end(3)")
    assert (done.returncode, done.stdout, done.stderr) == (3, "done\n", "")


def test_the_version_is_told_without_loading_any_command():
    quick = python("run(); print(*sys.modules, file=sys.stderr)", "--version")
    assert quick.stdout == f"memsync {memsync.__version__}\n"
    assert quick.stdout == python("main()", "-C", ".", "--version").stdout
    assert not {"click", "memsync.cli.commands"} & set(quick.stderr.split())
