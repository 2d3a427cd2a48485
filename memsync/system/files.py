"""Reads text in any usual encoding, replaces files atomically, and locks them."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from memsync.errors import MemsyncError
from memsync.words import size_name

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# LMDB reports a short write as EIO.
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
DENIED = (errno.EROFS, errno.EACCES, errno.EPERM)


def encoding_of(data: bytes, name: str) -> str:
    """Finds the codec that turns a file into text and back into the same bytes, BOM included."""
    from charset_normalizer import from_bytes  # noqa: PLC0415 - it doubles the start-up time

    # The library cannot tell the byte order of UTF-16 with no mark, and takes some of it for UTF-8.
    # Its spaces and line ends leave zeros in every other place, so then we offer only that order.
    stray_nuls, even, odd = 2 + len(data) // 100, data[::2].count(0), data[1::2].count(0)
    candidates = ["utf_8", "utf_16", "utf_32", "cp1252"]
    if max(even, odd) > max(stray_nuls, 8 * min(even, odd)):
        candidates = ["utf_16", "utf_32", "utf_16_le" if odd > even else "utf_16_be"]
    # Left alone, the library prefers Windows-1252 to valid UTF-8 that looks odd, such as "a✅✅".
    # It takes no sample of a Unicode text that is shorter than a chunk, so with this chunk size
    # valid Unicode always wins, and only Windows-1252 must look like text. `steps` under 1 stops
    # it from shrinking the chunk. A `coding:` comment does not overrule the bytes.
    match = from_bytes(
        data,
        cp_isolation=candidates,
        chunk_size=len(data) + 9,
        steps=0.01,  # type: ignore[arg-type]
        threshold=0.35,  # curly quotes and dashes pass; Cyrillic or Japanese bytes do not
        preemptive_behaviour=False,
    ).best()
    if match is None or str(match).count("\0") > stray_nuls:
        cause = "is not in UTF-8, UTF-16, UTF-32 or Windows-1252"
        if b"\0" in data:
            cause = "is binary, not text"
        raise MemsyncError("bad_encoding", f"{name} {cause}", "save it as UTF-8 text")
    if match.encoding in ("utf_16", "utf_32"):  # these would write this machine's byte order
        return match.encoding + ("_le" if data[0] == 0xFF else "_be")
    return match.encoding


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decodes to text with LF line ends, no byte-order mark and no NUL."""
    text = data.decode(encoding or encoding_of(data, name)).removeprefix("\ufeff")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int, name: str | None = None) -> str:
    """Reads and decodes a user's text file. One of more than `limit` bytes is refused unread."""
    name = name or str(path)
    return decode(read_bytes(path, limit, name), name)


def read_bytes(path: Path, limit: int, name: str) -> bytes:
    try:
        # Opening a named pipe would wait for ever.
        if path.exists() and not path.is_file():
            raise MemsyncError("unreadable_file", f"{name} is not a file", "give a regular file")
        if path.stat().st_size > limit:
            raise MemsyncError(
                "too_large",
                f"{name} is over the limit of {size_name(limit)}",
                "split it into smaller files",
            )
        return path.read_bytes()
    except OSError as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: OSError) -> MemsyncError:
    message = f"cannot read {name}: {error.strerror}"
    return MemsyncError("unreadable_file", message, "check the path and its permissions")


def disk_error(code: int, path: Path | str) -> MemsyncError:
    if code in FULL:
        return MemsyncError(
            "disk_full",
            f"cannot write to {path}: the disk is full or failing ({os.strerror(code)})",
            "free some space and try again; everything saved before is intact",
        )
    hint = "check that it exists, is on a local disk and is yours to write"
    if code in DENIED:
        folder = next(filter(os.path.isdir, (path, *Path(path).parents)), path)
        hint = f"make {folder} writable; a sandbox must allow it, as with Codex's `--add-dir`"
    elif code == errno.EAGAIN:
        hint = "a program in another sandbox or container may have it open; try again when it ends"
    return MemsyncError("unusable_path", f"cannot use {path}: {os.strerror(code)}", hint)


@contextmanager
def on_disk(path: Path) -> Iterator[None]:
    """Reports a failure of the file system as one of `path`."""
    try:
        yield
    except OSError as error:
        raise disk_error(error.errno or 0, path) from None


@contextmanager
def replacing(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[BinaryIO]:
    """Yields a file that replaces `path` whole or not at all, through any symlink."""
    if path.exists() and not path.is_file():  # a device or a pipe is written to, never replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))  # only now: /dev/stdout resolves to no real name
    draft = path.with_name(f".{path.name[:64]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            if durable:
                stream.flush()
                _fsync(stream.fileno())
        _rename(draft, path)
        if durable:
            flush_folder(path.parent)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def write_file(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    with replacing(path, mode=mode, durable=durable) as stream:
        stream.write(data)


def read_json_or_empty(path: Path) -> dict[str, Any]:
    """Reads a JSON object of ours that we can do without. A missing or damaged one is empty."""
    import json  # noqa: PLC0415 - a search or an add would load it for nothing

    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _fsync(handle: int) -> None:
    os.fsync(handle)
    if sys.platform == "darwin":  # where that leaves the bytes in the drive's own cache
        with suppress(OSError):  # some file systems cannot do more
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)


def _rename(draft: Path, path: Path) -> None:
    """Renames, retrying on Windows, which refuses while a reader or scanner has a file open."""
    for pause in (0.01, 0.02, 0.05, 0.1, 0.3, 0.5, 1) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(pause)
    return os.replace(draft, path)


def remove_folder(folder: Path) -> None:
    """Deletes what it can of a folder, including read-only files such as git's objects."""
    import shutil  # noqa: PLC0415 - it loads three compression libraries

    if sys.platform == "win32":
        for above, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    os.chmod(os.path.join(above, name), 0o600)
    shutil.rmtree(folder, ignore_errors=True)


def make_private_folder(folder: Path) -> None:
    """Creates a folder and its missing parents, all of them closed to other users."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def flush_folder(folder: Path) -> None:
    """Makes a new or renamed file's name survive a power cut."""
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # some file systems cannot flush a folder
                os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def locked(path: Path, *, wait: bool = True, or_read_only: bool = False) -> Iterator[None]:
    """Locks out other processes and threads. The system frees the lock when its holder dies.

    Without `wait`, a lock that is taken raises BlockingIOError. With `or_read_only` it needs no
    right to write, and raises FileNotFoundError if the file is missing and cannot be made.
    """
    try:
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError:
        if not or_read_only:
            raise
        handle = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "win32":
            while True:
                try:
                    msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:
                    if not wait:
                        raise BlockingIOError from None
                    time.sleep(0.02)
        else:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(handle)
