"""The relay as a host of many teams."""

from __future__ import annotations

import asyncio
import hmac
import time
from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from memsync.errors import MemsyncError
from memsync.log.admission import Intake
from memsync.log.record import is_membership
from memsync.sync.addresses import ticket
from memsync.sync.frames import Frame, Relayed
from memsync.sync.host import OWN_TROUBLES, Host, Seated, take_proof
from memsync.sync.room import Room
from memsync_relay.journal import Journal
from memsync_relay.quotas import Allowance, Quotas
from memsync_relay.teams import Teams

_SET_BY_PROXIES = ("X-Forwarded-For", "Forwarded", "X-Real-IP")
_GRACE = 16 << 20  # past its quota, a team can still remove people and erase


class Relay(Host):
    def __init__(
        self, teams: Teams, quotas: Quotas, journal: Journal, secret: str, *, is_local: bool
    ) -> None:
        """A relay that `is_local` lets any team be created, unless the call came by a proxy."""
        super().__init__()
        self.teams, self.quotas, self.journal = teams, quotas, journal
        self._secret, self._is_local = secret, is_local
        self._rooms: dict[bytes, Room] = {}
        self._allowances: dict[bytes, Allowance] = {}
        self._present: Counter[bytes] = Counter()
        self._seated: Counter[bytes] = Counter()
        self._connections = 0
        self._creating = asyncio.Lock()

    def room(self, team: bytes) -> Room | None:
        if team in self._rooms and not self.teams.has(team):
            gone = MemsyncError("unreachable", "the relay dropped this team", "ask its operator")
            self._rooms.pop(team).close(gone)
        if team not in self._rooms and (replica := self.teams.open(team)):
            self._rooms[team] = Room(replica)
            self._rooms[team].on_intake = self._count
        return self._rooms.get(team)

    def check_new_team(self, socket: ServerConnection, team: bytes, hello: Frame) -> None:
        if self._is_local and not _forwarded_for(socket):
            return
        if not hmac.compare_digest(hello["ticket"].encode(), ticket(self._secret, team).encode()):
            raise MemsyncError(
                "needs_secret",
                "this relay does not have your team, and creating one takes its operator's secret"
                + ("; the one that was given is not it" if hello["ticket"] else ""),
                "ask the operator, then run `memsync remote add NAME URL --secret -`",
            )

    async def create(self, team: bytes, device: bytes, membership: Sequence[bytes]) -> Room:
        async with self._creating:
            while (room := self.room(team)) is None:
                await asyncio.to_thread(self.teams.create, team, device, membership)
                self.journal.log("info", "team_created", team=team.hex())
        await take_proof(room, device, membership)  # another may have been first, with others
        return room

    async def attend(self, socket: ServerConnection, team: bytes) -> None:
        self.journal.count("connections_total")
        if self._connections >= self.quotas.connections:
            raise self.quotas.crowded(team=False)
        self._connections += 1
        self._present[team] += 1
        try:
            await super().attend(socket, team)
        finally:
            self._connections -= 1
            self._present[team] -= 1
            if not self._present[team]:  # an open store costs address space and descriptors
                del self._present[team], self._seated[team]
                self._rooms.pop(team, None)

    async def seat(self, socket: ServerConnection, room: Room, device: bytes) -> None:
        """Only a team's own devices count against its quotas, so strangers cannot use them up."""
        team = room.replica.team
        if self._seated[team] >= self.quotas.team_connections:
            raise self.quotas.crowded(team=True)
        self.spend(team, 1)
        self._seated[team] += 1
        try:
            await super().seat(socket, room, device)
        finally:
            self._seated[team] -= 1

    def conversation(self, socket: ServerConnection, room: Room, device: bytes) -> Seated:
        return _Metered(socket, room, device, self)

    def spend(self, team: bytes, amount: int) -> None:
        if team not in self._allowances:
            self._allowances[team] = Allowance(self.quotas.rate, time.monotonic())
        if not self._allowances[team].spend(amount, time.monotonic()):
            raise self.quotas.hasty()

    def ended(self, socket: ServerConnection, team: bytes, cause: Exception | None) -> None:
        level, facts = "info", {}
        if isinstance(cause, MemsyncError):
            # A caller's own error could name any code, and each would be a new metric.
            code = "protocol" if isinstance(cause, Relayed) else cause.code
            level = "error" if code in OWN_TROUBLES else "warning"
            facts = {"code": code, "cause": cause.message}
        elif isinstance(cause, TimeoutError):
            level, facts = "warning", {"code": "stalled"}
        elif cause and not isinstance(cause, ConnectionClosed):
            level, facts = "error", {"code": "internal", "cause": repr(cause)}
        if facts:
            self.journal.count("refusals_total", code=facts["code"])
        caller = _forwarded_for(socket) or (socket.remote_address or ("",))[0]
        self.journal.log(level, "connection_ended", team=team.hex(), caller=caller, **facts)

    def answer_http(self, socket: ServerConnection, request: Request) -> Response | None:
        if request.path.partition("?")[0] != "/metrics":
            return super().answer_http(socket, request)
        gauges = {"connections": self._connections, "teams": len(self.teams.ids())}
        response = socket.respond(HTTPStatus.OK, self.journal.metrics(gauges))
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/plain; version=0.0.4; charset=utf-8"
        return response

    def _count(self, intake: Intake) -> None:
        self.journal.count("records_stored_total", intake.changes + intake.membership)
        self.journal.count("records_refused_total", intake.refused)


class _Metered(Seated):
    def __init__(self, socket: ServerConnection, room: Room, device: bytes, relay: Relay) -> None:
        super().__init__(socket, room, device)
        self._relay = relay
        self._size = (-1, 0)  # as of which news

    async def check_records(self, raws: Sequence[bytes]) -> None:
        relay, room = self._relay, self.room
        coming = sum(map(len, raws))
        relay.journal.count("received_bytes_total", coming)
        relay.spend(room.replica.team, max(1, len(raws)))
        if self._size[0] != room.news:
            self._size = room.news, room.replica.store.size()
        over = self._size[1] + coming - relay.quotas.team_bytes
        if over > 0:
            membership = list(filter(is_membership, raws))
            if self._size[1] + sum(map(len, membership)) > relay.quotas.team_bytes + _GRACE:
                raise relay.quotas.full()
            if len(membership) < len(raws):
                await room.commit(membership)
                raise relay.quotas.full()


def _forwarded_for(socket: ServerConnection) -> str:
    request = socket.request
    found = (
        v for name in _SET_BY_PROXIES for v in (request.headers.get_all(name) if request else ())
    )
    return next(found, "")[:100]
