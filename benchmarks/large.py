"""A large brain to measure: N entries of about 200 bytes, signed by 50 devices in 50 packages."""

import os
import shutil
import subprocess
import sys
from unittest import mock

import memsync
from benchmarks.rig import ROOT, Prose, User
from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.state import changed
from memsync.brain.view import View
from memsync.log import team
from memsync.log.author import Author
from memsync.log.chains import Log, now
from memsync.log.crypto import KeyPair
from memsync.log.store import Store
from memsync.project.home import Home
from memsync.system.files import locked

DEVICES = 50
KINDS = ("note", "gotcha", "decision", "pattern")
CACHE = ROOT / ".peers" / "brains"


def large(folder, count, name="founder"):
    """The team's founder, with a checkout and a home of their own in `folder`.

    The words are `Prose(1)`'s. There is no remote, and no search index until the first search.
    """
    built, user = _cached(count), User(folder, name)
    shutil.copytree(built / "founder-home", user.home)
    shutil.copytree(built / "founder", user.repo, dirs_exist_ok=True)
    user.ask("join")
    return user


def acting(user):
    """While this is open, the Python API in this process is that user."""
    return mock.patch.dict(os.environ, user.env)


def opened(user):
    with acting(user):
        return memsync.open(user.repo)


def _cached(count):
    CACHE.mkdir(parents=True, exist_ok=True)
    built, draft = CACHE / str(count), CACHE / f"{count}.draft"
    with locked(CACHE / f"{count}.lock"):
        for store in built.glob("founder-home/stores/*-*"):
            with Store(store).read() as txn:
                if View(Log(txn)).is_current:
                    return built
        for stale in (built, draft):
            shutil.rmtree(stale, ignore_errors=True)
        _build(newcomer(draft, "founder"), count)
        return draft.rename(built)


def newcomer(folder, name):
    """Someone with the same packages in their checkout, and no brain yet."""
    user = User(folder, name)
    for n in range(50):
        (package := user.repo / "packages" / f"p{n}").mkdir(parents=True)
        (package / "package.json").write_text(f'{{"name": "p{n}"}}\n')
    return user


def _build(user, count):
    with acting(user):
        # A copy of the checkout is known again by its origin.
        subprocess.run(["git", "-C", user.repo, "remote", "add", "origin", "/shop"], check=True)
        memsync.init(user.repo, name="founder")
    store, prose = Store(user.checkout.store), Prose(1)
    devices = [Home(user.home).device(), *(KeyPair() for _ in range(DEVICES - 1))]
    with store.write() as txn:
        log = View(Log(txn)).log
        _, invite = team.invite(Author(log, devices[0]), "member", now() + 86_400_000)
        for n, device in enumerate(devices[1:], 1):
            team.join(Author(log, device), invite, f"device-{n}")
    for start in range(0, count, 2000):
        with store.write() as txn:
            view = View(Log(txn))
            authors = [Author(view.log, device) for device in devices]
            for n in range(start, min(start + 2000, count)):
                fields = {
                    "text": prose.entry(),
                    "kind": KINDS[n % 4],
                    "layer": f"packages/p{n % 50}",
                }
                state = changed({}, **fields)
                first = revision.make(revision.added_id("team", state, 0), (), state)
                authors[n // 7 % DEVICES].write("revision", {"revision": first.raw, "via": "cli"})
            catch_up(view)


if __name__ == "__main__":
    for size in sys.argv[1:]:
        print(_cached(int(size)))
