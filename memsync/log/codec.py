"""Bytes as they are hashed and stored: msgpack, and BLAKE2b with a domain prefix."""

from __future__ import annotations

from functools import cache
from typing import Any

import msgpack
from msgpack import unpackb

try:  # the very same function, without the loading of OpenSSL that importing hashlib costs
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

MAX_ITEMS = 16_384
_SHORT = 256


class Malformed(ValueError):
    """Bytes that are not what the format says. The message is safe to show."""


def pack(value: object) -> bytes:
    packed: bytes = msgpack.Packer(buf_size=1024).pack(value)
    return packed


def unpack(data: bytes, longest: int = MAX_ITEMS, **hooks: object) -> Any:
    """Decode, with arrays as tuples and none of more than `longest` items."""
    try:
        try:
            most = longest if longest < _SHORT else _SHORT
            return unpackb(data, use_list=False, max_array_len=most, max_map_len=most, **hooks)
        except ValueError:
            # msgpack reserves an array's memory on the word of its header, at every level of
            # nesting. So long ones are believed only after a pass that builds nothing.
            skimmer = msgpack.Unpacker(max_buffer_size=len(data) + 1)
            skimmer.feed(data)
            skimmer.skip()
            return unpackb(
                data, use_list=False, max_array_len=longest, max_map_len=longest, **hooks
            )
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException):
        raise Malformed("it is not valid msgpack") from None


@cache
def domain(name: str) -> bytes:
    return b"memsync/%b\0" % name.encode()


def digest(name: str, data: bytes, size: int = 32) -> bytes:
    return blake2b(domain(name) + data, digest_size=size).digest()


def is_bytes(value: object, size: int) -> bool:
    return type(value) is bytes and len(value) == size


def is_ids(value: object) -> bool:
    return type(value) is tuple and (not value or all(is_bytes(item, 32) for item in value))


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 63


def split(data: bytes, size: int) -> list[bytes]:
    if len(data) % size:
        raise Malformed("a list in it is cut off")
    return [data[start : start + size] for start in range(0, len(data), size)]
