"""Remotes that are absent, silent, or something else altogether."""

import asyncio
import socket
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from memsync.errors import MemsyncError
from memsync.log.crypto import KeyPair
from memsync.sync import client, frames, handshake, live, room

CHALLENGE, WELCOME = handshake.challenge()[1], frames.encode("welcome")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(client, "GREETING_TIMEOUT", 0.3)
    monkeypatch.setattr(client, "SILENCE_TIMEOUT", 0.3)


@contextmanager
def tcp_port(*, listening):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield held, f"ws://127.0.0.1:{held.getsockname()[1]}"


def saying(script, *, hang_up=False):
    def handle(connection):
        with suppress(ConnectionClosed):
            for data in script:
                connection.send(data)
            while not hang_up:
                connection.recv()

    return serving(handle)


@contextmanager
def serving(handle, **options):
    with serve(handle, "127.0.0.1", 0, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def failure(ana, url):
    ana.brain.add("kept")
    ana.brain.add_remote("origin", url)
    with pytest.raises(MemsyncError) as caught:
        ana.brain.sync()
    status = ana.brain.status()
    assert (status.unpushed, status.last_sync) == (1, None)
    return caught.value


def test_an_absent_relay_is_named_and_the_entry_is_saved(ana):
    with tcp_port(listening=False) as (_, url):
        assert f"cannot reach {url}" in failure(ana, url).message
        assert "is saved here" in ana.error("add", "offline", "--sync")["message"]
        assert "may not be pushed yet" in ana.brain.invite().warning


def test_a_port_that_never_answers_times_out(ana, impatient):
    with tcp_port(listening=True) as (_, url):
        assert "did not answer in time" in failure(ana, url).message


@pytest.mark.parametrize("steps", range(4))
def test_a_relay_that_falls_silent_at_any_step_times_out(ana, impatient, steps):
    with saying([CHALLENGE, WELCOME, frames.encode("tips", tips=b"")][:steps]) as url:
        assert "did not answer in time" in failure(ana, url).message


def test_a_relay_that_hangs_up_is_not_taken_to_have_stored_anything(ana):
    with saying([CHALLENGE, WELCOME], hang_up=True) as url:
        assert "was cut" in failure(ana, url).message


@pytest.mark.parametrize("script", [["hello"], [b"\xc1"], [CHALLENGE, WELCOME, b"{}"]])
def test_another_websocket_service_is_told_from_a_relay(ana, script):
    with saying(script) as url:
        assert failure(ana, url).code == "protocol"


@pytest.mark.parametrize(
    ("scheme", "answer", "cause"),
    [
        ("ws", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", "HTTP 502"),
        ("ws", b"SSH-2.0-other\r\n", "cannot reach"),
        ("ws", b"", "cannot reach"),
        ("wss", b"HTTP/1.1 400 Bad Request\r\n\r\n", "TLS"),
    ],
)
def test_another_kind_of_server_is_a_clear_error(ana, scheme, answer, cause):
    def reply():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(answer)

    with tcp_port(listening=True) as (server, url):
        threading.Thread(target=reply, daemon=True).start()
        error = failure(ana, url.replace("ws", scheme))
    assert error.code == "unreachable" and cause in error.message


def test_loopback_is_never_sent_through_a_proxy(ana, relay, monkeypatch):
    ana.brain.add("direct")
    ana.brain.add_remote("origin", relay.url)
    with tcp_port(listening=False) as (_, dead):
        for name in ("https_proxy", "http_proxy", "ws_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else f"http{dead[2:]}")
        assert ana.brain.push().sent == 1


def test_batches_that_pile_up_are_all_stored_and_counted(ana, person, relay):
    ana.brain.add_remote("origin", relay.url)
    ben = person("ben").join(ana.brain.invite().invite)
    for n in range(20):
        ana.brain.add(f"{n} " + "-" * 250_000)
    assert ana.brain.sync().sent == ben.brain.pull().received == 20
    assert ana.brain.status().digest == ben.brain.status().digest


def call_live(ana, url):
    async def call():
        async with live.connected(url, SimpleNamespace(team=bytes(16)), None):
            pass

    with pytest.raises(MemsyncError) as caught:
        asyncio.run(call())
    return caught.value


@pytest.mark.parametrize("call", [failure, call_live])
@pytest.mark.parametrize("proxy", ["ana:hunter2@127.0.0.1:1", "http://ana:hunter2/@127.0.0.1:1"])
def test_a_malformed_proxy_is_named_without_its_password(ana, monkeypatch, call, proxy):
    monkeypatch.setattr(client, "is_loopback", lambda _: False)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("ws_proxy", proxy)
    with tcp_port(listening=False) as (_, url):
        error = call(ana, url)
    assert error.code == "unreachable" and "proxy" in error.message
    assert "hunter2" not in error.message + error.hint


@pytest.mark.parametrize("call", [failure, call_live])
@pytest.mark.parametrize("place", [b"ws://127.0.0.1:port/", b"/a\r\nLocation: /b"])
def test_a_malformed_redirect_is_a_clear_error(ana, call, place):
    def reply():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 302 Found\r\nLocation: %b\r\n\r\n" % place)

    with tcp_port(listening=True) as (server, url):
        threading.Thread(target=reply, daemon=True).start()
        error = call(ana, url)
    assert error.code == "unreachable" and "redirect" in error.message


@pytest.mark.parametrize("call", [failure, call_live])
@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_named_and_never_followed(ana, call, status):
    def redirect(connection, _):
        response = connection.respond(status, "")
        response.headers["Location"] = f"{elsewhere}/moved?login=1"
        return response

    with (
        tcp_port(listening=True) as (other, elsewhere),
        serving(None, process_request=redirect) as url,
    ):
        error = call(ana, f"{url}#{'0' * 32}")
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert error.message == f"{url} redirects to {elsewhere}/moved"


def test_a_frame_of_endless_empty_pieces_is_refused(ana):
    with saying([CHALLENGE, [b""] * 1000]) as url:
        assert "too many pieces" in failure(ana, url).message


def test_a_live_caller_gets_away_from_a_relay_that_has_stopped_reading(monkeypatch):
    monkeypatch.setattr(room, "STALL_TIMEOUT", 0.3)
    monkeypatch.setattr(room, "_GOODBYE_TIMEOUT", 0.3)
    over = threading.Event()

    def stall(connection):
        connection.send(CHALLENGE)
        connection.send(WELCOME)
        over.wait()

    async def flood(url):
        async with live.connected(url, SimpleNamespace(team=bytes(16)), KeyPair()) as line:
            while True:
                await room.send(line, bytes(200_000))

    async def call(url):
        calling = asyncio.create_task(flood(url))
        await asyncio.wait([calling], timeout=30)
        over.set()
        return calling.exception()

    with serving(stall, max_queue=1, close_timeout=0) as url:
        assert "did not answer in time" in asyncio.run(call(url)).message
