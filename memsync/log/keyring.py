"""Keeps a log's content keys, and decrypts bodies with them."""

from __future__ import annotations

import os
from typing import Any

from memsync.log.chains import Log
from memsync.log.codec import Malformed, digest, unpack
from memsync.log.crypto import KeyPair, decrypt
from memsync.log.damage import damaged
from memsync.log.record import Record, body_hash, key_id
from memsync.log.roster import roster_of


def hold(log: Log, key: bytes) -> bytes:
    """Stores a content key, and returns its id."""
    name = key_id(key)
    log.keys.put(name, key)
    log.restamp(name)
    return name


def make_key(log: Log) -> bytes:
    return hold(log, os.urandom(32))


def held(log: Log, name: bytes) -> bytes:
    """Returns a stored key, checked against its id: what a damaged key encrypted would be lost."""
    key = log.keys.get(name) or b""
    if key_id(key) != name:
        raise damaged("one of its keys has changed")
    return key


def private_key(log: Log, device: KeyPair) -> bytes:
    """Returns a local log's key. It is derived from the device's, so a repair can get it back."""
    return digest("private-key", device.seed + log.team)


def collect(log: Log, holder: KeyPair) -> None:
    """Stores every key that is sealed to `holder`, whoever sealed it."""
    for name, recipient, box in roster_of(log).seals:
        if recipient == holder.public and log.keys.get(name) is None:
            key = holder.unseal(box)
            if key is not None and key_id(key) == name:
                hold(log, key)


def read_body(log: Log, record: Record) -> dict[str, Any]:
    """Decrypts a record's body. Raises `Malformed` if it cannot be read, for now or for ever."""
    if record.body is None:
        raise Malformed("its body is missing")
    key = log.keys.get(record.header.key or b"")
    if key is None:
        raise Malformed("its key has not arrived")
    plain = decrypt(key, record.header.team, record.body)
    if plain is None:  # its author's mistake, unless the key or the body has changed here
        held(log, record.header.key or b"")
        if body_hash(record.body) != record.header.body_hash:
            raise damaged("a record's body has changed")
    body = None if plain is None else unpack(plain)
    if type(body) is not dict:
        raise Malformed("its body cannot be decoded")
    return body


def names_of(log: Log) -> dict[bytes, str]:
    """Returns the name of each seat whose name can be decrypted."""
    names = {}
    for _, seat, record in sorted(roster_of(log).names, key=lambda row: (row[0], row[2].id)):
        try:
            name = read_body(log, record).get("name")
        except Malformed:
            continue
        if type(name) is str and name:
            names[seat] = name[:100]
    return names
