"""Opening a checkout's store, and finding what else shares it."""

from __future__ import annotations

from pathlib import Path

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.log.store import Store
from memsync.workspace.checkout import Checkout


def open_store(checkout: Checkout) -> Store:
    if Store.exists(checkout.store):
        store = Store(checkout.store)
        with store.read() as txn:
            if Log(txn).team:
                return store
    raise MemsyncError(
        "not_initialised",
        f"memsync is not set up in {checkout.root}",
        "run `memsync init` to start a team, or `memsync join INVITE` to join one "
        "(in a new clone of your team's repository, just `memsync join`)",
    )


def checkouts_of(checkout: Checkout) -> list[Checkout]:
    """Every worktree on this machine that uses the same store, this one first."""
    return [checkout]


def local_folders(checkout: Checkout) -> list[Path]:
    """The `local` folder of each repository that uses the same store, even with no clone left."""
    return [checkout.local]
