"""Relays with other settings than usual, and callers that speak to them frame by frame."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from websockets.sync.client import connect

from memsync.errors import MemsyncError
from memsync.sync import client, frames, handshake
from memsync.sync.session import Session
from tests.kit import BIN, ROOT, Relay
from tests.log.forging import device, replica

SECRET = "correct-horse-battery-staple"
DEPLOY = ROOT / "relay" / "deploy"
PATIENCE = 60


class Hosted(Relay):
    """`patch` is Python that runs first, with the modules `host`, `room` and `serve` at hand."""

    def __init__(self, data, *options, patch="", env=None, python=sys.executable, stderr=None):
        self._how = patch, env or {}, python, stderr
        super().__init__(data, *options)

    def start(self):
        patch, env, python, stderr = self._how
        script = (
            "from memsync.sync import host, room\nfrom memsync_relay import command, serve\n"
            f"{patch}\nraise SystemExit(command.main())"
        )
        words = ["--data", self.data, "--listen", f"127.0.0.1:{self.port}", *self.options]
        with open(f"{self.data}.log", "ab") as log:
            self.process = subprocess.Popen(
                [python, "-I", "-c", script, *words],
                stdout=subprocess.PIPE,
                stderr=stderr or log,
                env=os.environ | env,
                text=True,
            )
        line = self.process.stdout.readline()
        assert line.startswith("listening on ws"), Path(f"{self.data}.log").read_text()
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def restart(self, *options):
        self.kill()
        self.options = options
        self.start()


def operate(data, *words, status=0):
    command = [BIN / "memsync-relay", "--data", data, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def needed(program):
    """A program's path. Its test is skipped without it, except in CI, which installs it."""
    found = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is missing")
    return found


def wipe(relay):
    relay.kill()
    shutil.rmtree(relay.data)
    relay.start()


def team_of(person):
    return replica(person).team


def refusal(action):
    with pytest.raises(MemsyncError) as caught:
        action()
    return caught.value


def get(relay, path):
    connection = http.client.HTTPConnection("127.0.0.1", relay.port, timeout=PATIENCE)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response, response.read().decode()
    finally:
        connection.close()


def metrics(relay):
    rows = (line.split() for line in get(relay, "/metrics")[1].splitlines() if line[0] != "#")
    return {name.removeprefix("memsync_relay_"): int(value) for name, value in rows}


def journal(relay):
    return [json.loads(line) for line in Path(f"{relay.data}.log").read_text().splitlines()]


def dial(relay, team, **options):
    return connect(client.team_url(relay.url, team), proxy=None, close_timeout=0, **options)


def hear(line, *expected):
    return frames.decode(line.recv(PATIENCE), *expected)


@contextmanager
def greeted(relay, team, key, ticket="", **options):
    with dial(relay, team, **options) as line:
        line.send(handshake.hello(line.recv(PATIENCE), team, key, guest=False, ticket=ticket))
        yield line


@contextmanager
def live(relay, person):
    """A connection that has caught up and stays, as a daemon's does."""
    with greeted(relay, team_of(person), device(person)) as line:
        hear(line, "welcome")
        session = Session(replica(person), live=True)
        while not session.settled:
            if (data := session.outgoing()) is not None:
                line.send(data)
            else:
                session.handle(session.decode(line.recv(PATIENCE)))
        yield line


class Bare:
    """A websocket by hand, which answers nothing and reads nothing unless it is told to."""

    def __init__(self, relay):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(("127.0.0.1", relay.port))

    def upgrade(self, team):
        self.socket.sendall(
            f"GET /{team.hex()} HTTP/1.1\r\nHost: relay\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
            "Sec-WebSocket-Version: 13\r\n\r\n".encode()
        )
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += self._take(1)
        self._team, self._challenge = team, self.read()[1]
        return self

    def greet(self, key):
        """Says hello, and answers the one ping that comes before `welcome` or `prove`."""
        self.send(handshake.hello(self._challenge, self._team, key, guest=False))
        self.send(self.read()[1], first=0x8A)
        frames.decode(self.read()[1], "welcome", "prove")
        return self

    def read(self):
        first, size = self._take(2)
        return first, self._take(size)

    def send(self, data, first=0x82, claim=None):
        self.socket.sendall(framed(data, first, claim))
        return self

    def is_dropped(self):
        try:
            while self.socket.recv(1 << 16):
                pass
        except ConnectionError:
            pass
        return True

    def _take(self, size):
        data = self.socket.recv(size, socket.MSG_WAITALL) if size else b""
        if len(data) < size:
            raise ConnectionResetError
        return data


def framed(data, first=0x82, claim=None):
    size = claim or len(data)
    length = bytes([0x80 | size]) if size < 126 else b"\xff" + size.to_bytes(8, "big")
    return bytes([first]) + length + bytes(4) + data
