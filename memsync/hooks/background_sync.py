"""Syncs in the background for those who run no daemon."""

from __future__ import annotations

import time
from contextlib import suppress

from memsync.log import bell
from memsync.log.chains import Log
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.sync import remotes
from memsync.system.background import detach
from memsync.system.files import locked

LOCK, _STAMP = "hook-sync.lock", "hook-sync"
_INTERVAL, _EAGER_INTERVAL = 15, 2  # seconds


def start_if_due(checkout: Checkout, *, eager: bool) -> None:
    """Not while a daemon or another sync runs, nor soon after one unless the log has grown."""
    last, stamp = _last_record(checkout), checkout.store / _STAMP
    if not last or bell.ring(checkout.store):
        return
    with suppress(BlockingIOError), locked(checkout.store / LOCK, wait=False):
        with suppress(FileNotFoundError):
            age = abs(time.time() - stamp.stat().st_mtime)
            if age < (_EAGER_INTERVAL if eager else _INTERVAL) and stamp.read_bytes() == last:
                return
        stamp.write_bytes(last)
        start(checkout)


def start(checkout: Checkout) -> None:
    detach(["memsync.hooks.workers", "sync"], checkout.root)


def _last_record(checkout: Checkout) -> bytes:
    """Empty if there is no remote."""
    with Store(checkout.store).read() as txn:
        return b"%d" % Log(txn).last if remotes.urls(Log(txn)) else b""
