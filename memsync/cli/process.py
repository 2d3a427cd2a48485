"""Makes a short command quicker, by skipping garbage collection and Python's clean-up."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress

from memsync.log import address_space


def begin() -> None:
    # Imports and bulk work make many objects and next to no cycles.
    gc.set_threshold(200_000)
    if address_space.is_limited():  # numpy would reserve memory for a thread on every core
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def end(status: int) -> None:
    """Exits without Python's clean-up, unless a thread or an exit handler may have work left."""
    if sys.modules.keys().isdisjoint(("threading", "atexit")):
        with suppress(OSError, AttributeError):  # a stream that fails, or was closed from the start
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
    gc.freeze()
    sys.exit(status)
