import contextlib
import fcntl
import io
import os
import pty
import struct
import subprocess
import sys
import termios
from types import SimpleNamespace
from unittest import mock

import pytest

from memsync import cli
from tests.kit import BIN, Person, with_variables


class AtKeyboard(Person):
    """`run` runs the command in this process, which is much quicker than a new one."""

    def run(self, *words, status=0, cwd=".", stdin=b"", env=None):
        out, err = io.StringIO(), io.StringIO()
        keys = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
        argv = ["memsync", *map(str, words)]
        with (
            with_variables(self.env | {"MEMSYNC_DEBUG": "1"} | (env or {})),
            mock.patch.multiple(sys, argv=argv, stdin=keys, stdout=out, stderr=err),
            contextlib.chdir(self.repo / cwd),
        ):
            code = cli.run()
        assert code == status, out.getvalue() + err.getvalue()
        return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue())

    def on_terminal(self, *words, columns=100, env=None):
        """What a real process writes to a terminal."""
        screen, line = pty.openpty()
        fcntl.ioctl(line, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
        usual = {k: v for k, v in self.env.items() if k not in ("COLUMNS", "LINES")}
        with subprocess.Popen(
            [BIN / "memsync", *map(str, words)],
            cwd=self.repo,
            env=usual | {"TERM": "xterm", "PYTHONUTF8": "1"} | (env or {}),
            stdin=line,
            stdout=line,
            stderr=line,
        ):
            os.close(line)
            shown = b""
            with contextlib.suppress(OSError):  # Linux reports the end as an error
                while chunk := os.read(screen, 1 << 16):
                    shown += chunk
        os.close(screen)
        return shown.decode().replace("\r\n", "\n")


@pytest.fixture
def typing():
    """typing(person) is that person at the command line."""

    def seat(who):
        seated = AtKeyboard(who.name, who.home, who.repo)
        vars(seated).update(vars(who))
        return seated

    return seat


@pytest.fixture
def me(ana, typing):
    return typing(ana)
