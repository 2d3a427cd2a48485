"""The relay's data folder: one store for each team, named by the team's id."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.files import flush_folder, read_text, replacing
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.log.store import Store, disk_error
from memsync.sync import door
from memsync.sync.replica import Replica


class Teams:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> list[bytes]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return [bytes.fromhex(name) for name in sorted(names) if re.fullmatch("[0-9a-f]{32}", name)]

    def has(self, team: bytes) -> bool:
        return Store.exists(self.folder / team.hex())

    def open(self, team: bytes) -> Replica | None:
        return Replica(Store(self.folder / team.hex())) if self.has(team) else None

    def find(self, prefix: str) -> bytes:
        found = [team for team in self.ids() if prefix and team.hex().startswith(prefix.lower())]
        if len(found) != 1:
            raise MemsyncError(
                "ambiguous_id" if found else "unknown_id",
                f"{'several teams have' if found else 'no team has'} an id that starts {prefix!r}",
                "`memsync-relay --data DIR list` shows them",
            )
        return found[0]

    def describe(self, team: bytes) -> dict[str, object]:
        store = Store(self.folder / team.hex())
        with store.read() as txn:
            log = Log(txn)
            devices = {seat.device for seat in roster_of(log).members if seat.parent}
            last = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(log.arrived(log.last) // 1000))
            facts = {"devices": len(devices), "records": log.last}
        return {"team": team.hex(), **facts, "bytes": store.size(), "last_write": last}

    def back_up(self, team: bytes, folder: Path) -> None:
        """A consistent copy, while the relay runs. `folder` then works as a data folder."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        Store(self.folder / team.hex()).copy_to(folder / team.hex())

    def drop(self, team: bytes) -> None:
        doomed = self.folder / f".new-{os.urandom(8).hex()}"  # gone at once, even if we crash
        (self.folder / team.hex()).rename(doomed)
        shutil.rmtree(doomed)

    def secret(self) -> str:
        """The operator's secret, made on first use."""
        path = self.folder / "secret"
        if not path.exists():
            with replacing(path) as stream:
                stream.write(os.urandom(24).hex().encode() + b"\n")
        return read_text(path, 4096)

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
