"""Carries records without a remote: in a bundle file, or from another checkout."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.log.store import Store
from memsync.project.checkout import locate
from memsync.project.clone import read_mark
from memsync.sync.bundle import Bundle
from memsync.sync.replica import Replica


@contextmanager
def open_source(
    path: Path, held: Sequence[bytes], bodies: Sequence[bytes] = ()
) -> Iterator[tuple[bytes, Iterator[Sequence[bytes]]]]:
    """Opens a bundle or another checkout. Yields its team and its records, membership first."""
    if os.path.isdir(path):
        there = locate(path)
        # A teammate's store is in their data folder, and their clone says where.
        folder = there.store if Store.exists(there.store) else Path(read_mark(there.clone)[1])
        other = Replica(Store(folder)) if folder.is_absolute() and Store.exists(folder) else None
        if other is None or not other.team:  # a join that was refused leaves an empty store
            raise MemsyncError(
                "not_found",
                f"{path} has no memsync store that you may read",
                "give a teammate's checkout, or a bundle",
            )
        yield other.team, other.batches(held, bodies)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # it is read twice
            raise OSError(0, "it is not a regular file")
        if not os.path.exists(path):
            raise FileNotFoundError(0, "there is no such file")
        stream = path.open("rb")
    except OSError as error:
        raise MemsyncError(
            "unreadable_file", f"cannot read {path}: {error.strerror}", "check the path"
        ) from None
    with stream:
        bundle = Bundle(stream, path.name)
        yield bundle.team, bundle.batches()
