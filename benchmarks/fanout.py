"""One load generator for every server: clients in one room, each update in a frame of its own.

Updates are made and signed beforehand. A client only unwraps what it gets, and acknowledges it
where the protocol asks, so the figures are the servers' as far as one process can drive them.
"""

import asyncio
import re
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from statistics import median

import pycrdt
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from memsync.brain import revision
from memsync.log import team
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.crypto import KeyPair
from memsync.log.store import Store
from memsync.sync import frames, handshake
from memsync.sync.replica import Replica

CLIENTS = 50
_ACK = frames.encode("ack", changes=0, membership=0, refused=0, reason="")
_OPTIONS = {"compression": None, "proxy": None, "max_size": None, "max_queue": None}


class Yjs:
    """The y-websocket protocol."""

    def __init__(self, url):
        self._url = f"{url}/room"
        self._docs = [pycrdt.Doc() for _ in range(CLIENTS)]

    def prepare(self, writers, texts):
        made = []
        for (number, text), writer in zip(texts, writers, strict=True):
            doc = self._docs[writer]
            before = doc.get_state()
            doc.get("entries", type=pycrdt.Map)[str(number)] = f"<{number}>{text}"
            made.append(pycrdt.create_update_message(doc.get_update(before)))
        return made

    async def enter(self, stack, client):
        socket = await stack.enter_async_context(connect(self._url, **_OPTIONS))
        await socket.recv()
        return socket

    async def unwrap(self, socket, data):
        return map(int, re.findall(rb"<(\d+)>", data))


class Memsync:
    """Real members of a real team."""

    def __init__(self, url, folder, ack_delay=0.005):
        """A replica acknowledges once it has stored a record, and on a processor of its own.
        Here an ack sent at once would hold up the other 48 clients' reading."""
        self._ack_delay, self._acks = ack_delay, set()
        self._store, self._devices = Store(folder, create=True), [KeyPair() for _ in range(CLIENTS)]
        with self._store.write() as txn:
            log, founder = Log(txn), self._devices[0]
            team.create_team(log, KeyPair(), founder, "0")
            for number, device in enumerate(self._devices[1:], 1):
                team.admit(Author(log, founder), device, "member", str(number))
            self._team, self._tips = log.team, b"".join(map(b"".join, log.tips()))
        self._url, self._numbers = f"{url}/{self._team.hex()}", {}

    def prepare(self, writers, texts):
        made = []
        with self._store.write() as txn:
            log = Log(txn)
            for (number, text), writer in zip(texts, writers, strict=True):
                new = revision.make(
                    f"{number:020x}", (), {"kind": "note", "layer": ".", "text": text}
                )
                body = {"revision": new.raw, "via": "cli"}
                raw = log.raw(Author(log, self._devices[writer]).write("revision", body))
                self._numbers[raw] = number
                made.append(frames.encode("records", records=[raw]))
        return made

    async def enter(self, stack, client):
        socket = await stack.enter_async_context(connect(self._url, **_OPTIONS))
        device = self._devices[client % CLIENTS]
        await socket.send(handshake.hello(await socket.recv(), self._team, device, guest=False))
        if frames.decode(await socket.recv(), "welcome", "prove")["type"] == "prove":
            for data in handshake.membership_frames(Replica(self._store)):
                await socket.send(data)
            frames.decode(await socket.recv(), "welcome")
        await socket.send(frames.encode("tips", tips=self._tips))
        await socket.send(frames.encode("want", tips=b"", have=b"", bodies=b"", live=True))
        await socket.send(frames.encode("end"))
        for expected in ("tips", "want", "end"):
            frames.decode(await socket.recv(), expected)
        return socket

    async def unwrap(self, socket, data):
        frame = frames.decode(data, "records", "ack")
        if frame["type"] == "ack":
            assert not frame["refused"], frame["reason"]
            return ()
        if self._ack_delay:
            self._acks.add(task := asyncio.create_task(self._acknowledge_later(socket)))
            task.add_done_callback(self._acks.discard)
        else:
            await socket.send(_ACK)
        return [self._numbers[raw] for raw in frame["records"]]

    async def _acknowledge_later(self, socket):
        await asyncio.sleep(self._ack_delay)
        with suppress(ConnectionClosed):
            await socket.send(_ACK)


class Crowd:
    def __init__(self, protocol, sockets, prose):
        self._protocol, self._sockets, self._prose = protocol, sockets, prose
        self._writer_of, self._arrivals = [], []
        self._due, self._all_there = 0, asyncio.Event()

    async def listen(self, client):
        socket, heard = self._sockets[client], set()
        async for data in socket:
            for number in await self._protocol.unwrap(socket, data):
                if self._writer_of[number] != client and number not in heard:  # echoes do not count
                    heard.add(number)
                    self._arrivals.append(time.perf_counter())
                    if len(self._arrivals) == self._due:
                        self._all_there.set()

    async def latency(self, rounds):
        """The median from sending one update to its reaching one of the others."""
        waits = []
        for frame in self._prepare([0] * rounds):
            began = await self._deliver([(0, frame)])
            waits += (arrival - began for arrival in self._arrivals)
            await asyncio.sleep(0.01)
        return median(waits)

    async def throughput(self, writers):
        """Deliveries a second, with updates sent as fast as the server takes them."""
        began = await self._deliver(list(zip(writers, self._prepare(writers), strict=True)))
        return len(self._arrivals) / (self._arrivals[-1] - began)

    def _prepare(self, writers):
        texts = [(len(self._writer_of) + n, self._prose.entry()) for n in range(len(writers))]
        self._writer_of += writers
        return self._protocol.prepare(writers, texts)

    async def _deliver(self, updates):
        self._arrivals, self._due = [], len(updates) * (CLIENTS - 1)
        self._all_there.clear()
        began = time.perf_counter()
        for writer, frame in updates:
            await self._sockets[writer].send(frame)
        await asyncio.wait_for(self._all_there.wait(), 60)
        return began


@asynccontextmanager
async def crowd(protocol, prose):
    async with AsyncExitStack() as stack:
        made = Crowd(protocol, [await protocol.enter(stack, n) for n in range(CLIENTS)], prose)
        listeners = [asyncio.create_task(made.listen(n)) for n in range(CLIENTS)]
        try:
            yield made
        finally:
            for listener in listeners:
                listener.cancel()
