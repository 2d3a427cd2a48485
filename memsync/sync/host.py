"""The websocket transport, from the side that listens: a relay, or a teammate's daemon."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.sync import door, frames
from memsync.sync.frames import Frame
from memsync.sync.replica import Replica
from memsync.sync.room import Room, refuse, send
from memsync.sync.session import Session

GREETING_TIMEOUT = 10.0
_PROOF_TIMEOUT = 120.0
OWN_TROUBLES = {
    "disk_full": "its disk is full",
    "damaged_store": "its store is damaged",
    "unusable_path": "it cannot use its data folder",
    "newer_version": "it needs an upgrade",
}
_TEAM_PATH = re.compile(r"/([0-9a-f]{32})\Z")


class Host:
    """Lets a team's devices in and runs their sessions. A subclass says which teams it has."""

    def room(self, team: bytes) -> Room | None:
        raise NotImplementedError

    def check_new_team(self, hello: Frame) -> None:
        raise MemsyncError("unknown_team", "this peer is not on your team", "check the address")

    async def create(self, team: bytes, device: bytes, membership: Sequence[bytes]) -> Room:
        raise NotImplementedError

    async def attend(self, socket: ServerConnection, team: bytes) -> None:
        """Serve one connection. Raises why it was turned away."""
        nonce, challenge = door.challenge()
        async with asyncio.timeout(GREETING_TIMEOUT):
            await socket.send(challenge)
            hello = door.check_hello(await socket.recv(), team, nonce)
        device, room = hello["key"], self.room(team)
        if hello["guest"]:
            replica = door.check_guest(room.replica if room else None, device)
            for data in door.membership_frames(replica):
                await send(socket, data)
            return
        if room is None or not door.is_member(room.replica, device):
            room = await self._hear_proof(socket, team, hello)
        await self.seat(socket, room, device)

    async def seat(self, socket: ServerConnection, room: Room, device: bytes, **hooks: Any) -> None:
        def check() -> None:
            if not door.is_member(room.replica, device):
                raise door.refusal(room.replica, device)

        await socket.send(frames.encode("welcome"))
        await room.converse(socket, Session(room.replica, live=True), check=check, **hooks)

    def ended(self, socket: ServerConnection, team: bytes, cause: Exception | None) -> None:
        """A connection is over."""

    def answer_http(self, socket: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path.endswith("/healthz"):
            return socket.respond(HTTPStatus.OK, "ok\n")
        if _TEAM_PATH.search(request.path) is None:
            return socket.respond(HTTPStatus.NOT_FOUND, "this is a memsync relay\n")
        return None

    async def listen(self, host: str, port: int, **options: Any) -> Server:
        try:
            return await serve(
                self._handle,
                host,
                port,
                process_request=self.answer_http,
                origins=[None],  # a browser always sends one, and has no business here
                compression=None,
                max_size=frames.MAX_FRAME,
                max_queue=4,
                open_timeout=GREETING_TIMEOUT,
                ping_timeout=120,
                close_timeout=2,
                server_header=None,
                backlog=1024,
                **options,
            )
        except (OSError, UnicodeError) as error:
            raise MemsyncError(
                "bad_address",
                f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}",
                "choose another address with --listen; port 0 picks a free one",
            ) from None

    async def _handle(self, socket: ServerConnection) -> None:
        found = _TEAM_PATH.search(socket.request.path if socket.request else "")
        team = bytes.fromhex(found[1] if found else "")
        cause: Exception | None = None
        try:
            await self.attend(socket, team)
        except MemsyncError as error:
            cause = error
            await refuse(socket, self.told(error))
        except TimeoutError as error:
            cause = error
            socket.transport.abort()
        except ConnectionClosed as error:
            cause = error
        except Exception as error:
            cause = error
            raise
        finally:
            self.ended(socket, team, cause)

    def told(self, error: MemsyncError) -> MemsyncError:
        """An error as the caller hears it: our own disk's troubles name none of our paths."""
        if cause := OWN_TROUBLES.get(error.code):
            hint = "tell whoever runs it; your work is saved, and goes out with the next sync"
            return MemsyncError("remote_failed", f"the remote cannot store records: {cause}", hint)
        return error

    async def _hear_proof(self, socket: ServerConnection, team: bytes, hello: Frame) -> Room:
        """A device that joined elsewhere, or is refilling an empty relay, shows its membership."""
        if self.room(team) is None:
            self.check_new_team(hello)
        raws: list[bytes] = []
        size = 0
        async with asyncio.timeout(_PROOF_TIMEOUT):
            await socket.send(frames.encode("prove"))
            while (frame := frames.decode(await socket.recv(), "records", "end"))["type"] != "end":
                raws += frame["records"]
                size += sum(map(len, frame["records"])) + 64 * len(frame["records"]) + 1024
                if size > frames.MAX_MEMBERSHIP:
                    raise frames.violation("membership records without end")
        room = self.room(team)
        if room is None:
            return await self.create(team, hello["key"], raws)
        await asyncio.to_thread(take_proof, room.replica, hello["key"], raws)
        room.wake(membership=True)
        return room


def take_proof(replica: Replica, device: bytes, raws: Sequence[bytes]) -> None:
    with replica.store.write() as txn:
        log = Log(txn)
        door.prove(log, device, raws)
        replica.collect_keys(log)
    replica.scrub()
