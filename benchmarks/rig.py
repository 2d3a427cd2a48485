"""What the benchmarks share: made-up entries, a relay, a daemon, and measuring whole processes."""

import compileall
import json
import os
import platform
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from unittest import mock

from memsync.project.checkout import locate

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent

# A child's peak memory starts from its parent's, so a small process does the starting.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - began, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(bool(status))
"""


class Prose:
    """Seeded sentences of about 200 bytes, from 20,000 words with a natural skew."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        syllables = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]
        self.words = [
            "".join(self.random.choices(syllables, k=self.random.randint(1, 4)))
            for _ in range(20_000)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def take(self, count):
        return " ".join(self.random.choices(self.words, cum_weights=self._weights, k=count))

    def entry(self):
        name = self.take(2).title().replace(" ", "")
        return f"{self.take(14).capitalize()} get{name}. {self.take(15).capitalize()}."

    def write_rows(self, path, count):
        kinds = ("note", "gotcha", "decision", "pattern")
        with open(path, "w") as rows:
            for n in range(count):
                row = {"text": self.entry(), "kind": kinds[n % 4], "layer": f"packages/p{n % 50}"}
                rows.write(json.dumps(row) + "\n")


def prepare():
    """An installed package has its bytecode, so this checkout should too."""
    for package in ("memsync", "relay"):
        compileall.compile_dir(ROOT / package, quiet=1)
    print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores\n")


def measure(command, env=None, cwd=None):
    """A whole process's seconds and peak resident bytes."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    seconds, peak = subprocess.check_output(launcher, env=env, cwd=cwd, text=True).split()
    return float(seconds), int(peak)


class User:
    def __init__(self, folder, name):
        self.repo, self.home = folder / name, folder / f"{name}-home"
        self.env = {**os.environ, "MEMSYNC_HOME": str(self.home), "MEMSYNC_MODEL": "off"}
        subprocess.run(["git", "init", "-q", self.repo], check=True)

    @property
    def checkout(self):
        with mock.patch.dict(os.environ, self.env):
            return locate(self.repo)

    def ask(self, *words):
        command = [BIN / "memsync", *words, "--json"]
        return json.loads(subprocess.check_output(command, env=self.env, cwd=self.repo))

    def measure(self, *words):
        return measure([BIN / "memsync", *words], self.env, self.repo)


@contextmanager
def relay(folder):
    """Yields its URL and its process."""
    command = [BIN / "memsync-relay", "--data", folder / "relay", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process.stdout.readline().split()[-1], process
        finally:
            process.terminate()


@contextmanager
def daemon(user):
    """Yields once it watches the checkout and has indexed it."""
    command = [BIN / "memsync", "daemon", "run"]
    with subprocess.Popen(command, env=user.env, cwd=user.repo, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            wait_for(
                lambda: (s := user.ask("daemon", "status"))["watched"] and not s["indexing"], 1
            )
            yield
        finally:
            process.terminate()


def wait_for(condition, pause=0.02):
    began = time.perf_counter()
    while not condition():
        assert time.perf_counter() - began < 120, "it never happened"
        time.sleep(pause)
    return time.perf_counter() - began


def report(what, figure, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<44}{figure:<38}{target:<14}{verdict}".rstrip(), flush=True)


def ratio(what, seconds, baseline, most=None):
    ours = f"{seconds * 1000:.1f}" if seconds < 0.02 else f"{seconds * 1000:.0f}"
    figure = f"{seconds / baseline:.1f}x ({ours} / {baseline * 1000:.1f} ms)"
    report(what, figure, f"at most {most}x" if most else "", most and seconds <= most * baseline)
