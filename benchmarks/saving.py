"""How soon a saved file's warning is ready, with a real daemon, in a repository of 5,000 files."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import memsync
from benchmarks.rig import User, daemon, measure, prepare, ratio, report, wait_for
from memsync.daemon.indexer import CHILD_IDLE_TIMEOUT

FILES, SAVES = 5000, 10


def module(number, parameters="amount"):
    """Each calls the one before it."""
    before = max(number - 1, 0)
    return (
        f"from p{before // 100}.m{before} import step{before} as before\n\n\n"
        f"def step{number}({parameters}):\n    return before(amount) + {number}\n"
    )


def save(user, number, *more):
    path = user.repo / f"p{number // 100}" / f"m{number}.py"
    path.parent.mkdir(exist_ok=True)
    path.write_text(module(number, *more))


def warned_after(user, brain, number):
    save(user, number, "amount, currency")
    return wait_for(lambda: any(f"step{number}`" in e.text for e in brain.list(kind="warning")))


def main(folder):
    user = User(folder, "ana")
    for number in range(FILES):
        save(user, number)
    git = ["git", "-C", user.repo, "-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "-qm", "Start"], check=True)
    user.ask("init", "--name", "ana")
    user.ask("context")
    bare = min(measure([sys.executable, "-c", "pass"])[0] for _ in range(5))

    def context(what):
        ratio(what, min(user.measure("context", "step12")[0] for _ in range(5)), bare, 20)

    context("context, clean / bare start")
    os.environ.update(user.env)
    brain = memsync.open(user.repo)
    with daemon(user):
        times = []
        for number in range(100, 100 + 10 * SAVES, 10):
            times.append(warned_after(user, brain, number))
            time.sleep(1)
        middle = statistics.median(times)
        figure = f"{middle * 1000:.0f} ms, at worst {max(times) * 1000:.0f}"
        report("save to warning", figure, "at most 1 s", middle <= 1)
        time.sleep(CHILD_IDLE_TIMEOUT + 5)
        cold = warned_after(user, brain, 900)
        report("the same, after a pause", f"{cold * 1000:.0f} ms", "at most 1 s", cold <= 1)
    context("context, 11 files changed / bare start")


if __name__ == "__main__":
    prepare()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
