"""Records and bytes that memsync itself would never write."""

import io
import random
import tracemalloc
from contextlib import contextmanager

from memsync.log.author import Author, sign
from memsync.log.chains import Log
from memsync.log.record import body_hash, decode
from memsync.log.store import Store
from memsync.project.home import Home
from memsync.sync import bundle
from memsync.sync.replica import Replica


def device(person):
    return Home(person.home).device()


def replica(person):
    """Ready to send all that the person has written."""
    found = Replica(Store(person.store), device(person))
    found.release()
    return found


def raws(person):
    """The team log, in the order that it travels."""
    return [raw for batch in replica(person).batches() for raw in batch]


def texts(person, **filters):
    return sorted(entry.text for entry in person.brain.list(**filters))


def agree(*people):
    return len({person.brain.status().digest for person in people}) == 1


def bundle_bytes(team, records):
    stream = io.BytesIO()
    bundle.write(stream, team, [list(records)])
    return stream.getvalue()


@contextmanager
def authoring(person):
    with Store(person.store).write() as txn:
        yield Author(Log(txn), device(person))


def resigned(record, signer, /, body=None, **fields):
    if body is not None:
        fields["body_hash"] = body_hash(body)
    return sign(record.header._replace(**fields), signer, body or record.body)


def append_odd(person, *, like, body=None, **fields):
    """Continue the chain that ends at `like` with an altered, validly signed copy of it."""
    last = decode(like)
    place = {"previous": last.id, "position": last.header.position + 1}
    odd = resigned(last, device(person), body, **place, **fields)
    with authoring(person) as author:
        author.log.put(odd)
        author.log.meta.put(author.head_key(odd.header.membership), odd.id)
    return odd


# Headers of huge arrays, maps and strings; deep nesting; floats, extensions and bad UTF-8.
_SPLICES = [
    b"\xdd\xff\xff\xff\xff",
    b"\xdf\x7f\xff\xff\xff",
    b"\xc6\xff\xff\xff\xff",
    b"\xdb\x7f\xff\xff\xff",
    b"\x91" * 2000,
    b"\x81\x80\x80",
    b"\xcf" + b"\xff" * 8,
    b"\xd3\x80" + bytes(7),
    b"\xcb\x7f\xf8" + bytes(6),
    b"\xd6\xff\xff\xff\xff\xff",
    b"\xd4\x05\x00",
    b"\xa2\xff\xfe",
    *(bytes([byte]) for byte in b"\xc0\xc1\xc2\xc3\x00\x90\x80\xa0"),
]


def mutations(samples, count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.choice((1, 1, 2, 5))):
            at = rng.randrange(len(data) + 1)
            piece = rng.choice((b"", rng.randbytes(1), rng.choice(_SPLICES), data[at : at + 9]))
            data[at : at + rng.choice((0, 1, 1, 1, 3, 34, len(data)))] = piece
        if data not in samples:
            yield bytes(data)


@contextmanager
def memory_under(mebibytes):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < mebibytes << 20, peak
