"""Installs the assistants, then runs their tests with no network but loopback.

Arguments go to pytest: `python -m tests.real_assistants -k codex`.
"""

import compileall
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.kit import BIN, ROOT
from tests.real_assistants.programs import PROGRAMS, Program

LOOPBACK_UP = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'


def isolation():
    """The words to put before a command, so that it has loopback alone."""
    words = ["unshare", "-rn", "sh", "-c", LOOPBACK_UP, "sh"]
    if subprocess.run(["env", *words, "true"], capture_output=True).returncode == 0:
        return words
    print("`unshare` and `ip` cannot make a network namespace here, so the network stays on.")
    return []


def main():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Program.install, PROGRAMS))
    compileall.compile_dir(ROOT / "memsync", quiet=1)  # a hook has no time to compile
    tests = sorted(Path(__file__).parent.glob("test_*.py"))
    # Not in this repository, whose own instruction files the assistants would find above theirs.
    folder = tempfile.mkdtemp(prefix="assistants-")
    command = [
        *isolation(),
        BIN / "pytest",
        "-q",
        "-rxfE",
        "--basetemp",
        folder,
        *tests,
        *sys.argv[1:],
    ]
    status = subprocess.call(command, cwd=ROOT)
    if status:
        print("These programs have time limits and races of their own. Trying the failures again.")
        status = subprocess.call([*command, "--last-failed"], cwd=ROOT)
    if status:
        print(f"Each program's output and requests are in {folder}.")
    else:
        shutil.rmtree(folder)
    return status


sys.exit(main())
