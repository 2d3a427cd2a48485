"""The websocket transport, from the side that listens: a relay, or a teammate's daemon."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.sync import door, frames
from memsync.sync.frames import Frame
from memsync.sync.room import Conversation, Room, refuse, send
from memsync.sync.session import Session

GREETING_TIMEOUT = 10.0
_PROOF_TIMEOUT = 120.0
_PROOFS_AT_ONCE = 8
_MAX_HELLO = 4096
OWN_TROUBLES = {
    "disk_full": "its disk is full",
    "damaged_store": "its store is damaged",
    "unusable_path": "it cannot use its data folder",
    "newer_version": "it needs an upgrade",
}
_TEAM_PATH = re.compile(r"/([0-9a-f]{32})\Z")


class Seated(Conversation):
    """A session with a device, for as long as it is on the team."""

    def __init__(self, socket: ServerConnection, room: Room, device: bytes) -> None:
        super().__init__(socket, room, Session(room.replica, live=True))
        self._device = device

    def check_welcome(self) -> None:
        if not door.is_member(self.room.replica, self._device):
            raise door.refusal(self.room.replica, self._device)


class Host:
    """Lets a team's devices in and runs their sessions. A subclass says which teams it has."""

    def __init__(self) -> None:
        # Anyone can ask to prove their membership, and each proof is held in memory.
        self._proofs = asyncio.Semaphore(_PROOFS_AT_ONCE)

    def room(self, team: bytes) -> Room | None:
        raise NotImplementedError

    def check_new_team(self, socket: ServerConnection, team: bytes, hello: Frame) -> None:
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
        if room is None:
            self.check_new_team(socket, team, hello)
        # The parser has read its limit for the next frame already, so a pong uses that one up.
        socket.protocol.max_message_size = frames.MAX_FRAME
        await socket.ping()
        if room is None or not door.is_member(room.replica, device):
            async with asyncio.timeout(_PROOF_TIMEOUT), self._proofs:
                room = await self._hear_proof(socket, team, device)
        await self.seat(socket, room, device)

    async def seat(self, socket: ServerConnection, room: Room, device: bytes) -> None:
        await socket.send(frames.encode("welcome"))
        await self.conversation(socket, room, device).run()

    def conversation(self, socket: ServerConnection, room: Room, device: bytes) -> Seated:
        return Seated(socket, room, device)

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
                max_size=_MAX_HELLO,
                max_queue=(4, 1),
                open_timeout=GREETING_TIMEOUT,
                ping_timeout=120,
                close_timeout=2,
                server_header=None,
                backlog=1024,
                logger=logging.Logger("memsync.host", logging.CRITICAL + 1),
                **options,
            )
        except (OSError, UnicodeError) as error:
            raise MemsyncError(
                "bad_address",
                f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}",
                "choose another address with --listen; port 0 picks a free one",
            ) from None

    @staticmethod
    async def shut(server: Server) -> None:
        """Say goodbye to every caller, but wait for none that will not answer."""
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 3)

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

    async def _hear_proof(self, socket: ServerConnection, team: bytes, device: bytes) -> Room:
        """A device that joined elsewhere, or is refilling an empty relay, shows its membership."""
        raws: list[bytes] = []
        size = 0
        await socket.send(frames.encode("prove"))
        while (frame := await _next_of_proof(socket))["type"] != "end":
            raws += frame["records"]
            size += sum(map(len, frame["records"])) + 64 * len(frame["records"]) + 1024
            if size > frames.MAX_MEMBERSHIP:
                raise frames.violation("membership records without end")
        room = self.room(team)
        if room is None:
            return await self.create(team, device, raws)
        await take_proof(room, device, raws)
        return room


async def _next_of_proof(socket: ServerConnection) -> Frame:
    """Whoever holds one of the few places for a proof must keep sending."""
    pieces = []
    async with asyncio.timeout(GREETING_TIMEOUT) as limit:
        async for piece in socket.recv_streaming(decode=False):
            pieces.append(piece)
            limit.reschedule(asyncio.get_running_loop().time() + GREETING_TIMEOUT)
    return frames.decode(b"".join(pieces), "records", "end")


async def take_proof(room: Room, device: bytes, raws: Sequence[bytes]) -> None:
    def store() -> None:
        with room.replica.store.write() as txn:
            door.prove(Log(txn), device, raws)
            room.replica.collect_keys(Log(txn))
        room.tidy()

    await asyncio.to_thread(store)
    room.wake(membership=True)
