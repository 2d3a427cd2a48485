"""Merging one entry that is in conflict: with a long history, or with the longest text."""

import tempfile
import time
from pathlib import Path

import memsync
from benchmarks.large import acting
from benchmarks.rig import Prose, User, report
from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.state import MAX_TEXT, changed
from memsync.brain.view import View
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.store import Store
from memsync.project.home import Home

REVISIONS = 5000


def made(lines, *parents):
    state = changed({}, text="\n".join(lines), kind="note", layer=".")
    return revision.make("entry", tuple(parent.id for parent in parents), state)


def two_branches():
    """Two people edit one line, apart."""
    yield (root := made(["top", "middle", "bottom"]))
    sides = [root, root]
    for n in range(REVISIONS):
        sides[n % 2] = made(["top", f"middle {n}", "bottom"], sides[n % 2])
        yield sides[n % 2]


def criss_cross():
    """Two people edit at once, each on top of both of the last edits, and in the end clash."""
    sides = [made(["left 0", "middle", "right 0"])]
    yield from sides
    for n in range(1, REVISIONS // 2 + 1):
        ours, theirs = ("ours", "theirs") if n == REVISIONS // 2 else ("middle", "middle")
        sides = [
            made([f"left {n}", ours, f"right {n - 1}"], *sides),
            made([f"left {n - 1}", theirs, f"right {n}"], *sides),
        ]
        yield from sides


def longest_text():
    """Each side rewrites one line in ten, and both rewrite the first."""
    prose = Prose(4)
    lines = "\n".join(prose.take(8) for _ in range(9000))[: MAX_TEXT - 100].split("\n")
    yield (root := made(lines))
    for side in (0, 5):
        edited = [line.upper() if n % 10 == side else line for n, line in enumerate(lines)]
        yield made([f"side {side}", *edited[1:]], root)


def merged(folder, history):
    """The seconds to read the records and merge them, and to merge again after one more."""
    user, revisions, seconds = User(folder, history.__name__), list(history()), []
    with acting(user):
        memsync.init(user.repo, name="ana")
    store, device = Store(user.checkout.store), Home(user.home).device()
    for news in (revisions, [made(["a third opinion"], revisions[-1])]):
        with store.write() as txn:
            view = View(Log(txn))
            author = Author(view.log, device)
            for each in news:
                author.write("revision", {"revision": each.raw, "via": "cli"})
            began = time.perf_counter()
            catch_up(view)
            seconds.append(time.perf_counter() - began)
            assert view.row("entry").disputed
    return seconds


def measure(folder):
    for what, history in (
        (f"{REVISIONS:,} revisions, two branches", two_branches),
        (f"{REVISIONS:,} revisions, criss-cross", criss_cross),
        ("256 KiB", longest_text),
    ):
        first, again = merged(folder, history)
        figure = f"{first * 1000:.0f} ms, then {again * 1000:.0f} ms for one more"
        report(f"conflict of {what}", figure, "under 0.5 s", max(first, again) < 0.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
