"""Starts the jobs of `workers.py`, each in a process that outlives the hook."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from memsync.log import wakeup
from memsync.log.chains import Log
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.sync import remotes
from memsync.system.background import detach
from memsync.system.files import locked, make_private_folder

SYNC_LOCK, _SYNC_STAMP = "hook-sync.lock", "hook-sync"
_SYNC_INTERVAL, _EAGER_SYNC_INTERVAL = 15, 2  # seconds
_AGENTS_INTERVAL = 10  # seconds, since some editors report one start twice
_WORKERS = "memsync.hooks.workers"


def start_sync(checkout: Checkout) -> None:
    detach([_WORKERS, "sync"], checkout.root)


def start_sync_if_due(checkout: Checkout, *, eager: bool) -> None:
    """Syncs unless a daemon or another sync runs, or one just ran and the log has not grown."""
    with Store(checkout.store).read() as txn:
        if not remotes.urls(Log(txn)):
            return
        last = b"%d" % Log(txn).last
    if wakeup.notify(checkout.store):  # a daemon is running
        return
    stamp = checkout.store / _SYNC_STAMP
    interval = _EAGER_SYNC_INTERVAL if eager else _SYNC_INTERVAL
    with suppress(BlockingIOError), locked(checkout.store / SYNC_LOCK, wait=False):
        if not (_is_newer_than(stamp, interval) and stamp.read_bytes() == last):
            stamp.write_bytes(last)
            start_sync(checkout)


def start_agents_if_due(checkout: Checkout) -> None:
    """Runs the local agents, unless they just ran or a daemon runs them after every save."""
    stamp = checkout.cache / "agents-session"
    if _is_newer_than(stamp, _AGENTS_INTERVAL) or wakeup.notify(checkout.store):
        return
    try:
        make_private_folder(stamp.parent)
        stamp.touch(0o600)
    except OSError:  # the agents could not save what they find
        return
    detach([_WORKERS, "agents"], checkout.root)


def start_capture(checkout: Checkout, queue_folder: Path) -> None:
    detach([_WORKERS, "capture", str(queue_folder)], checkout.cwd)


def _is_newer_than(file: Path, seconds: float) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - file.stat().st_mtime) < seconds
    return False
