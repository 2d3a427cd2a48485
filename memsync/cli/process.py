"""Spares a short command what Python would do at its start and at its end for nothing."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress
from types import ModuleType


def begin() -> None:
    # Imports and bulk work make many objects and next to no cycles.
    gc.set_threshold(50_000)
    if sys.version_info < (3, 12):
        # msgpack imports datetime, which defines itself in Python and then takes these instead.
        sys.modules.setdefault("datetime", __import__("_datetime"))
    if sys.version_info < (3, 13) and "urllib.parse" not in sys.modules:
        _import_pathlib_alone()


def _import_pathlib_alone() -> None:
    """It imports urllib.parse, and so ipaddress, for `as_uri`. That can wait until it is called."""

    def quote_from_bytes(path: bytes) -> str:
        from urllib.parse import quote_from_bytes

        return quote_from_bytes(path)

    sys.modules["urllib.parse"] = stand_in = ModuleType("urllib.parse")
    vars(stand_in).update(quote_from_bytes=quote_from_bytes)
    try:
        __import__("pathlib")
    finally:
        del sys.modules["urllib.parse"]


def end(status: int) -> None:
    """Without taking every module apart, unless a thread or an exit handler may have work left."""
    if sys.modules.keys().isdisjoint(("threading", "atexit")):
        with suppress(OSError, AttributeError):  # a stream that fails, or was closed from the start
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
    gc.freeze()
    sys.exit(status)
