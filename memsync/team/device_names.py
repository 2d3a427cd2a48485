"""Finding the device that a typed name or id means. Equal names do not make one person."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from memsync.errors import MemsyncError
from memsync.team.results import Member

_MIN_ID_LENGTH = 4
_MIN_SIMILARITY = 0.8


def device_called(members: Sequence[Member], typed: str) -> Member:
    """The one current device with this name, or with an id that starts so."""
    typed = typed.strip()
    by_id = [
        m for m in members if len(typed) >= _MIN_ID_LENGTH and m.device.startswith(typed.lower())
    ]
    # Nobody can take a whole id from a device by renaming themselves.
    is_whole_id = any(member.device == typed.lower() for member in by_id)
    named = [] if is_whole_id else [m for m in members if _folded(m.name) == _folded(typed)]
    current = [m for m in members if not m.removed and (m in named or m in by_id)]
    near = [m for m in members if not m.removed and m not in current and _is_near(m.name, typed)]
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


def look_alikes(members: Iterable[Member], removed: Sequence[Member]) -> str | None:
    """A warning about the devices that stay and may belong to someone who was removed."""
    near = [
        member
        for member in members
        if not member.removed and any(_is_near(member.name, gone.name) for gone in removed)
    ]
    return f"still on the team, with a similar name: {_listed(near)}" if near else None


def _listed(members: Iterable[Member]) -> str:
    return "; ".join(f"{m.device[:12]} {m.name} ({m.role}, joined {m.joined})" for m in members)


def _folded(name: str) -> str:
    """A name without the differences that a reader overlooks: case, accents and spacing."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return " ".join(
        "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).split()
    )


def _is_near(one: str, other: str) -> bool:
    """Whether the names share a word, one starts the other, or they differ by little."""
    one, other = _folded(one), _folded(other)
    words = [set(re.findall(r"[^\W\d_]{2,}", name)) for name in (one, other)]
    return bool(one and other) and (
        not words[0].isdisjoint(words[1])
        or one.startswith(other)
        or other.startswith(one)
        or SequenceMatcher(None, one, other).ratio() >= _MIN_SIMILARITY
    )
