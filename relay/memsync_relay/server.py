"""The relay as a host of many teams."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from memsync.errors import MemsyncError
from memsync.sync.frames import Frame
from memsync.sync.host import OWN_TROUBLES, Host, take_proof
from memsync.sync.room import Room
from memsync_relay.teams import Teams


class Relay(Host):
    def __init__(self, teams: Teams, warn: Callable[[str], object]) -> None:
        """`warn` hears of the troubles that only whoever runs the relay can mend."""
        self.teams = teams
        self._warn = warn
        self._rooms: dict[bytes, Room] = {}
        self._present: Counter[bytes] = Counter()
        self._creating = asyncio.Lock()

    def room(self, team: bytes) -> Room | None:
        if team not in self._rooms and (replica := self.teams.open(team)):
            self._rooms[team] = Room(replica)
        return self._rooms.get(team)

    def check_new_team(self, hello: Frame) -> None:
        """Any team may move in."""

    async def create(self, team: bytes, device: bytes, membership: Sequence[bytes]) -> Room:
        async with self._creating:
            while (room := self.room(team)) is None:
                await asyncio.to_thread(self.teams.create, team, device, membership)
        # Someone else may have been first, with other records.
        await asyncio.to_thread(take_proof, room.replica, device, membership)
        room.wake(membership=True)
        return room

    def ended(self, socket: ServerConnection, team: bytes, cause: Exception | None) -> None:
        if isinstance(cause, MemsyncError):
            if cause.code in OWN_TROUBLES:
                self._warn(f"team {team.hex()}: {cause.message}")
        elif cause and not isinstance(cause, ConnectionClosed | TimeoutError):
            self._warn(f"team {team.hex()}: unexpected {cause!r}")

    async def attend(self, socket: ServerConnection, team: bytes) -> None:
        self._present[team] += 1
        try:
            await super().attend(socket, team)
        finally:
            self._present[team] -= 1
            if not self._present[team]:  # an open store costs address space and descriptors
                del self._present[team]
                self._rooms.pop(team, None)
