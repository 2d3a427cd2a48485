"""A loopback TCP proxy that knows websocket frames well enough to cut one in the middle."""

import socket
import threading
from collections import Counter
from contextlib import suppress


class Proxy:
    """`tamper(event, frame)` returns None to pass a frame on, or how many of its bytes get through
    before the connection is cut. An event is a direction and a kind, as in "up batch"."""

    def __init__(self, port, tamper=lambda event, frame: None):
        self.port, self.tamper = port, tamper  # with no port, callers are hung up on
        self.seen = Counter()
        self._sockets, self._closed = set(), False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def close(self):
        self._closed = True
        self._accepting.join()
        self._listener.close()
        _hang_up(*self._sockets.copy())

    def _accept(self):
        while not self._closed:
            with suppress(OSError):
                caller, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(caller,), daemon=True).start()

    def _serve(self, caller):
        with caller, suppress(OSError):
            if (port := self.port) is None:
                return
            with socket.create_connection(("127.0.0.1", port)) as host:
                self._sockets |= {caller, host}
                down = threading.Thread(target=self._carry, args=("down", host, caller))
                down.start()
                self._carry("up", caller, host)
                down.join()
                self._sockets -= {caller, host}

    def _carry(self, way, source, target):
        with suppress(OSError, EOFError), source.makefile("rb") as stream:
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for kind, frame in _frames(stream):
                event = f"{way} {kind}"
                self.seen[event] += 1
                kept = self.tamper(event, frame)
                target.sendall(frame[:kept])
                if kept is not None:
                    _hang_up(source, target)
                    return
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)


def _frames(stream):
    def take(size):
        if len(data := stream.read(size)) < size:
            raise EOFError
        return data

    greeting = b""
    while not greeting.endswith(b"\r\n\r\n"):
        greeting += take(1)
    yield "http", greeting
    kind = "other"
    while True:
        head = take(2)
        length = take({126: 2, 127: 8}.get(head[1] & 127, 0))
        mask = take(4 if head[1] & 128 else 0)
        body = take(int.from_bytes(length) if length else head[1] & 127)
        opcode = head[0] & 15
        if opcode == 2:  # the fragments that follow, with opcode 0, are of the same message
            start = bytes(byte ^ mask[n % 4] if mask else byte for n, byte in enumerate(body[:24]))
            kind = "batch" if b"\xa7records" in start else "ack" if b"changes" in start else "other"
        yield kind if opcode in (0, 2) else "control", head + length + mask + body


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
