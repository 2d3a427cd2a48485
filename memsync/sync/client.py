"""The websocket transport, from the side that calls a relay or a peer."""

from __future__ import annotations

import logging
import os
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidProxy, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from memsync.errors import MemsyncError
from memsync.log.crypto import KeyPair
from memsync.sync import frames
from memsync.sync import handshake as door
from memsync.sync.addresses import check_url, is_loopback, shown, ticket_of
from memsync.sync.session import Session
from memsync.sync.transports import Outcome, Visit

GREETING_TIMEOUT = 5.0
SILENCE_TIMEOUT = 15.0  # with no byte moving either way

_QUIET = logging.Logger("memsync.client", logging.CRITICAL + 1)


def options(url: str) -> dict[str, Any]:
    """How every connection of ours is made."""
    return {
        "compression": None,  # ciphertext does not compress
        "max_size": frames.MAX_FRAME,
        # The library would send loopback through $https_proxy too.
        "proxy": None if is_loopback(urlsplit(url).hostname or "") else True,
        "open_timeout": GREETING_TIMEOUT,
        "close_timeout": 1,
        "logger": _QUIET,
    }


def team_url(url: str, team: bytes) -> str:
    return f"{shown(check_url(url)).rstrip('/')}/{team.hex()}"


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn what a network can do into an error that says so."""
    url = shown(url)
    safe = "your work is saved here, and goes out with the next sync"
    try:
        yield
    except TimeoutError:
        hint = f"check that the relay or peer is running and is not stuck; {safe}"
        raise MemsyncError("unreachable", f"{url} did not answer in time", hint) from None
    except ssl.SSLError as error:
        cause = getattr(error, "verify_message", None) or error.reason
        hint = "for a private certificate authority set SSL_CERT_FILE; without TLS use ws://"
        raise MemsyncError("unreachable", f"TLS to {url} failed: {cause}", hint) from None
    except ConnectionClosed:
        hint = f"try again; {safe}"
        raise MemsyncError("unreachable", f"the connection to {url} was cut", hint) from None
    except _Redirected as place:
        hint = f"redirects are not followed: if the relay moved, add it as a new remote; {safe}"
        raise MemsyncError("unreachable", f"{url} redirects to {place}", hint) from None
    except InvalidStatus as error:
        status = f"HTTP {error.response.status_code}"
        hint = f"check the address, and that a memsync relay is running behind it; {safe}"
        raise MemsyncError("unreachable", f"{url} answered {status}", hint) from None
    except (OSError, EOFError, ImportError, WebSocketException) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if isinstance(error, ConnectionError) and error.errno and not hasattr(error, "winerror"):
            cause = os.strerror(error.errno)  # asyncio's own words leave the reason out
        hint = f"check the address, and that the relay or peer is running; {safe}"
        raise MemsyncError("unreachable", f"cannot reach {url}: {cause}", hint) from None


@contextmanager
def dialling(url: str) -> Iterator[None]:
    """The library's own words for these would quote the proxy's password."""
    try:
        yield
    except OSError:  # a refused certificate is a ValueError too
        raise
    except (InvalidProxy, ValueError, LookupError):
        raise MemsyncError(
            "unreachable",
            f"cannot reach {shown(url)}: the address of a proxy is malformed",
            "write https_proxy and the like as http://HOST:PORT, with any password percent-encoded",
        ) from None


class _Redirected(WebSocketException):
    """Holds the address that a redirect named."""


@contextmanager
def unredirected() -> Iterator[None]:
    """Around a handshake. The library would follow a redirect to any host, which would then be
    given the ticket and the team's records, and has no option against it."""
    try:
        yield
    except InvalidStatus as error:
        if error.response.status_code // 100 != 3:
            raise
        places = error.response.headers.get_all("Location") or ["another address"]
        raise _Redirected(places[0].partition("?")[0][:200]) from None


class Connection(ClientConnection):
    """Follows no redirect, and reads nothing until it has sent its request.

    The library reads in a thread of its own. If that handles a TLS 1.3 session ticket while the
    request is being written, OpenSSL can lose the request, and the connection hangs.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._may_read = threading.Event()
        super().__init__(*args, **kwargs)

    def recv_events(self) -> None:
        self._may_read.wait()
        super().recv_events()

    def send_data(self) -> None:
        try:
            super().send_data()
        finally:
            self._may_read.set()

    def handshake(self, *args: Any, **kwargs: Any) -> None:
        try:
            with unredirected():
                super().handshake(*args, **kwargs)
        finally:
            self._may_read.set()


class _Line:
    """A connection that gives up on silence, but not on a slow link."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._busy_since_look = False
        self._waiting = False
        self._done = threading.Event()
        self.timed_out = False
        threading.Thread(target=self._watch, daemon=True).start()

    def send(self, data: bytes) -> None:
        with self._moving():
            try:
                self._socket.send(self._pieces(data) if len(data) > frames.PIECE else data)
            except ConnectionClosed:
                while True:  # a refusal may be waiting to be read, and says more
                    frames.decode(self._socket.recv(1), *frames.KINDS)

    def receive(self, timeout: float | None = None) -> bytes | str:
        if timeout is not None:
            return self._socket.recv(timeout)
        pieces: list[bytes] = []
        with self._moving():
            for piece in self._socket.recv_streaming(decode=False):
                frames.add_piece(pieces, piece)
                self._busy_since_look = True
        return b"".join(pieces)

    def arrived(self) -> bytes | None:
        """The next frame, if all of it is here already."""
        with suppress(TimeoutError, ConnectionClosed):
            return self._socket.recv(0, decode=False)
        return None

    def stop(self) -> None:
        self._done.set()

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        for piece in frames.pieces(data):
            self._busy_since_look = True
            yield piece

    @contextmanager
    def _moving(self) -> Iterator[None]:
        self._busy_since_look = self._waiting = True
        try:
            yield
        except ConnectionClosed:
            if self.timed_out:
                raise TimeoutError from None
            raise
        finally:
            self._waiting = False

    def _watch(self) -> None:
        silent = 0
        while not self._done.wait(SILENCE_TIMEOUT / 10):
            silent = silent + 1 if self._waiting and not self._busy_since_look else 0
            self._busy_since_look = False
            if silent == 10:
                self.timed_out = True
                with suppress(OSError):
                    self._socket.socket.shutdown(2)
                return


@contextmanager
def _greeted(url: str, team: bytes, key: KeyPair, *, guest: bool) -> Iterator[_Line]:
    target = team_url(url, team)
    with explained(url), ExitStack() as stack:
        with dialling(url):
            call = connect(
                target,
                create_connection=Connection,
                ping_interval=None,
                max_queue=(64, 48),  # by default, reading resumes only once it is nearly empty
                **options(url),
            )
            socket = stack.enter_context(call)
        line = _Line(socket)
        try:
            asked = line.receive(GREETING_TIMEOUT)
            line.send(door.hello(asked, team, key, guest=guest, ticket=ticket_of(url)))
            yield line
        finally:
            line.stop()


def fetch_membership(url: str, team: bytes, key: KeyPair) -> list[bytes]:
    """The records that a newcomer needs in order to join."""
    raws: list[bytes] = []
    size = 0
    with _greeted(url, team, key, guest=True) as line:
        while (frame := frames.decode(line.receive(), "records", "end"))["type"] == "records":
            raws += frame["records"]
            size += sum(map(len, frame["records"])) + 1024
            if size > frames.MAX_MEMBERSHIP:
                raise frames.violation("membership records without end")
    return raws


def visit(url: str, wanted: Visit) -> Outcome:
    """Connect as a member, and run one session to its end."""
    replica = wanted.replica
    with _greeted(url, replica.team, wanted.device, guest=False) as line:
        if frames.decode(line.receive(), "welcome", "prove")["type"] == "prove":
            for proof in door.membership_frames(replica):
                line.send(proof)
            frames.decode(line.receive(), "welcome")
        session = Session(replica, send=wanted.send, receive=wanted.receive, patient=True)
        _run(line, session, wanted, until=lambda: session.has_heard_all)
        if not wanted.receive and replica.lacks(session.held):
            # Tips do not say which chains are about membership, so ask as a guest would.
            membership = fetch_membership(url, replica.team, wanted.device)
            session.received.add(wanted.take([membership])[0])
        if wanted.release and session.awaits_release:
            replica.release(session.held)
        _run(line, session, wanted, until=lambda: False)
        return Outcome(session.sent, session.received, session.known_held())


def _run(line: _Line, session: Session, wanted: Visit, until: Callable[[], bool]) -> None:
    """Send and receive until that is true, or neither side has more."""
    while not until():
        # Two batches in flight keep the link busy, and the acks show that it is alive.
        data = session.outgoing() if session.unacknowledged < 2 or session.backlog else None
        if data is not None:
            line.send(data)
        elif session.settled:
            return
        else:
            _hear(line, session, wanted)
            wanted.progress(session.sent.changes + session.received.changes)


def _hear(line: _Line, session: Session, wanted: Visit) -> None:
    """Handle a frame. Batches that have piled up behind it share its flush of the disk."""
    batches = []
    data: bytes | str | None = line.receive()
    try:
        while data is not None and (frame := session.decode(data))["type"] == "records":
            batches.append(frame["records"])
            data = line.arrived() if len(batches) < frames.BATCHES_PER_FLUSH else None
    finally:
        for intake in wanted.take(batches) if batches else ():
            session.stored(intake)
    if data is not None:
        session.handle(frame)
