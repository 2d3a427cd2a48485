"""A repository that is set up for one assistant, and runs of that assistant in it."""

import os
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from memsync.handoffs.capture_queue import CAPTURE_FOLDER
from tests.kit import BIN, Person, git, until, write
from tests.real_assistants.model import Reply, serve

SUMMARY = "The work so far went well."
_PATIENCE = 280  # seconds for one run


class Checkout:
    """A team of one with these files and entries, after `memsync install`."""

    def __init__(self, program, folder, files, entries):
        self.program, self.folder, self.runs = program, folder, 0
        self.home, self.repo = folder / "home", folder / "shop"
        for name in ("home", "shop", "tmp", "bin", "memsync-bin"):
            (folder / name).mkdir()
        for name in ("node", "git"):
            (folder / "bin" / name).symlink_to(shutil.which(name))
        (folder / "memsync-bin/memsync").symlink_to(BIN / "memsync")
        git(self.repo, "init", "-q", "-b", "main")
        write(self.repo, files)
        self.owner = Person("ana", self.home / "memsync", self.repo).init()
        for text, fields in entries:
            self.owner.brain.add(text, **fields)
        self.memsync("install", program.name)
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-qm", "Start")
        self.memsync("context", "anything")  # builds the indexes, for which no hook would wait

    def environment(self, with_memsync=True):
        """All that a process is given: nothing comes from the environment of the tests."""
        own = [self.folder / "memsync-bin"] * with_memsync + [self.folder / "bin"]
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": os.pathsep.join([*map(str, own), "/usr/bin", "/bin"]),
            "MEMSYNC_HOME": str(self.owner.home),
            "MEMSYNC_MODEL": "off",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        }

    def memsync(self, *words):
        command = [BIN / "memsync", *words]
        subprocess.run(
            command, cwd=self.repo, env=self.environment(), check=True, stdout=sys.stderr
        )

    def hook_failures(self):
        log = self.owner.local / "hooks.log"
        return log.read_text() if log.exists() else ""

    def wait_for_capture(self):
        queue = self.owner.local / CAPTURE_FOLDER
        until(lambda: not [*queue.glob("*.job"), *queue.glob("*.begun")])

    def run(self, prompt, script, *, task=None, resume=False, cwd=".", with_memsync=True):
        """Runs the assistant on one prompt, and returns the requests that the script named.

        `script(seen)` is a generator, which yields replies and is sent the request that follows
        each. `task` is a subagent's task and its script. `seen["start"]` is the first request.
        """
        command = self.program.command(prompt, resume)
        with self._model(prompt, script, task) as (main, settings, output):
            how = {"cwd": self.repo / cwd, "env": self.environment(with_memsync) | settings}
            with _started(command, subprocess.DEVNULL, output, **how) as process:
                assert process.wait(_PATIENCE) == 0, Path(output.name).read_text()[-3000:]
        return main.seen

    def converse(self, prompt, script):
        """As `run`, on a terminal, where `script(seen, say)` can type a further prompt."""
        keyboard, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        typed = []

        def say(text):
            os.write(keyboard, text.encode())
            typed.append(text)

        with self._model(prompt, lambda seen: script(seen, say), None) as (main, settings, output):
            how = {"cwd": self.repo, "env": self.environment() | settings | {"TERM": "xterm"}}
            with _started(self.program.on_terminal(prompt), terminal, terminal, **how) as process:
                deadline = time.monotonic() + _PATIENCE
                while not (main.finished or main.error) and process.poll() is None:
                    assert time.monotonic() < deadline, f"it hangs: see {output.name}"
                    if select.select([keyboard], [], [], 0.5)[0]:
                        output.write(os.read(keyboard, 1 << 16))
                    elif typed:  # an Enter that follows text at once counts as pasted
                        os.write(keyboard, b"\r")
        os.close(keyboard)
        os.close(terminal)
        return main.seen

    @contextmanager
    def _model(self, prompt, script, task):
        """Serves the scripts. Yields the main one, the program's variables and its output file."""
        seen = {}
        main = _Player(script, seen, "start")
        helper = task and _Player(task[1], seen, "subagent start")

        def answer(request):
            if self.program.summary_request in request.text:
                return Reply(self.program.summary_form.format(SUMMARY))
            if not request.offers_tools:
                return Reply("A title")
            if task and task[0] in request.text and prompt not in request.text:
                return helper.answer(request)
            return main.answer(request)

        self.runs += 1
        log = self.folder / f"run-{self.runs}"
        with serve(answer, log.with_suffix(".jsonl")) as url, open(log, "wb") as output:
            yield main, self.program.configure(self.home, self.repo, url), output
        if main.error:
            raise main.error
        assert main.finished, f"it ended before the script did:\n{log.read_text()[-3000:]}"


@contextmanager
def _started(command, stdin, output, **how):
    """Yields a process, and ends it and its children afterwards."""
    with subprocess.Popen(
        command, stdin=stdin, stdout=output, stderr=output, start_new_session=True, **how
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class _Player:
    """Answers one agent's requests from a script, and says "Done." when that is over."""

    def __init__(self, script, seen, first):
        self.steps, self.seen, self.first, self.finished = script(seen), seen, first, False
        self.error = None

    def answer(self, request):
        started = self.first in self.seen
        self.seen.setdefault(self.first, request)
        try:
            return self.steps.send(request if started else None)
        except StopIteration:
            self.finished = True
        except Exception as error:  # this is the server's thread, so `run` raises it
            self.error = error
        return Reply("Done.")
