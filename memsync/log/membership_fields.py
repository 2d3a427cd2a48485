"""The types of membership record, and the unencrypted fields that each must have."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from memsync.log.codec import Malformed, is_bytes, is_count, is_ids, unpack
from memsync.log.record import Record

ROLES = ("admin", "member", "reader")


def _is_id(value: object) -> bool:
    return is_bytes(value, 32)


def _is_role(value: object) -> bool:
    return value in ROLES


def _is_seals(value: object) -> bool:
    """Whether it is rows of (key id, recipient, sealed box)."""
    return type(value) is tuple and all(
        type(row) is tuple and len(row) == 3 and all(map(is_bytes, row, (16, 32, 80)))
        for row in value
    )


def _is_absent_or_ids(value: object) -> bool:
    return value is None or is_ids(value)


def _is_absent_or_key(value: object) -> bool:
    return value is None or is_bytes(value, 16)


_FIELDS: dict[str, dict[str, Callable[[object], bool]]] = {
    "root": {},
    "admit": {"device": _is_id, "role": _is_role},
    "invite": {"key": _is_id, "role": _is_role, "expires": is_count},
    "join": {"invite": _is_id, "proof": lambda value: is_bytes(value, 64)},
    "name": {"serial": is_count},
    "keys": {"seals": _is_seals, "made": _is_absent_or_key, "after": _is_absent_or_ids},
    "expire": {"invite": _is_id},
    "revoke": {"invite": _is_id, "joins": is_ids},
    "remove": {"seat": _is_id, "tips": is_ids, "joins": is_ids, "after": _is_absent_or_ids},
    "erase": {"records": is_ids},
}


def fields_of(record: Record) -> dict[str, Any] | None:
    """Returns a membership record's clear fields, or None if this version cannot read them."""
    checks = _FIELDS.get(record.header.type)
    if checks is None or not record.header.membership:
        return None
    try:
        fields = unpack(record.header.clear)
    except Malformed:
        return None
    if type(fields) is dict and all(check(fields.get(name)) for name, check in checks.items()):
        return fields
    return None


def device_seated_by(record: Record) -> bytes | None:
    """Returns the device to which a root, admit or join record gives a seat."""
    if record.header.type not in ("root", "admit", "join"):
        return None
    fields = fields_of(record)
    if fields is None:
        return None
    device: bytes = fields["device"] if record.header.type == "admit" else record.header.signer
    return device
