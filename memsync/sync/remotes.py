"""The remotes that a store syncs with, and what each is known to hold."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.log.chains import Log, now
from memsync.log.codec import digest, split
from memsync.log.damage import damaged

REMOVED_CODES = ("removed", "voided")
UNSHARED = "what you write here does not reach the team"


class RemoteState(NamedTuple):
    """A remote's URL, and what we knew of it after the last sync."""

    url: str
    held: bytes = b""  # tips, end to end
    last_sync: int | None = None


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise MemsyncError(
            "bad_remote",
            f"{name[:70]!r} cannot be a remote's name",
            "use letters, digits, dots and dashes, as in `memsync remote add origin URL`",
        )
    return name


def load(log: Log) -> dict[str, RemoteState]:
    if log.meta.get(b"checksum of remotes") not in (None, _checksum(log)):
        raise damaged("its list of remotes has changed")
    return {name: RemoteState(*rest) for name, rest in log.meta.load(b"remotes", {}).items()}


def save(log: Log, known: dict[str, RemoteState]) -> None:
    """Saves the remotes with a checksum: a changed bit could send the log to a stranger."""
    log.meta.save(b"remotes", known)
    log.meta.put(b"checksum of remotes", _checksum(log))


def _checksum(log: Log) -> bytes:
    return digest("remotes", log.meta.get(b"remotes") or b"", 8)


def urls(log: Log) -> dict[str, str]:
    return {name: known.url for name, known in load(log).items()}


def set_urls(log: Log, wanted: dict[str, str]) -> None:
    before = {known.url: known for known in load(log).values()}
    save(log, {name: before.get(url, RemoteState(url)) for name, url in wanted.items()})


def note_refusal(log: Log, error: MemsyncError) -> None:
    """Records that a remote refused this device, which may not know yet that it was removed."""
    log.meta.save(b"shut out", f"a remote said that {error.message}; {error.hint}")


def refusal(log: Log) -> str | None:
    """Returns the last refusal. It is only the remote's claim, so it is shown and not acted on."""
    said: str | None = log.meta.load(b"shut out")
    return said


def note_sync(log: Log, url: str, held: Sequence[bytes]) -> None:
    log.meta.delete(b"shut out")
    note_held(log, held)
    after = RemoteState(url, b"".join(held), max(1, now()))
    save(log, {n: after if k.url == url else k for n, k in load(log).items()})


def note_held(log: Log, held: Iterable[bytes]) -> None:
    """Marks as sent what another replica holds, which a copy of this store may have sent."""
    for tip in held if log.has_unsent else ():
        log.mark_sent(log.find(tip))


def unpushed(log: Log, among: Iterable[RemoteState]) -> list[int]:
    """Lists the records that none of these remotes is known to hold."""
    held = [tip for known in among for tip in split(known.held, 32)]
    return log.between(log.tip_ids(), held)
