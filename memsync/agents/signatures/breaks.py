"""Groups the broken uses of each symbol into one warning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsync.agents.agent import Finding

_MAX_NAMED = 10


class Break(NamedTuple):
    """One call or import that a change broke."""

    path: str
    line: int | None
    symbol: str  # or the path, if the whole file is gone
    what: str  # what happened to it, as words to follow its name
    user: str
    user_line: int


def to_findings(breaks: Iterable[Break]) -> Iterator[Finding]:
    gathered: dict[tuple[str, int | None, str], list[Break]] = {}
    for found in breaks:
        gathered.setdefault(found[:3], []).append(found)
    for (path, line, symbol), some in gathered.items():
        of_each_sort = {found.what.partition("`")[0]: found.what for found in reversed(some)}
        what = " and ".join(sorted(of_each_sort.values()))
        users = tuple(f"{user}:{at}" for user, at in sorted({found[4:] for found in some}))
        named = ", ".join(users[:_MAX_NAMED])
        if len(users) > _MAX_NAMED:
            named += f" and {len(users) - _MAX_NAMED} more"
        message = f"`{symbol}` {what}, which breaks {named}"
        yield Finding("breaking-signature", path, line, message, "high", users)
