"""The daemon's log: a few rotating files that only their owner can read."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

MAX_BYTES, MAX_FILES = 1 << 20, 3

logger = logging.getLogger("memsync.daemon")


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    handler = _PrivateFileHandler(path, "a", MAX_BYTES, MAX_FILES - 1, "utf-8")
    handler.setFormatter(_EscapingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()


class _PrivateFileHandler(RotatingFileHandler):
    def _open(self) -> Any:
        # A umask will not do: git would inherit it, and write to a shared repository with it.
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags, 0o600)

        return open(self.baseFilename, "a", encoding="utf-8", opener=opener)


class _EscapingFormatter(logging.Formatter):
    """Escapes control characters, so that a remote cannot forge a line or drive a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record)
        return line if line.isprintable() else line.encode("unicode_escape").decode()
