"""The envelope of every record. It never changes, so any version can pass on any record."""

from __future__ import annotations

from typing import NamedTuple

from memsync.log.codec import Malformed, digest, is_bytes, is_count, pack, unpack

VERSION = 1
MAX_RECORD = 1 << 20


class Header(NamedTuple):
    version: int
    team: bytes
    signer: bytes
    seat: bytes | None  # the record that entitles the signer
    chain: bytes
    position: int
    previous: bytes | None
    time: int  # milliseconds since 1970, by the signer's clock
    type: str
    membership: bool
    clear: bytes  # the fields of this type, packed apart so that unknown ones do no harm
    key: bytes | None
    body_hash: bytes | None


class Record(NamedTuple):
    id: bytes
    header: Header
    signed: bytes  # the header as stored, which is what the id and the signature cover
    signature: bytes
    body: bytes | None

    @property
    def hollow(self) -> bool:
        """Whether it once had a body that is not here."""
        return self.body is None and self.header.body_hash is not None

    def encode(self) -> bytes:
        return pack((self.signed, self.signature, self.body))


def decode(raw: bytes) -> Record:
    """Check a record's shape. Its signature and its right to be in a log are checked elsewhere."""
    if len(raw) > MAX_RECORD:
        raise Malformed("it is over the limit of 1 MiB")
    match unpack(raw, 3):
        case (bytes(signed), bytes(signature), (bytes() | None) as body):
            fields = unpack(signed, len(Header._fields))
        case _:
            raise Malformed("it is not a record")
    if type(fields) is not tuple or len(fields) != len(Header._fields):
        raise Malformed("it has no header")
    header = Header._make(fields)
    if not (
        is_count(header.version)
        and is_bytes(header.team, 16)
        and is_bytes(header.signer, 32)
        and (header.seat is None or is_bytes(header.seat, 32))
        and is_bytes(header.chain, 8)
        and is_count(header.position)
        and (is_bytes(header.previous, 32) if header.position else header.previous is None)
        and is_count(header.time)
        and type(header.type) is str
        and type(header.membership) is bool
        and type(header.clear) is bytes
        and (header.key is None or is_bytes(header.key, 16))
        and (header.body_hash is None or is_bytes(header.body_hash, 32))
    ):
        raise Malformed("its header is malformed")
    return Record(digest("record-id", signed), header, signed, signature, body)


def team_id(recovery_key: bytes) -> bytes:
    return digest("team-id", recovery_key, 16)


def key_id(key: bytes) -> bytes:
    return digest("key-id", key, 16)


def body_hash(body: bytes) -> bytes:
    return digest("body-hash", body)
