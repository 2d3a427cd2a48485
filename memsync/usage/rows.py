"""Tells which rows of a damaged usage store can still be used. They have no checksums."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from memsync.log.codec import pack, unpack
from memsync.usage.ledger import Credit, Judgement, PacketUse


def _is_use(row: Any) -> bool:
    is_credited = all(Credit(*each[: len(Credit._fields)]) for each in row["credits"])
    return is_credited and row.keys() >= set(PacketUse._fields)


# By the first byte of a key. A value of another shape makes the test false or makes it raise.
_SHAPES: dict[bytes, Callable[[Any], bool]] = {
    b"d": lambda counts: len(counts) == 3 and sum(counts) >= 0,
    b"s": lambda session: session[0] >= 0 and type(session[1]) is dict,
    b"p": _is_use,
    b"q": lambda place: type(place[0]) is str and place[1] >= 0,
    b"j": _is_use,
    b"o": lambda outcome: outcome.keys() >= set(Judgement._fields),
    b"v": lambda policy: "version" in policy and all(len(rule) == 3 for rule in policy["rules"]),
}


def valid_rows(rows: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """Returns the rows that have the right shape, except those that depend on one that has not."""
    kept = {key: value for key, value in rows.items() if _is_valid(key, value)}
    kept = {key: value for key, value in kept.items() if key[:1] != b"o" or b"j" + key[1:] in kept}
    policies = [0, *(int.from_bytes(key[1:]) for key in kept if key[:1] == b"v")]
    uses = [0, *(int.from_bytes(key[1:]) for key in kept if key[:1] in b"qj")]
    if unpack(kept.get(b"mactive", pack(0))) not in policies:
        del kept[b"mactive"]
    for counter, numbers in ((b"muses", uses), (b"mversions", policies)):
        count = unpack(kept.get(counter, pack(0)))
        if type(count) is not int or count < max(numbers):  # or new rows would overwrite old ones
            kept[counter] = pack(max(numbers))
    return kept


def _is_valid(key: bytes, value: bytes) -> bool:
    try:
        row = unpack(value, len(value)) if value else None
        return 0 < len(key) < 512 and _SHAPES.get(key[:1], lambda _: True)(row)
    except (ValueError, TypeError, LookupError, AttributeError):
        return False
