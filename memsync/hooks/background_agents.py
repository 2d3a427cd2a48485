"""Has the local agents look at the worktree when a session starts."""

from __future__ import annotations

import time
from contextlib import suppress

from memsync.log import bell
from memsync.project.checkout import Checkout
from memsync.system.background import detach
from memsync.system.files import make_private_folder

_INTERVAL = 10  # seconds, since some editors tell of one start twice


def start_if_due(checkout: Checkout) -> None:
    """A daemon has seen every save already."""
    stamp = checkout.cache / "agents-session"
    with suppress(FileNotFoundError):
        if abs(time.time() - stamp.stat().st_mtime) < _INTERVAL:
            return
    if not bell.ring(checkout.store):
        try:
            make_private_folder(stamp.parent)
            stamp.touch(0o600)
        except OSError:  # the agents could not save what they find
            return
        detach(["memsync.hooks.workers", "agents"], checkout.root)
