"""The relay's data folder: one store for each team, named by the team's id."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from memsync.files import flush_folder
from memsync.log.chains import Log
from memsync.log.store import Store, disk_error
from memsync.sync import door
from memsync.sync.replica import Replica


class Teams:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> list[bytes]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return [bytes.fromhex(name) for name in sorted(names) if re.fullmatch("[0-9a-f]{32}", name)]

    def open(self, team: bytes) -> Replica | None:
        folder = self.folder / team.hex()
        return Replica(Store(folder)) if Store.exists(folder) else None

    def create(self, team: bytes, device: bytes, membership: Sequence[bytes]) -> None:
        """Start a team's store, if its membership records seat `device`."""
        draft = self.folder / f".new-{os.urandom(8).hex()}"
        try:
            _fill(Store(draft, create=True), team, device, membership)
            draft.rename(self.folder / team.hex())
            flush_folder(self.folder)
        except OSError as error:
            raise disk_error(error.errno or 0, self.folder) from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def tidy(self) -> None:
        """Remove what a crash left half-made."""
        for leftover in self.folder.glob(".new-*"):
            shutil.rmtree(leftover, ignore_errors=True)


def _fill(store: Store, team: bytes, device: bytes, membership: Sequence[bytes]) -> None:
    with store.write() as txn:
        log = Log(txn)
        log.start(team)
        door.prove(log, device, membership)
