"""A repository that is set up for one assistant, and runs of that assistant in it."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

from memsync.handoffs.capture_queue import CAPTURE_FOLDER
from tests.kit import BIN, Person, git, until, write
from tests.real_assistants.model import Reply, serve

SUMMARY = "The work so far went well."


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
        seen = {}
        main = _Player(script, seen, "start")
        helper = task and _Player(task[1], seen, "subagent start")

        def answer(request):
            if self.program.summary_request in request.text:
                return Reply(f"<summary>{SUMMARY}</summary>")
            if not request.offers_tools:
                return Reply("A title")
            if task and task[0] in request.text and prompt not in request.text:
                return helper.answer(request)
            return main.answer(request)

        self.runs += 1
        log = self.folder / f"run-{self.runs}"
        with serve(answer, log.with_suffix(".jsonl")) as url, open(log, "w") as output:
            settings = self.program.configure(self.home, self.repo, url)
            process = subprocess.Popen(
                self.program.command(prompt, resume),
                cwd=self.repo / cwd,
                env=self.environment(with_memsync) | settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                process.wait(280)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if main.error:
            raise main.error
        assert process.returncode == 0 and main.finished, f"{log}:\n{log.read_text()[-3000:]}"
        return seen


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
