"""Files that only save time. Each is replaced whole and checked when read, so none needs a lock.

A `label` says what the bytes are good for, such as a format or a cursor. Under any other label
they count as damaged.
"""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack

from memsync.system.files import decode, encoding_of, make_private_folder, read_bytes, write_file


def load(path: Path, label: bytes) -> Any:
    """Returns what was saved, with tuples for lists, or None if it is missing or damaged."""
    with suppress(OSError, ValueError):
        return unpack(checked_body(path.read_bytes(), label))
    return None


def save(path: Path, label: bytes, value: object) -> None:
    """Saves a value. A failure to write is ignored, as a cache is never needed."""
    with suppress(OSError):
        make_private_folder(path.parent)
        write_file(path, with_checksum(pack(value), label), durable=False)


def read_text_cached(path: Path, limit: int, name: str, cache: Path) -> str:
    """Like `read_text`, for a file that every hook or search reads.

    Its encoding is remembered until it changes, which saves loading the library that tells it.
    """
    data = read_bytes(path, limit, name)
    note = cache / "encodings" / f"{zlib.crc32(bytes(path)):08x}"
    if (encoding := load(note, data)) is None:
        encoding = encoding_of(data, name)
        save(note, data, encoding)
    return decode(data, name, encoding)


def with_checksum(body: bytes, label: bytes) -> bytes:
    """Puts a checksum of the label and the body in front of the body."""
    return _checksum(body, label) + body


def checked_body(data: bytes, label: bytes) -> bytes:
    """Returns the body of `sealed` data, or raises ValueError if its checksum is wrong."""
    if not (body := data[4:]) or data[:4] != _checksum(body, label):
        raise ValueError("damaged, or of another version")
    return body


def _checksum(body: bytes, label: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(label)).to_bytes(4)


# A file's name need not be UTF-8.
def pack(value: object) -> bytes:
    return bytes(msgpack.packb(value, unicode_errors="surrogatepass"))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, use_list=False, unicode_errors="surrogatepass")
