"""Finds the device that a typed name or id means. Two devices with one name may be two people."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from memsync.errors import MemsyncError
from memsync.team.results import Member

_MIN_ID_LENGTH = 4
_MIN_SIMILARITY = 0.8


def find_device(members: Sequence[Member], typed: str) -> Member:
    """Returns the one current device that has this name, or an id that starts with it."""
    typed = typed.strip()
    by_id = [
        m for m in members if len(typed) >= _MIN_ID_LENGTH and m.device.startswith(typed.lower())
    ]
    # Nobody can take a whole id from a device by renaming themselves.
    is_whole_id = any(member.device == typed.lower() for member in by_id)
    named = [] if is_whole_id else [m for m in members if _normalized(m.name) == _normalized(typed)]
    current = [m for m in members if not m.removed and (m in named or m in by_id)]
    near = [m for m in members if not m.removed and m not in current and _is_similar(m.name, typed)]
    also = f". With a similar name: {_listed(near)}" if near else ""
    if len(current) > 1:
        raise MemsyncError(
            "ambiguous_id",
            f"{typed[:64]!r} could mean several devices, which may be different people's: "
            f"{_listed(current)}{also}",
            "give the id of each one to remove: `memsync members remove ID ID`",
        )
    if not current:
        cause = "was removed already" if named or by_id else "is not on the team"
        raise MemsyncError("unknown_id", f"{typed[:64]!r} {cause}{also}", "see `memsync members`")
    return current[0]


def similar_names_warning(members: Iterable[Member], removed: Sequence[Member]) -> str | None:
    """Warns about the remaining devices that may belong to someone who was removed."""
    near = [
        member
        for member in members
        if not member.removed and any(_is_similar(member.name, gone.name) for gone in removed)
    ]
    return f"still on the team, with a similar name: {_listed(near)}" if near else None


def _listed(members: Iterable[Member]) -> str:
    return "; ".join(f"{m.device[:12]} {m.name} ({m.role}, joined {m.joined})" for m in members)


def _normalized(name: str) -> str:
    """Strips the differences that a reader overlooks from a name: case, accents and spacing."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return " ".join(
        "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).split()
    )


def _is_similar(one: str, other: str) -> bool:
    """Whether the names share a word, one starts the other, or they differ by little."""
    one, other = _normalized(one), _normalized(other)
    words = [set(re.findall(r"[^\W\d_]{2,}", name)) for name in (one, other)]
    return bool(one and other) and (
        not words[0].isdisjoint(words[1])
        or one.startswith(other)
        or other.startswith(one)
        or SequenceMatcher(None, one, other).ratio() >= _MIN_SIMILARITY
    )
