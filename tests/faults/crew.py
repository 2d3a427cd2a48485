"""A teammate's processes. Each is started again when it ends, and what it reported is noted."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from tests.faults.worker import word
from tests.kit import BIN

HERE = Path(__file__).parent


def skewed(years):
    """The environment of a process whose clock is wrong."""
    path = os.pathsep.join(filter(None, [str(HERE / "skew"), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "SKEW_YEARS": str(years)}


class Job:
    pause = 0.0  # the longest wait between runs
    may_end = True
    may_fail_with = ()

    def __init__(self, person, years, seed, promises):
        self.person, self.promises = person, promises
        self.name = f"{person.name}-{type(self).__name__}"
        self.chance = random.Random(f"{seed} {self.name}")
        self.process, self.started, self.took = None, 0.0, 0.2
        self.env, self.due = person.env | skewed(years), 0.0
        self._out, self._err = (person.repo.parent / f"{self.name}.{end}" for end in ("out", "err"))

    def command(self):
        raise NotImplementedError

    def heard(self, output):
        """What a run printed before it ended, or was killed."""

    def has_spoken(self):
        return self.process is not None and self._out.stat().st_size > 0

    def tend(self):
        if self.process is None and time.monotonic() >= self.due:
            with self._out.open("wb") as out, self._err.open("wb") as err:
                self.started = time.monotonic()
                self.process = subprocess.Popen(
                    self.command(),
                    cwd=self.person.repo,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                )
        elif self.process is not None and self.process.poll() is not None:
            self.took = time.monotonic() - self.started
            self.reap()

    def kill(self):
        if self.process is not None:
            self.process.kill()

    def reap(self):
        """Whether it died of our SIGKILL. Any end that a fault does not explain fails the test."""
        if self.process is None:
            return False
        status, self.process = self.process.wait(), None
        self.due = time.monotonic() + self.chance.uniform(0, self.pause)
        output, errors = self._out.read_text(), self._err.read_text()
        excused = any(f'"{code}"' in output for code in self.may_fail_with)
        assert "Traceback" not in errors, f"{self.name}: {errors}"
        assert status == -9 or excused or (status == 0 and self.may_end), (
            f"{self.name} ended with {status}: {output} {errors}"
        )
        self.heard(output)
        return status == -9


class ApiWriter(Job):
    may_end = False
    pages = ()

    def command(self):
        return [sys.executable, HERE / "worker.py", "write", word(self.chance), *self.pages]

    def heard(self, output):
        for line in output.split("\n")[:-1]:
            self.promises.note(*json.loads(line))


class Eraser(ApiWriter):
    may_end = True
    pause = 4.0

    def command(self):
        return [sys.executable, HERE / "worker.py", "erase", word(self.chance)]


class CliWriter(Job):
    """`edit --text` replaces the whole text, so it keeps to an entry that nobody else edits."""

    pause = 0.4
    _page, _lines = None, ()

    def command(self):
        self._new = word(self.chance)
        self._is_edit = self._page is not None and self.chance.random() < 0.5
        edit = ["edit", self._page, "--text", "\n".join([*self._lines, self._new])]
        return [BIN / "memsync", *(edit if self._is_edit else ["add", self._new]), "--json"]

    def heard(self, output):
        if output.endswith("}\n"):
            id = json.loads(output)["entry"]["id"]
            self.promises.note("cli " + ("appended" if self._is_edit else "added"), id, self._new)
            if self._page in (None, id):
                self._page, self._lines = id, (*self._lines, self._new)


class Syncer(Job):
    pause = 0.4
    may_fail_with = ("unreachable",)

    def command(self):
        return [BIN / "memsync", self.chance.choice(["sync", "sync", "push", "pull"]), "--json"]


class Daemon(Job):
    may_end = False

    def command(self):
        return [BIN / "memsync", "daemon", "run"]
